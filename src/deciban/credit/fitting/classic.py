"""The textbook method: bin each column alone, code it by weight of evidence, and regress."""

import numpy as np

from deciban import linear

from .binning import Binning
from .merging import coarse_places, trend_places
from .model import Model, NothingPredictsError, Term, class_sums, evidence

SMALLEST_BIN = 0.05
LEAST_INFORMATION_VALUE = 0.02
# A further bin must pass the chi-square test at 5%.
PRICE_OF_A_BIN = 3.84
# The prior variance of a coefficient, used only if the likelihood has no single maximum.
FALLBACK_VARIANCE = 100.0


def fit_classic(
    binnings: list[Binning], is_bad: np.ndarray, weights: np.ndarray, loss: str, most_bins: int
) -> Model:
    unused, columns = {}, []
    for fine in binnings:
        binning = _coarse(fine, is_bad, weights, most_bins)
        woe, value = evidence(*class_sums(binning, is_bad, weights))
        if value >= LEAST_INFORMATION_VALUE or (binning.rules.is_kept and value > 1e-9):
            columns.append((binning, woe))
        else:
            why = f"its information value of {value:.3f} is under {LEAST_INFORMATION_VALUE}"
            unused[binning.column.name] = why
    coded = np.array([woe.take(binning.rows) for binning, woe in columns]).T
    while columns:
        found = _regression(coded, is_bad, weights, loss)
        # More evidence for good must mean less risk.
        wrongness = found.estimates[:-1] / found.standard_errors[:-1]
        if wrongness.max() < 0:
            slopes = zip(found.estimates.tolist(), found.standard_errors.tolist(), strict=True)
            terms = [
                Term(binning, slope * woe, error**2 * np.outer(woe, woe), (slope, error))
                for (binning, woe), (slope, error) in zip(columns, slopes, strict=False)
            ]
            return Model(terms, found.fit.intercept, found.fit.history, unused)
        worst = int(wrongness.argmax())
        why = "beside the other columns, its coefficient has the wrong sign"
        unused[columns.pop(worst)[0].column.name] = why
        coded = np.delete(coded, worst, axis=1)
    raise NothingPredictsError


def _coarse(binning: Binning, is_bad: np.ndarray, weights: np.ndarray, most: int) -> Binning:
    good, bad = class_sums(binning, is_bad, weights)
    mass, overall = good + bad, bad.sum() / weights.sum()
    # On this scale the weighted sum of squares is Pearson's chi-square.
    risk = bad / (mass + 1e-12) / np.sqrt(overall * (1 - overall))
    least = SMALLEST_BIN * mass.sum()
    binning = binning.merged(coarse_places(binning, risk, mass, most, PRICE_OF_A_BIN, least))
    while True:
        good, bad = class_sums(binning, is_bad, weights)
        against_trend = trend_places(binning, -evidence(good, bad)[0], good + bad)
        if against_trend is None:
            return binning
        binning = binning.merged(against_trend)


def _regression(X: np.ndarray, y: np.ndarray, weights: np.ndarray, loss: str) -> linear.Inference:
    try:
        return linear.infer(X, y, loss=loss, sample_weight=weights)
    except linear.LinearError:
        return linear.infer(
            X, y, loss=loss, sample_weight=weights, penalty="l2", C=FALLBACK_VARIANCE
        )
