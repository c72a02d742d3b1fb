"""The odds of words and pairs of words, combined by Bayes' rule."""

import numpy as np

# A word seen in one class only is taken to occur in this many messages of the other.
_SMOOTHING = 0.2
_MAX_LOG_ODDS = 10.0
_DOUBT = 20.0


def log_odds(counts: np.ndarray, ham: int, spam: int) -> np.ndarray:
    """Each word's log likelihood ratio, from its (ham, spam) counts of messages."""
    floor = 2 * _SMOOTHING / (ham + spam + 2)
    ham, spam = max(ham, 1), max(spam, 1)
    seen = counts.astype(np.float32)
    return np.log((seen[:, 1] + floor * spam) / (seen[:, 0] + floor * ham) * (ham / spam))


def tempering(word_log_odds: np.ndarray) -> float:
    """The factor on the sum of log-odds.

    Bayes' rule adds them up as if words were independent, which counts a stock phrase many times
    over. Dividing by their total size leaves a bounded measure of how well the words agree.
    """
    return _MAX_LOG_ODDS / (float(np.add.reduce(np.abs(word_log_odds))) + _DOUBT)
