"""L-BFGS. It sees the data only through a function that returns a value and a gradient.

    minimise  loss(x) + penalty(x)

Nocedal (1980), "Updating quasi-Newton matrices with limited storage". Kinks and bounds are handled
one orthant at a time: Andrew and Gao (2007), "Scalable training of L1-regularized log-linear
models".
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from deciban.linear import preconditioners, sampling
from deciban.linear.penalties import Penalty
from deciban.linear.preconditioners import Preconditioner
from deciban.linear.problem import Problem, Solution

Pair = tuple[np.ndarray, np.ndarray, float]
# Remember many steps of a small model, and few of a large one.
MEMORY_NUMBERS = 2_000_000


def solve(problem: Problem, x: np.ndarray | None, tol: float, max_iter: int) -> Solution:
    if x is None and (sample := sampling.smaller(problem)) is not None:
        x = solve(sample, None, 1e-2, 20).x
    latest = problem.evaluate(problem.cold_start() if x is None else x)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal latest
        if x is not latest.x:
            latest = problem.evaluate(x)
        return latest.loss, latest.gradient

    def precondition(x: np.ndarray) -> Preconditioner:
        loss(x)
        return preconditioners.for_problem(problem, latest.curvature)

    found = minimise(loss, precondition, problem.penalty, latest.x, tol, max_iter, problem.rounding)
    loss(found.x)
    found.dual = -problem.costed(latest.slope)
    return found


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    precondition: Callable[[np.ndarray], Preconditioner],
    penalty: Penalty,
    x: np.ndarray,
    tol: float,
    max_iter: int,
    rounding: float,
) -> Solution:
    """`precondition(x)` gives a rough inverse Hessian. It is asked for less and less often."""

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(x)
        return value + penalty.value(x), gradient + penalty.pull(x)

    value, gradient = objective(x)
    history, gap = [value], np.inf
    pairs: deque[Pair] = deque(maxlen=int(np.clip(MEMORY_NUMBERS // len(x), 5, 20)))
    refresh_at = 0
    for iteration in range(max_iter):
        if iteration >= refresh_at:
            inverse, refresh_at = precondition(x), 3 * iteration + 4
        steepest = penalty.steepest(x, gradient)
        moving = None if penalty.is_smooth else penalty.is_free(x) | (steepest != 0)
        direction = -_inverse_times(steepest, pairs, inverse, moving)
        decrement = -steepest @ direction
        # The model misses flat directions that it has not met, but recent progress shows them.
        window = max(3, iteration // 4) if penalty.is_smooth else max(10, iteration // 2)
        recent = history[-1 - window] - value if len(history) > window else np.inf
        scale = max(value, rounding / tol)
        gap = max(decrement, recent) / scale
        if gap <= tol:
            break
        found = _search(objective, penalty, x, value, steepest, direction)
        if found is None:
            gap = decrement / scale
            if gap <= tol or not pairs:
                break
            pairs.clear()
            refresh_at = 0
            continue
        step, change = found[0] - x, found[2] - gradient
        if step @ change > 0:
            pairs.append((step, change, step @ change))
        x, value, gradient = found
        history.append(value)
    return Solution(x, history, "estimated gap", max(gap, 0.0))


def _inverse_times(
    v: np.ndarray, pairs: deque[Pair], inverse: Preconditioner, moving: np.ndarray | None
) -> np.ndarray:
    """The two-loop recursion, over the moving parameters only."""
    used = list(pairs)
    if moving is not None:
        masked = [(step * moving, change * moving) for step, change, _ in used]
        used = [(s, c, s @ c) for s, c in masked if s @ c > 0]
    v, shares = v.copy(), []
    for step, change, bend in reversed(used):
        shares.append(step @ v / bend)
        v -= shares[-1] * change
    if used:
        _, change, bend = used[-1]
        v, scaled_change = inverse(np.stack([v, change]))
        v = v * (bend / (change @ scaled_change))
    else:
        v = inverse(v[None])[0]
    if moving is not None:
        v *= moving
    for step, change, bend in used:
        v += (shares.pop() - change @ v / bend) * step
    return v


def _search(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    penalty: Penalty,
    x: np.ndarray,
    value: float,
    steepest: np.ndarray,
    direction: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray] | None:
    cell = None if penalty.is_smooth else penalty.cell(np.where(x != 0, x, -steepest))
    if cell is not None:
        # Uphill moves only pay as part of the whole step, which a wall may cut short.
        is_cut = np.clip(x + direction, *cell) != x + direction
        direction = np.where(is_cut & (direction * steepest >= 0), 0, direction)
    length, slope = 1.0, steepest @ direction
    for _ in range(40):
        if not -length * slope > 1e-15 * value:
            break
        trial = x + length * direction
        trial = trial if cell is None else np.clip(trial, *cell)
        new_value, gradient = objective(trial)
        if new_value < value + 1e-4 * min(steepest @ (trial - x), 0):
            return trial, new_value, gradient
        parabola = -slope * length / (2 * (new_value - value - slope * length))
        length *= min(parabola, 0.5) if parabola > 0.1 else 0.1
        if cell is not None and length < 0.1:
            direction = np.where(direction * steepest < 0, direction, 0)
            slope = steepest @ direction
    return None
