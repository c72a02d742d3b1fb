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
TOLERANCE = 1e-8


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
        terms, constant, history = _refit(columns, intercept, is_bad, weights, loss)
        is_settled = True
        for j, ((binning, curve), term) in enumerate(zip(columns, terms, strict=True)):
            against_trend = trend_places(binning, term.effects, curve.curvature)
            if against_trend is not None:
                columns[j], is_settled = _merged(binning, curve, against_trend), False
        if is_settled:
            return Model(terms, constant, history, unused)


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
) -> tuple[list[Term], float, np.ndarray]:
    """The terms, the intercept, and the objective at each iteration."""
    design = Design([b.rows for b, _ in columns], [curve.curvature for _, curve in columns])
    penalty = np.zeros((design.width,) * 2)
    for (_, curve), block, reference in zip(columns, design.blocks, design.references, strict=True):
        penalty[block, block] = priors.precision(priors.against_reference(curve.prior, reference))
    signs = np.where(is_bad, 1.0, -1.0)

    def hessian(parameters: np.ndarray) -> np.ndarray:
        curvature = LOSSES[loss].terms(signs, design.multiply(parameters)).curvature
        return design.gram(weights * curvature) + penalty

    # The search runs in steps from the smooth curves, scaled so that the objective is a round bowl.
    guess = design.parameters([curve.effects for _, curve in columns], intercept)
    axes = np.linalg.inv(np.linalg.cholesky(hessian(guess))).T

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = guess + axes @ steps
        value, slope, _ = LOSSES[loss].terms(signs, design.multiply(parameters))
        pull = penalty @ parameters
        gradient = design.combine_rows(weights * slope) + pull
        return weights @ value + parameters @ pull / 2, gradient @ axes

    found = linear.fit_objective(
        objective, design.width, loss=loss, penalty=None, fit_intercept=False, tol=TOLERANCE
    )
    estimates = guess + axes @ found.weights
    posterior = np.linalg.inv(hessian(estimates))
    terms = []
    for j, effects in enumerate(design.effects(estimates)):
        block, at = design.blocks[j], design.references[j]
        covariance = np.insert(np.insert(posterior[block, block], at, 0, 0), at, 0, 1)
        terms.append(Term(columns[j][0], effects, covariance))
    return terms, float(estimates[-1]), found.history
