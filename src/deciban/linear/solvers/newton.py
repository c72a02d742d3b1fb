"""Proximal Newton. Lee, Sun and Saunders (2014). Kinks are rounded by the method of multipliers."""

from dataclasses import replace

import numpy as np

from deciban.linear.losses import Piecewise
from deciban.linear.problem import Problem, Solution
from deciban.linear.result import Certificate, Fit
from deciban.linear.solvers.quadratic import minimise


def solve(problem: Problem, start: Fit | None, tol: float, max_iter: int) -> Solution:
    X, y, cost, loss = (
        problem.X.astype(np.float64, copy=False),
        problem.y,
        problem.cost,
        problem.loss,
    )
    d = X.shape[1]

    def padded(values: np.ndarray) -> np.ndarray:
        return np.append(np.broadcast_to(values, d), 0.0)

    l1, l2, prior, signs = map(padded, (problem.l1, problem.l2, problem.prior, problem.signs))
    lower, upper = np.where(signs > 0, -prior, -np.inf), np.where(signs < 0, -prior, np.inf)
    if not problem.fit_intercept:
        lower[-1] = upper[-1] = 0
    x = np.zeros(d + 1) if start is None else np.append(start.weights, start.intercept) - prior
    x = np.clip(x, lower, upper)
    z = problem.offset + X @ (x + prior)[:d] + x[d]
    kinked = isinstance(loss, Piecewise) and not loss.softness
    smooth = replace(loss, softness=1.0) if isinstance(loss, Piecewise) and kinked else loss
    shift, history, gap = np.zeros(len(y)), [], np.inf
    dense = isinstance(X, np.ndarray)
    squares = np.append(cost @ (X * X if dense else X.multiply(X)), cost.sum())

    def penalty(x: np.ndarray) -> float:
        return l1 @ np.abs(x) + l2 @ (x * x) / 2

    for _ in range(max_iter):
        history.append(cost @ loss.value(y, z) + penalty(x))
        slope, curvature = smooth.derivatives(y, z + shift)
        u, h = cost * slope, cost * curvature
        g = np.append(u @ X, u.sum()) + l2 * x
        H = np.empty((d + 1, d + 1))
        H[:d, :d] = (X.T * h) @ X if dense else (X.multiply(h[:, None]).T @ X).toarray()
        H[d] = H[:, d] = np.append(h @ X, h.sum())
        H[np.diag_indices(d + 1)] += l2 + 1e-11 * (squares + H.diagonal()) + 1e-100
        step = minimise(H, g, x, l1, lower, upper) - x
        dz = X @ step[:d] + step[d]
        descent = -g @ step - l1 @ (np.abs(x + step) - np.abs(x))
        rounding = 0.0
        if kinked:
            rounding = cost @ (loss.value(y, z) + loss.conjugate(y, slope) - slope * z)
        gap = (descent + rounding) / max(history[-1], 1e-300)
        if gap <= tol:
            break
        now, t = cost @ smooth.value(y, z + shift) + penalty(x), 1.0
        while t > 1e-14 and (
            cost @ smooth.value(y, z + shift + t * dz) + penalty(x + t * step)
            > now - 1e-4 * t * descent
        ):
            t /= 2
        x, z = x + t * step, z + t * dz
        if kinked and isinstance(smooth, Piecewise) and descent < 0.1 * rounding:
            slope = smooth.derivatives(y, z + shift)[0]
            smooth = replace(smooth, softness=smooth.softness / 3)
            shift = smooth.softness * slope
    dual = None
    if not l1.any() and not signs.any():
        dual = -(u + h * dz)
        x = x + step if gap <= tol else x
    w = np.clip(x + prior, lower + prior, upper + prior)
    return Solution(w[:d], float(w[d]), history, Certificate("Newton decrement", gap, tol), dual)
