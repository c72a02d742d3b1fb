"""The default method: smooth all columns together, merge each curve, and refit every bin."""

import numpy as np

from deciban import linear
from deciban.linear.losses import LOSSES

from . import priors
from .binning import Binning
from .design import Design
from .merging import coarse_places, trend_places
from .model import Model, NothingPredictsError, Term
from .smoothing import Curve, smooth

# A bin must keep this share of the scores' variance, or else one unit of chi-square.
WORTH_A_BIN = 2e-4
# In units of chi-square, after shrinkage.
WORTH_A_COLUMN = 0.5


def fit_joint(
    binnings: list[Binning], is_bad: np.ndarray, weights: np.ndarray, loss: str, most_bins: int
) -> Model:
    smoothed = smooth(binnings, is_bad, weights, LOSSES[loss])
    # Where there is hardly any signal, a share of it would let noise through.
    price = max(0.02, min(1.0, WORTH_A_BIN * smoothed.signal))
    intercept, unused, columns = smoothed.intercept, {}, []
    for binning, curve in zip(binnings, smoothed.curves, strict=True):
        places = coarse_places(binning, curve.effects, curve.curvature, most_bins, price)
        binning, curve = _merged(binning, curve, places)
        level = np.average(curve.effects, weights=curve.curvature)
        if curve.curvature @ (curve.effects - level) ** 2 > WORTH_A_COLUMN or binning.rules.cuts:
            columns.append((binning, curve))
        else:
            intercept += level
            unused[binning.column.name] = "adds nothing to the other columns"
    while True:
        for binning, curve in columns:
            if binning.size == 1:
                intercept += curve.effects[0]
                unused[binning.column.name] = "adds nothing in the direction it is held to"
        columns = [(binning, curve) for binning, curve in columns if binning.size > 1]
        if not columns:
            raise NothingPredictsError
        terms, found = _refit(columns, intercept, is_bad, weights, loss)
        is_settled = True
        for j, ((binning, curve), term) in enumerate(zip(columns, terms, strict=True)):
            against_trend = trend_places(binning, term.effects, curve.curvature)
            if against_trend is not None:
                columns[j], is_settled = _merged(binning, curve, against_trend), False
        if is_settled:
            return Model(terms, found.intercept, found.history, unused)


def _merged(binning: Binning, curve: Curve, places: np.ndarray) -> tuple[Binning, Curve]:
    """A coarse bin's effect is the mean of its fine ones, and its prior follows from theirs."""
    into = binning.whole_map(places)
    members = (into == np.arange(into.max() + 1)[:, None]) * (curve.curvature + 1e-9)
    mean = members / members.sum(axis=1, keepdims=True)
    merged = Curve(mean @ curve.effects, members.sum(axis=1), mean @ curve.prior @ mean.T)
    return binning.merged(places), merged


def _refit(
    columns: list[tuple[Binning, Curve]],
    intercept: float,
    is_bad: np.ndarray,
    weights: np.ndarray,
    loss: str,
) -> tuple[list[Term], linear.Fit]:
    design = Design([b.rows for b, _ in columns], [curve.curvature for _, curve in columns])
    penalty = np.zeros((design.width - 1,) * 2)
    for (_, curve), block, reference in zip(columns, design.blocks, design.references, strict=True):
        penalty[block, block] = priors.precision(priors.against_reference(curve.prior, reference))
    guess = design.parameters([curve.effects for _, curve in columns], intercept)
    unknown = linear.Certificate("distance from a guess", np.inf, 0.0)
    found = linear.infer(
        design.matrix(),
        is_bad,
        loss=loss,
        sample_weight=weights,
        penalty_matrix=penalty,
        start=linear.Fit(guess[:-1], guess[-1], loss, "smoothing", unknown, np.empty(0)),
    )
    terms = []
    for j, effects in enumerate(design.effects(found.estimates)):
        block, at = design.blocks[j], design.references[j]
        covariance = np.insert(np.insert(found.covariance[block, block], at, 0, 0), at, 0, 1)
        terms.append(Term(columns[j][0], effects, covariance))
    return terms, found.fit
