"""Dual coordinate descent, for wide data under an L2 penalty.

With one slope `s_i` a row and `w = prior - X' (cost * s) / l2`, it minimises

    sum(cost * (conjugate(s) - s * (offset + X prior))) + l2 |w - prior|^2 / 2

one slope at a time. Hsieh, Chang, Lin, Keerthi and Sundararajan (2008), "A dual coordinate descent
method for large-scale linear SVM"; Yu, Huang and Lin (2011) for the logistic loss.
"""

import math

import numpy as np
from numba import uint64

from deciban.linear.jit import kernel
from deciban.linear.losses import Piecewise
from deciban.linear.problem import Problem, Solution
from deciban.linear.result import Certificate, Fit
from deciban.linear.sparse_kernels import add_rows, multiply

LOGISTIC = -1.0


def solve(problem: Problem, start: Fit | None, tol: float, max_iter: int) -> Solution:
    X, y, cost, loss, l2 = problem.X, problem.y, problem.cost, problem.loss, problem.l2
    rows = (X.data, X.indices, X.indptr)
    n, reach = len(y), cost / l2
    w, slopes, z, norms = np.zeros(X.shape[1]), np.zeros(n), np.zeros(n), np.full(n, -1.0)
    offset = np.array(problem.offset)
    if np.ndim(problem.prior):
        multiply(*rows, problem.prior, z)
        offset += z
    softness, low, high = LOGISTIC, np.minimum(-y, 0), np.maximum(-y, 0)
    if isinstance(loss, Piecewise):
        softness, (low, high) = loss.softness, map(np.array, loss.slope_range(y))
    if start is not None and start.dual is not None:
        known = min(n, len(start.dual))
        np.divide(-start.dual[:known], reach[:known], slopes[:known], where=reach[:known] > 0)
        slopes = np.clip(slopes, low, high)
        add_rows(*rows, -reach * slopes, w)
    random = np.random.default_rng(0)
    everyone = active = np.flatnonzero(cost)
    history: list[float] = []
    full_gap = np.inf
    for iteration in range(max_iter):
        before = slopes.copy()
        order = random.permutation(active)
        _sweep(*rows, order, y, reach, offset, softness, low, high, norms, slopes, w, z)
        gaps = cost * (loss.value(y, z) + loss.conjugate(y, before) - before * z)
        gap = gaps[active].sum()
        last = iteration == max_iter - 1
        if active is not everyone and not last:
            if gap < max(0.05 * full_gap, 0.3 * tol * history[-1]):
                active = everyone
            continue
        penalty = l2 * (w @ w) / 2
        objective = gap - penalty - cost @ (loss.conjugate(y, slopes) - slopes * offset)
        if gap <= 2 * tol * objective or last:
            multiply(*rows, w, z)
            z += offset
            values = loss.value(y, z)
            gap = cost @ (values + loss.conjugate(y, slopes) - slopes * z)
            objective = cost @ values + penalty
            last = last or gap <= tol * objective
        history.append(objective)
        if last:
            break
        full_gap = gap
        moving = np.flatnonzero(gaps > 0.01 * gap / n)
        if 0 < len(moving) < 0.7 * n:
            active = moving
    if np.ndim(problem.prior):
        w += problem.prior
    certificate = Certificate("duality gap", max(gap, 0) / max(objective, 1e-300), tol)
    return Solution(w, 0.0, history, certificate, -reach * slopes)


@kernel
def _sweep(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    reach: np.ndarray,
    offset: np.ndarray,
    softness: float,
    low: np.ndarray,
    high: np.ndarray,
    norms: np.ndarray,
    slopes: np.ndarray,
    w: np.ndarray,
    z: np.ndarray,
) -> None:
    for i in order:
        first, end = uint64(indptr[i]), uint64(indptr[i + 1])
        score = offset[i]
        for k in range(first, end):
            score += data[k] * w[uint64(indices[k])]
        z[i] = score
        if norms[i] < 0:
            total = 0.0
            for k in range(first, end):
                total += np.float64(data[k]) * data[k]
            norms[i] = total
        stiffness = norms[i] * reach[i]
        if softness == LOGISTIC:
            # Solve t + stiffness * sigmoid(t) = target on its convex side, where Newton is safe.
            target = -y[i] * (score + stiffness * slopes[i])
            mirrored = target > stiffness / 2
            if mirrored:
                target = stiffness - target
            t = target if target < 0 else 0.0
            p = 0.0
            for _ in range(100):
                odds = math.exp(t)
                p = odds / (1 + odds)
                step = (t + stiffness * p - target) / (1 + stiffness * p * (1 - p))
                t -= step
                if step < 1e-9:
                    break
            slope = -y[i] * (1 - p if mirrored else p)
        else:
            slope = slopes[i] + (score - y[i] - softness * slopes[i]) / (
                stiffness + softness + 1e-300
            )
            slope = low[i] if slope < low[i] else high[i] if slope > high[i] else slope
        change = reach[i] * (slopes[i] - slope)
        if abs(change) > 1e-14 * reach[i]:
            slopes[i] = slope
            for k in range(first, end):
                w[uint64(indices[k])] += change * data[k]
