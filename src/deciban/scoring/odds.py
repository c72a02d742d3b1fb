"""Odds, probability, decibans and Bayes' rule, on plain numbers.

Odds of a:b are the number a / b. A deciban is a tenth of a power of ten in the odds, so evidence
that multiplies odds adds up in decibans.
"""

import math


def odds_from_probability(probability: float) -> float:
    if not 0 <= probability <= 1:
        raise ValueError(f"a probability lies between 0 and 1, not at {probability}")
    return math.inf if probability == 1 else probability / (1 - probability)


def probability_from_odds(odds: float) -> float:
    _check(odds)
    return 1.0 if odds == math.inf else odds / (1 + odds)


def probability_from_log_odds(log_odds: float) -> float:
    """The logistic function of natural log-odds, without overflow."""
    smaller = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else smaller) / (1 + smaller)


def decibans_from_odds(odds: float) -> float:
    _check(odds)
    return 10 * math.log10(odds) if odds else -math.inf


def odds_from_decibans(decibans: float) -> float:
    try:
        return 10 ** (decibans / 10)
    except OverflowError:
        return math.inf


def posterior_odds(prior_odds: float, *likelihood_ratios: float) -> float:
    """Bayes' rule for independent evidence: the prior odds times each likelihood ratio."""
    # Summed as logarithms, since a long product overflows on its way to a moderate result.
    weights = [decibans_from_odds(odds) for odds in (prior_odds, *likelihood_ratios)]
    if math.inf in weights and -math.inf in weights:
        raise ValueError("the evidence is certain both for and against")
    return odds_from_decibans(math.fsum(weights))


def _check(odds: float) -> None:
    if not odds >= 0:
        raise ValueError(f"odds are zero or more, not {odds}")
