"""Merging fine bins into the few that lose least, by dynamic programming."""

import numpy as np

from .binning import Binning


def coarse_places(
    binning: Binning,
    risk: np.ndarray,
    weights: np.ndarray,
    most: int,
    price: float,
    least_weight: float = 0.0,
) -> np.ndarray:
    """The coarse bin of each regular fine bin.

    It minimises the weighted squared change of `risk`, plus `price` for each bin. Categories are
    put in order of risk first, which loses nothing (Fisher 1958, "On grouping for maximum
    homogeneity").
    """
    count = binning.regular
    risk, weights = risk[:count], weights[:count] + 1e-12
    if count < 2 or binning.rules.cuts is not None:
        return np.arange(count)
    if binning.rules.trend:
        risk = monotone(risk, weights, binning.rules.trend)
    order = np.arange(count) if binning.is_ordered else np.argsort(-risk, kind="stable")
    places = np.empty(count, int)
    places[order] = best_runs(risk[order], weights[order], most, price, least_weight)
    return places


def best_runs(
    values: np.ndarray, weights: np.ndarray, most: int, price: float, least_weight: float = 0.0
) -> np.ndarray:
    count = len(values)
    mass, moment = (np.append(0, np.cumsum(terms)) for terms in (weights, weights * values))
    # explained[i, j] is for one bin that runs from i up to but not including j.
    run_mass = mass - mass[:, None]
    is_allowed = (run_mass > 0) & (run_mass >= min(least_weight, mass[-1]))
    explained = np.full(run_mass.shape, -np.inf)
    np.divide((moment - moment[:, None]) ** 2, run_mass, out=explained, where=is_allowed)
    best, totals, starts = explained[0], [explained[0, count]], []
    for extra in range(1, min(most, count)):
        options = best[:, None] + explained
        starts.append(options.argmax(axis=0))
        best = options.max(axis=0)
        totals.append(best[count] - extra * (price + 1e-9))
    places, end = np.zeros(count, int), count
    for start in reversed(starts[: int(np.argmax(totals))]):
        end = start[end]
        places[end:] += 1
    return places


def monotone(risk: np.ndarray, weights: np.ndarray, trend: str) -> np.ndarray:
    """The closest curve with that trend; for `auto`, with whichever trend comes closer."""
    from scipy.optimize import isotonic_regression

    directions = {"increasing": [True], "decreasing": [False], "auto": [True, False]}[trend]
    curves = [isotonic_regression(risk, weights=weights, increasing=up).x for up in directions]
    return min(curves, key=lambda curve: weights @ (curve - risk) ** 2)


def trend_places(binning: Binning, risk: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """How to merge the bins that go against the column's trend, if any do."""
    count = binning.regular
    if not binning.rules.trend or count < 2:
        return None
    curve = monotone(risk[:count], weights[:count] + 1e-12, binning.rules.trend)
    if np.allclose(curve, risk[:count], rtol=0, atol=1e-12):
        return None
    return np.append(0, np.cumsum(np.diff(curve) != 0))
