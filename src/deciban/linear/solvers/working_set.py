"""Working sets, for an L1 penalty on many columns.

Most weights stay at zero. Solve for those in use and the ones that most want to move, then look
at the gradient again. Johnson and Guestrin (2015), "Blitz: a principled meta-algorithm for
scaling sparse optimization"; Bertrand and others (2022), "Beyond L1".
"""

import numpy as np

from deciban.linear.problem import Problem, Solution
from deciban.linear.solvers import multipliers, newton

FIRST_SIZE = 200


def solve(problem: Problem, x: np.ndarray | None, tol: float, max_iter: int) -> Solution:
    penalty, has_kink = problem.penalty, problem.loss.has_kink
    point = problem.evaluate(problem.cold_start() if x is None else x)
    x, gradient = point.x.copy(), point.gradient
    found = Solution(x, [problem.objective(point)], newton.CERTIFICATE, np.inf)
    history = found.history
    kept, gain = np.flatnonzero((x != 0) | (penalty.l1 == 0)), 1.0
    for _ in range(max_iter):
        used = kept[(x[kept] != 0) | (penalty.l1[kept] == 0)]
        # Dropping columns under a kinked loss can cycle: its dual solution is not unique.
        kept, eager, room = _choose(problem, gradient, kept if has_kink else used, len(used))
        left_out = eager > room
        if has_kink and not eager and found.gap <= tol:
            break
        part = problem.with_parameters(kept)
        if has_kink:
            found = multipliers.solve(part, x[kept], max(tol / 2, 0.01 * gain), max_iter)
            x[kept], dual = found.x, found.dual
        else:
            is_last = not left_out and gain < 30 * tol
            inner_tol = tol if is_last else max(tol, 0.03 * gain)
            found, point = newton.descend(part, part.evaluate(x[kept]), inner_tol, 100, is_last)
            x[kept], dual = found.x, -problem.cost * point.slope
        gain = problem.relative(history[-1] - found.history[-1], found.history[-1], tol)
        history.append(found.history[-1])
        if not has_kink and is_last and found.gap <= tol and gain <= 3 * tol:
            break
        assert dual is not None
        gradient = problem.combine_rows(-dual)
    else:
        found.gap = max(found.gap, gain, 2 * tol)
    return Solution(x, history, found.certificate, found.gap, found.dual)


def _choose(
    problem: Problem, gradient: np.ndarray, used: np.ndarray, count: int
) -> tuple[np.ndarray, int, int]:
    """The next working set, and whether it leaves out a weight that wants to move."""
    penalty = problem.penalty
    near = np.flatnonzero(np.abs(gradient) > 0.8 * penalty.l1)
    near = np.setdiff1d(near, used, assume_unique=True)
    up, down = penalty.part(near).rates(np.zeros(len(near)), gradient[near])
    slack = np.minimum(up, down) / penalty.l1[near]
    order = np.argsort(slack)
    room = max(FIRST_SIZE, 2 * count)
    kept = np.union1d(used, near[order[:room]])
    return kept if len(kept) else np.zeros(1, np.intp), int((slack < 0).sum()), room
