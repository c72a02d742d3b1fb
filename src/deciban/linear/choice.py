"""Which solver suits a problem, and running it."""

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
LARGEST_SOFTMAX_FOR_NEWTON = 400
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
            return (
                not problem.classes and penalty.matrix is None and bool(compact(penalty.l1).any())
            )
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
        is_small = problem.size <= LARGEST_SOFTMAX_FOR_NEWTON and n * problem.size**2 < 1e9
        # Only Newton's last step shows whether the classes are separable in part.
        needs_step = problem.penalty.leaves_out(d * problem.classes) and problem.size <= 2000
        return "newton" if is_small or needs_step else "lbfgs"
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
        return name, solve(problem, x, tol, max_iter)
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
