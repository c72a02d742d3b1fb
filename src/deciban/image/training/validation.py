"""Cross-validate settings, choose among them, and keep the choice from flattering the result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from deciban.image.head import Layer

from .calibration import log_losses, sharpness
from .dataset import Dataset
from .learners import LEARNERS, Learner
from .space import Blend, blends_for, find_space, project
from .splits import NEVER_HELD_OUT

# Blends are compared on about this many photos at most.
_ENOUGH_TO_CHOOSE = 2500


class Choice(NamedTuple):
    best: int
    sharpness: float
    # For each held-out photo, from the candidate and calibration that the other parts chose.
    probabilities: np.ndarray


class Validated(NamedTuple):
    blend: str
    space: Layer
    penalty: float
    sharpness: float
    # One row for each photo that has a fold.
    probabilities: np.ndarray


def choose(candidates: Sequence[np.ndarray], labels: np.ndarray, parts: np.ndarray) -> Choice:
    """The held-out scores with the least log loss once calibrated. Without any photos, the last."""

    def best_on(rows: np.ndarray) -> tuple[int, float]:
        if not rows.any():
            return len(candidates) - 1, 1.0
        factors = [sharpness(scores[rows], labels[rows]) for scores in candidates]
        losses = [
            log_losses(factor * scores[rows], labels[rows]).mean()
            for factor, scores in zip(factors, candidates, strict=True)
        ]
        best = int(np.argmin(losses))
        return best, factors[best]

    probabilities = np.empty(candidates[0].shape)
    for part in np.unique(parts):
        own = parts == part
        best, factor = best_on(~own)
        probabilities[own] = softmax(factor * candidates[best][own].astype(float), axis=1)
    return Choice(*best_on(np.ones(len(labels), bool)), probabilities)


def validate(data: Dataset, blocks: dict[str, slice], classifiers: list[str]) -> list[Validated]:
    """Choose a blend of `blocks` with softmax, and then each classifier's penalty."""
    blends, share = blends_for(blocks), _ENOUGH_TO_CHOOSE / len(data.labels)
    sample = data.only(thinned(data, share)) if share < 1 else data
    first = _search(sample, blocks, blends, LEARNERS["softmax"])
    return [
        first
        if name == "softmax" and sample is data
        else _search(data, blocks, {first.blend: blends[first.blend]}, LEARNERS[name])
        for name in classifiers
    ]


def thinned(data: Dataset, share: float) -> np.ndarray:
    """That share of the photos of each category in each fold, rounded up."""
    strata = data.labels * (data.folds.max() + 2) + data.folds + 1
    shuffled = np.random.default_rng(0).permutation(len(strata))
    ordered = shuffled[np.argsort(strata[shuffled], kind="stable")]
    place = np.arange(len(ordered)) - np.searchsorted(strata[ordered], strata[ordered])
    return np.sort(ordered[place < share * np.bincount(strata)[strata[ordered]]])


def _search(
    data: Dataset, blocks: dict[str, slice], blends: dict[str, Blend], learner: Learner
) -> Validated:
    spaces = {name: find_space(data.rows, blocks, blend) for name, blend in blends.items()}
    settings = [(name, penalty) for name in blends for penalty in learner.penalties]
    scores = [s for space in spaces.values() for s in _held_out_scores(data, space, learner)]
    held = data.folds != NEVER_HELD_OUT
    choice = choose(scores, data.labels[held], data.folds[held])
    blend, penalty = settings[choice.best]
    return Validated(blend, spaces[blend], penalty, choice.sharpness, choice.probabilities)


def _held_out_scores(data: Dataset, space: Layer, learner: Learner) -> np.ndarray:
    """penalties x held-out photos x categories"""
    rows, held = project(space, data.rows), data.folds != NEVER_HELD_OUT
    scores = np.zeros((len(learner.penalties), len(rows), len(data.categories)), np.float32)
    for fold in np.unique(data.folds[held]):
        own = data.folds == fold
        for number, fitted in enumerate(
            learner.fit(rows[~own], data.labels[~own], learner.penalties)
        ):
            scores[number, own] = fitted.head.scores(rows[own])
    return scores[:, held]
