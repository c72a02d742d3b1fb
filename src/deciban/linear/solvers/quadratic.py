"""The step of proximal Newton: a quadratic with L1 kinks and bounds, given its whole Hessian.

    minimise  g.(x - x0) + (x - x0)' H (x - x0) / 2 + l1.|x|   for  lower <= x <= upper

Coordinate descent (Friedman, Hastie and Tibshirani 2010) finds which coordinates are free, and a
linear solve on those finishes the job, so that correlated columns cost nothing extra.
"""

import numpy as np

from deciban.linear.jit import kernel


def minimise(
    H: np.ndarray,
    g: np.ndarray,
    x0: np.ndarray,
    l1: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    x, g = x0.copy(), g.copy()
    gained, solved = 0.0, False
    for _ in range(50):
        gain = _descend(H, g, x, l1, lower, upper, 10 + len(x) // 10)
        gained += gain
        if solved and gain <= 1e-6 * gained:
            break
        free = np.flatnonzero((x > lower) & (x < upper) & ((x != 0) | (l1 == 0)))
        at, kinked = x[free], l1[free] > 0
        pull = g[free] + l1[free] * np.sign(at)
        block = H[np.ix_(free, free)]
        low = np.where(kinked & (at > 0), np.maximum(lower[free], 0), lower[free])
        high = np.where(kinked & (at < 0), np.minimum(upper[free], 0), upper[free])
        step = -np.linalg.solve(block, pull)
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(step == 0, 1, (np.where(step > 0, high, low) - at) / step)
        nearest = room.min(initial=1.0)
        solved = nearest >= 1
        trials = [
            np.clip(at + t * step, low, high) for t in (1, nearest**0.5, nearest * (1 + 1e-9))
        ]
        gains = [-(t - at) @ (pull + block @ (t - at) / 2) for t in trials]
        best = int(np.argmax(gains))
        if gains[best] > 0:
            x[free] = trials[best]
            g += (trials[best] - at) @ H[free]
            gained += gains[best]
    return x


@kernel
def _descend(
    H: np.ndarray,
    g: np.ndarray,
    x: np.ndarray,
    l1: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    sweeps: int,
) -> float:
    total = 0.0
    for _ in range(sweeps):
        gain = 0.0
        for j in range(len(x)):
            free, shrink = x[j] - g[j] / H[j, j], l1[j] / H[j, j]
            new = free - shrink if free > shrink else free + shrink if free < -shrink else 0.0
            new = lower[j] if new < lower[j] else upper[j] if new > upper[j] else new
            step = new - x[j]
            if step != 0:
                gain += H[j, j] * step * step / 2
                x[j] = new
                for k in range(len(x)):
                    g[k] += step * H[j, k]
        total += gain
        if gain <= 1e-5 * total:
            break
    return total
