"""Which solver suits a problem, and running it."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from deciban.linear import hessians, matrix
from deciban.linear.errors import LinearError
from deciban.linear.losses import LOSSES, Logistic, Piecewise
from deciban.linear.penalties import compact
from deciban.linear.problem import Problem, Solution

SOLVERS = (
    "least_squares",
    "newton",
    "multipliers",
    "working_set",
    "dual_coordinate",
    "lbfgs",
    "gradient",
    "stochastic",
)
# Dual coordinate descent crawls on badly scaled data. After this many sweeps Newton takes over.
PATIENCE_SMOOTH, PATIENCE_KINKED = 60, 400


def can_solve(solver: str, problem: Problem) -> bool:
    loss, penalty = problem.loss, problem.penalty
    match solver:
        case "least_squares":
            is_small = problem.size <= hessians.LARGEST_WHOLE
            return loss is LOSSES["squared"] and penalty.is_smooth and is_small
        case "newton":
            is_small = not problem.classes or problem.size <= hessians.LARGEST_WHOLE
            return not loss.has_kink and is_small
        case "multipliers":
            return loss.has_kink
        case "working_set":
            return penalty.matrix is None and bool(compact(penalty.l1).any())
        case "dual_coordinate":
            l2 = compact(penalty.l2[: problem.X.shape[1]])
            return (
                isinstance(loss, Logistic | Piecewise)
                and penalty.is_smooth
                and penalty.matrix is None
                and 0 < l2.max(initial=0) == l2.min()
            )
        case "stochastic":
            return penalty.matrix is None
    return not loss.has_kink


def pick(problem: Problem) -> str:
    n, d = problem.X.shape
    if problem.classes:
        if d > 300 and can_solve("working_set", problem):
            return "working_set"
        # Only Newton's last step shows whether the classes are separable in part.
        needs_step = problem.penalty.leaves_out(d * problem.classes) and problem.size <= 2000
        return "newton" if hessians.is_cheap_softmax(problem) or needs_step else "lbfgs"
    is_cheap = hessians.is_cheap_whole(problem)
    if is_cheap and can_solve("least_squares", problem):
        return "least_squares"
    is_sparse_answer = n < 2 * d or not ((is_cheap and n >= 10 * d) or problem.loss.has_kink)
    if d > 300 and is_sparse_answer and can_solve("working_set", problem):
        return "working_set"
    is_wide = not is_cheap or (d > 300 and n < d)
    suits_dual = not matrix.is_dense(problem.X) or (n < d and problem.loss.has_kink)
    if is_wide and suits_dual and can_solve("dual_coordinate", problem):
        return "dual_coordinate"
    return _general(problem)


def _general(problem: Problem) -> str:
    return "multipliers" if problem.loss.has_kink else "newton"


def _occupied_columns(problem: Problem) -> np.ndarray | None:
    """The columns with entries, if most have none, as with hashed text."""
    X, penalty = problem.X, problem.penalty
    if matrix.is_dense(X) or X.shape[1] < 10_000 or not X.nnz:
        return None
    is_occupied = np.zeros(X.shape[1], bool)
    is_occupied[X.indices] = True
    # An empty column's weight stays at its prior, unless its sign forbids that.
    is_pushed = penalty.clip(np.zeros(problem.size)).reshape(-1, max(problem.classes, 1))
    is_occupied |= is_pushed[: X.shape[1]].any(axis=1)
    return np.flatnonzero(is_occupied) if is_occupied.mean() < 0.6 else None


def run(
    solver: str,
    problem: Problem,
    x: np.ndarray | None,
    dual: np.ndarray | None,
    tol: float,
    max_iter: int,
) -> tuple[str, Solution]:
    """Solve from the start `x` and `dual`, and name the solver that finished."""
    if solver != "auto" and solver not in SOLVERS:
        raise LinearError(f"Unknown solver {solver!r}. Choose from auto, {', '.join(SOLVERS)}.")
    if solver != "auto" and not can_solve(solver, problem):
        raise LinearError(f"The {solver} solver cannot fit this loss and penalty. Use 'auto'.")
    name = pick(problem) if solver == "auto" else solver
    solve = import_module(f"deciban.linear.solvers.{name}").solve
    if name != "dual_coordinate":
        columns = _occupied_columns(problem) if name in ("newton", "multipliers", "lbfgs") else None
        if columns is None:
            return name, solve(problem, x, tol, max_iter)
        kept = problem.parameters_of(columns)
        found = solve(problem.with_columns(columns), None if x is None else x[kept], tol, max_iter)
        x, step = np.zeros((2, problem.size))
        x[kept], step[kept] = found.x, 0 if found.last_step is None else found.last_step
        return name, replace(found, x=x, last_step=step)
    patience = PATIENCE_KINKED if problem.loss.has_kink else PATIENCE_SMOOTH
    sweeps = min(patience, max_iter) if solver == "auto" else max_iter
    intercept = (
        float(problem.split(problem.cold_start() if x is None else x)[1])
        if problem.has_intercept
        else 0.0
    )
    found = solve(problem, dual, intercept, tol, sweeps)
    if found.gap <= tol or sweeps == max_iter:
        return name, found
    name, rest = run(
        _general(problem), problem, found.x if found.gap < 0.5 else x, None, tol, max_iter
    )
    rest.history[:0] = found.history
    return name, rest
