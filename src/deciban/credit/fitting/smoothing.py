"""A smooth risk curve for every column at once, as smooth as the data calls for.

Newton steps on the effects alternate with updates of the prior's variances that raise the
marginal likelihood: MacKay (1992), "Bayesian interpolation"; Wood and Fasiolo (2017), "A
generalized Fellner-Schall method". Each column's variances lean on those of all columns, which
steadies small tables.
"""

from dataclasses import dataclass

import numpy as np

from deciban.linear.losses import Loss

from . import priors
from .binning import Binning
from .design import Design

ROUNDS = 5
# The first rounds only find the neighbourhood, so a sample of each class will do for them.
SAMPLED_ROUNDS, SAMPLE_ROWS = 3, 20_000
# How many well-measured effects the variance that all columns share counts for.
SHARED_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Curve:
    effects: np.ndarray
    # How sharply the likelihood fixes each effect.
    curvature: np.ndarray
    prior: np.ndarray


@dataclass(frozen=True, eq=False)
class Smoothed:
    curves: list[Curve]
    intercept: float
    # The curvature-weighted sum of squares of the scores: all that merging could lose.
    signal: float


class _Prior:
    def __init__(self, binnings: list[Binning], design: Design):
        self.design = design
        self.parts = [
            (j, name, shape, priors.against_reference(shape, design.references[j]))
            for j, binning in enumerate(binnings)
            for name, shape in priors.shapes(binning, design.masses[j]).items()
        ]
        self.names = np.array([name for _, name, _, _ in self.parts])
        self.variances = np.array([priors.FIRST_VARIANCE[name] for name in self.names])

    def covariances(self, relative: bool) -> list[np.ndarray]:
        sums = [np.zeros((size - relative,) * 2) for size in self.design.sizes]
        for variance, (j, _, shape, contrasts) in zip(self.variances, self.parts, strict=True):
            sums[j] += variance * (contrasts if relative else shape)
        return sums

    def precision(self) -> np.ndarray:
        whole = np.zeros((self.design.width,) * 2)
        for block, covariance in zip(self.design.blocks, self.covariances(True), strict=True):
            whole[block, block] = priors.precision(covariance)
        return whole

    def update(self, precision: np.ndarray, posterior: np.ndarray, parameters: np.ndarray) -> None:
        pulls = precision @ parameters
        gained = [
            precision[b, b] - precision[b, b] @ posterior[b, b] @ precision[b, b]
            for b in self.design.blocks
        ]
        size, measured = np.zeros((2, len(self.parts)))
        for i, (j, _, _, contrasts) in enumerate(self.parts):
            pull = pulls[self.design.blocks[j]]
            size[i] = self.variances[i] ** 2 * (pull @ contrasts @ pull)
            measured[i] = self.variances[i] * max(np.vdot(gained[j], contrasts), 0)
        say = 1 / (measured + SHARED_WEIGHT)
        for name, first in priors.FIRST_VARIANCE.items():
            mine = self.names == name
            shared = (size[mine] @ say[mine] + first / 2) / (measured[mine] @ say[mine] + 1 / 2)
            self.variances[mine] = (size[mine] + SHARED_WEIGHT * shared) * say[mine]


def smooth(
    binnings: list[Binning], is_bad: np.ndarray, weights: np.ndarray, loss: Loss
) -> Smoothed:
    whole = Design([b.rows for b in binnings], [b.sums(weights) for b in binnings])
    prior, signs = _Prior(binnings, whole), np.where(is_bad, 1.0, -1.0)
    parameters = np.zeros(whole.width)
    parameters[-1] = loss.baseline(signs, weights)
    stages = [(whole, signs, weights, ROUNDS)]
    if len(signs) > 3 * SAMPLE_ROWS:
        rows, stands_for = _sample_of_each_class(is_bad)
        early = (whole.take(rows), signs[rows], weights[rows] * stands_for, SAMPLED_ROUNDS)
        stages = [early, (whole, signs, weights, ROUNDS - SAMPLED_ROUNDS)]
    updates = 0
    for design, y, cost, rounds in stages:
        scores = design.multiply(parameters)
        terms = loss.terms(y, scores)
        for _ in range(rounds):
            hessian = design.gram(cost * terms.curvature)
            right = hessian @ parameters - design.combine_rows(cost * terms.slope)
            # The first model is too rough to judge the variances by.
            for _ in range(updates):
                precision = prior.precision()
                posterior = _inverse(hessian + precision)
                prior.update(precision, posterior, posterior @ right)
            updates, precision = 1, prior.precision()
            step = np.linalg.solve(hessian + precision, right) - parameters
            moved, before = design.multiply(step), cost @ terms.value
            before += parameters @ precision @ parameters / 2
            for length in 0.5 ** np.arange(20):
                trial = parameters + length * step
                terms = loss.terms(y, scores + length * moved)
                if cost @ terms.value + trial @ precision @ trial / 2 <= before:
                    break
            parameters, scores = trial, scores + length * moved
    bend = weights * terms.curvature
    parts = whole.effects(parameters), whole.sums(bend), prior.covariances(False)
    signal = bend @ (scores - bend @ scores / bend.sum()) ** 2
    return Smoothed(list(map(Curve, *parts)), float(parameters[-1]), float(signal))


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix, by halves.

    This is several times quicker than NumPy's, and SciPy takes longer to import than most fits.
    """
    half = len(matrix) // 2
    if half < 32:
        return np.linalg.inv(matrix)
    first, link = _inverse(matrix[:half, :half]), matrix[:half, half:]
    solved = first @ link
    last = _inverse(matrix[half:, half:] - link.T @ solved)
    across = -solved @ last
    return np.block([[first - across @ solved.T, across], [across.T, last]])


def _sample_of_each_class(is_bad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and how many each stands for."""
    random, rows, stands_for = np.random.default_rng(0), [], []
    for group in (np.flatnonzero(is_bad), np.flatnonzero(~is_bad)):
        count = min(len(group), SAMPLE_ROWS)
        rows.append(random.choice(group, count, replace=False))
        stands_for.append(np.full(count, len(group) / count))
    return np.concatenate(rows), np.concatenate(stands_for)
