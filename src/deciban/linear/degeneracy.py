"""Finds the two ways in which weights without a penalty fail to be determined by the data."""

import numpy as np

from deciban.linear import hessians, matrix
from deciban.linear.losses import Piecewise
from deciban.linear.problem import Problem, Solution

NAMES_SHOWN = 8


def separation(problem: Problem, found: Solution, names: list[str] | None) -> str | None:
    """Say so if some direction helps rows and hurts none: the fit can follow it for ever."""
    if problem.loss.target == "number":
        return None
    directions = [found.x]
    if found.last_step is not None and not isinstance(problem.loss, Piecewise):
        directions.append(found.last_step)
    penalty = problem.penalty
    for direction in directions:
        is_open = np.where(direction > 0, penalty.upper == np.inf, penalty.lower == -np.inf)
        direction = direction * (penalty.absent & is_open)
        margins = _margins(problem, problem.multiply(direction))[problem.cost > 0]
        if margins.max() > 1e-2 and margins.min() >= -1e-6 * margins.max():
            effects = (
                np.abs(problem.split(direction)[0]).reshape(problem.X.shape[1], -1).max(axis=1)
            )
            effects *= np.sqrt(matrix.combine_squares(problem.X, problem.cost))
            return (
                f"The classes are separable, wholly or in part, by {_listed(effects, names)}. "
                "Larger weights always fit at least as well, so the weights returned are "
                "arbitrary. Add a penalty, or merge or drop those columns."
            )
    return None


def _margins(problem: Problem, scores: np.ndarray) -> np.ndarray:
    if not problem.classes:
        return problem.y * scores
    return scores[np.arange(len(scores)), problem.y][:, None] - scores


def collinearity(problem: Problem, names: list[str] | None) -> str | None:
    """Say so if a blend of the columns without a penalty is zero, or constant."""
    d = problem.X.shape[1]
    columns = np.flatnonzero(problem.penalty.absent[:: max(problem.classes, 1)][:d])
    advice = (
        "Predictions are sound, but the weights are not unique. Drop a column or add a penalty."
    )
    rows = np.count_nonzero(problem.cost)
    if len(columns) + problem.has_intercept > rows:
        return f"There are more weights without a penalty than the {rows} rows can fix. {advice}"
    if len(columns) > hessians.LARGEST_WHOLE:
        return None
    X = problem.X if len(columns) == d else matrix.take_columns(problem.X, columns)
    # Columns that are independent on some of the rows are independent on all.
    few = np.arange(0, X.shape[0], max(1, X.shape[0] // (20 * len(columns) + 100)))
    for part, cost in (matrix.take_rows(X, few), problem.cost[few]), (X, problem.cost):
        involved = null_share(matrix.gram(part, cost, problem.has_intercept))
        if not involved.any():
            return None
    effects = np.zeros(d)
    effects[columns] = involved[: len(columns)]
    also = " and the intercept" if problem.has_intercept and involved[-1] > 1e-6 else ""
    return f"Collinear or empty: {_listed(effects, names)}{also}. {advice}"


def null_share(gram: np.ndarray) -> np.ndarray:
    """How much of each parameter lies in the directions where `gram` is flat."""
    scale = np.where(gram.diagonal() > 0, gram.diagonal(), 1) ** -0.5
    values, vectors = np.linalg.eigh(gram * scale * scale[:, None])
    return np.square(vectors[:, values < 10 * hessians.JITTER]).sum(axis=1)


def _listed(effects: np.ndarray, names: list[str] | None) -> str:
    order = np.argsort(-effects, kind="stable")
    chosen = order[effects[order] > 1e-4 * effects.max()]
    shown = [repr(names[j]) if names else str(j) for j in sorted(chosen[:NAMES_SHOWN])]
    more = f" and {len(chosen) - NAMES_SHOWN} more" if len(chosen) > NAMES_SHOWN else ""
    return f"column{'s' if len(chosen) > 1 else ''} {', '.join(shown)}{more}"
