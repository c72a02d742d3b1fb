"""Dual coordinate descent, for wide data under a plain L2 penalty.

With one slope `s` a row and `w = -X' (cost * s) / l2`, it minimises

    sum(cost * (conjugate(s) - s * offset)) + l2 |w|^2 / 2

one slope at a time. Hsieh, Chang, Lin, Keerthi and Sundararajan (2008), "A dual coordinate descent
method for large-scale linear SVM"; Yu, Huang and Lin (2011) for the logistic loss. The intercept
is a constant column whose penalty is centred afresh after each sweep, which leaves it unpenalised.
"""

import math

import numpy as np
from numba import uint64

from deciban.linear import matrix
from deciban.linear.jit import kernel
from deciban.linear.losses import Piecewise
from deciban.linear.problem import Problem, Solution

LOGISTIC = -1.0
UNKNOWN = -1.0
# The rows of the table that `_sweep` works on.
TARGET, REACH, OFFSET, LOW, HIGH, NORM, SLOPE, SCORE = range(8)


def solve(
    problem: Problem, dual: np.ndarray | None, intercept: float, tol: float, max_iter: int
) -> Solution:
    """`dual` may cover only the first rows."""
    X, y, cost, loss = problem.X, problem.y, problem.cost, problem.loss
    (n, d), l2 = X.shape, problem.penalty.l2[0]
    table = _table(problem, dual)
    reach, offset, slopes, scores = table[REACH], table[OFFSET], table[SLOPE], table[SCORE]
    softness = loss.softness if isinstance(loss, Piecewise) else LOGISTIC
    if matrix.is_dense(X):
        rows = (np.ascontiguousarray(X).ravel(), None, np.arange(n + 1) * d)
    else:
        rows = (X.data, X.indices, X.indptr)
    w = matrix.combine_rows(X, -reach * slopes) if slopes.any() else np.zeros(d)
    constant = 0.0
    if problem.has_intercept:
        constant = 0.1 * np.square(rows[0][: rows[2][min(n, 50)]], dtype=float).sum() / min(n, 50)
    # How far the intercept may still be from its best value, for the certificate.
    leeway = problem.has_intercept * (y.std() if loss.target == "number" else 1.0)
    random, scratch = np.random.default_rng(0), np.zeros(d, np.float32)
    everyone = active = np.flatnonzero(cost)
    history: list[float] = []
    work, full_gap = 0.0, np.inf
    while True:
        order, before = random.permutation(active), slopes[active]
        intercept = _sweep(*rows, order, table, softness, constant, intercept, w, scratch)
        imbalance = cost @ slopes
        intercept -= constant * imbalance / l2
        work += max(len(active) / len(everyone), 0.02)
        # Each row's share of the duality gap as the sweep met it, which costs no pass.
        at_y, at_scores = y[active], scores[active]
        gaps = loss.value(at_y, at_scores) + loss.conjugate(at_y, before) - before * at_scores
        gaps *= cost[active]
        gap = gaps.sum()
        if active is not everyone and work < max_iter:
            if gap < max(0.05 * full_gap, 0.3 * tol * history[-1]):
                active = everyone
            continue
        penalty, conjugates = l2 * (w @ w) / 2, loss.conjugate(y, slopes)
        objective = gap - penalty - cost @ (conjugates - slopes * (offset + intercept))
        full_gap, gap = gap, gap + leeway * abs(imbalance)
        is_last = work >= max_iter
        if is_last or problem.relative(gap, objective, tol) <= 3 * tol:
            exact = matrix.multiply(X, w) + offset + intercept
            values = loss.value(y, exact)
            objective = cost @ values + penalty
            gap = cost @ (values + conjugates - slopes * exact) + leeway * abs(imbalance)
            is_last = is_last or problem.relative(gap, objective, tol) <= tol
        history.append(objective)
        if is_last:
            gap = problem.relative(gap, objective, tol)
            return Solution(problem.join(w, intercept), history, "duality gap", gap, -cost * slopes)
        unsettled = gaps > 0.01 * full_gap / n
        if softness != LOGISTIC:
            unsettled |= ((slopes > table[LOW]) & (slopes < table[HIGH]))[everyone]
        if 0 < np.count_nonzero(unsettled) < 0.7 * len(everyone):
            active = everyone[unsettled]


def _table(problem: Problem, dual: np.ndarray | None) -> np.ndarray:
    y, cost = problem.y, problem.cost
    table = np.zeros((8, len(y)))
    table[TARGET], table[REACH], table[NORM] = y, cost / problem.penalty.l2[0], UNKNOWN
    if problem.offset is not None:
        table[OFFSET] = problem.offset
    if isinstance(problem.loss, Piecewise):
        table[LOW], table[HIGH] = problem.loss.slope_range(y)
    else:
        table[LOW], table[HIGH] = np.minimum(-y, 0), np.maximum(-y, 0)
    if dual is not None:
        known = slice(min(len(y), len(dual)))
        np.divide(-dual[known], cost[known], out=table[SLOPE, known], where=cost[known] > 0)
        table[SLOPE] = np.clip(table[SLOPE], table[LOW], table[HIGH])
    return table


@kernel
def _sweep(
    data: np.ndarray,
    indices: np.ndarray | None,
    indptr: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
    softness: float,
    constant: float,
    intercept: float,
    w: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Visit the rows in `order` and return the new intercept. Dense rows have no `indices`."""
    for i in order:
        first, end = uint64(indptr[i]), uint64(indptr[i + 1])
        y, reach, old = table[TARGET, i], table[REACH, i], table[SLOPE, i]
        score = table[OFFSET, i] + intercept
        for k in range(first, end):
            score += data[k] * w[k - first if indices is None else uint64(indices[k])]
        table[SCORE, i] = score
        if table[NORM, i] == UNKNOWN:
            norm = 0.0
            for k in range(first, end):
                norm += np.float64(data[k]) * data[k]
            if indices is not None:
                disorder = 0
                for k in range(first + uint64(1), end):
                    disorder += indices[k] <= indices[k - uint64(1)]
                if disorder:  # A column may then appear twice, and its entries add up.
                    norm = 0.0
                    for k in range(first, end):
                        scratch[uint64(indices[k])] += data[k]
                    for k in range(first, end):
                        norm += (
                            np.float64(scratch[uint64(indices[k])]) * scratch[uint64(indices[k])]
                        )
                        scratch[uint64(indices[k])] = 0
            table[NORM, i] = norm
        stiffness = (table[NORM, i] + constant) * reach
        if softness == LOGISTIC:
            # Solve t + stiffness * sigmoid(t) = goal on its convex side, where Newton is safe.
            goal = -y * (score + stiffness * old)
            is_mirrored = goal > stiffness / 2
            if is_mirrored:
                goal = stiffness - goal
            t, p = goal if goal < 0 else 0.0, 0.0
            for _ in range(100):
                odds = math.exp(t)
                p = odds / (1 + odds)
                step = (t + stiffness * p - goal) / (1 + stiffness * p * (1 - p))
                t -= step
                if step < 1e-9:
                    break
            new = -y * (1 - p if is_mirrored else p)
        else:
            new = old + (score - y - softness * old) / (stiffness + softness + 1e-300)
            low, high = table[LOW, i], table[HIGH, i]
            new = low if new < low else high if new > high else new
        if new != old:
            table[SLOPE, i] = new
            change = reach * (old - new)
            intercept += change * constant
            for k in range(first, end):
                w[k - first if indices is None else uint64(indices[k])] += change * data[k]
    return intercept
