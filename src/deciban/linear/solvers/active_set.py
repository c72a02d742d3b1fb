"""The primal active-set method, for a quadratic in a box. Nocedal and Wright (2006), section 16.5.

It walks towards the minimum, holds each parameter that reaches a wall, and goes on with the rest.
Holding one updates the Cholesky factor, which is far cheaper than a new one.
"""

import math

import numpy as np

from deciban.linear.jit import kernel


@kernel
def walk(root: np.ndarray, pull: np.ndarray, x: np.ndarray, walls: np.ndarray) -> None:
    """Move `x` in place. `root.T @ root` is the Hessian, `walls` the low and the high ends."""
    size = len(x)
    step = np.zeros(size)
    for _ in range(size):
        for j in range(size):
            step[j] = -pull[j]
        for j in range(size):
            step[j] /= root[j, j]
            known, row, rest = step[j], root[j, j + 1 :], step[j + 1 :]
            for k in range(len(row)):
                rest[k] -= known * row[k]
        length, stopper = 1.0, -1
        for j in range(size - 1, -1, -1):
            total, row, rest = step[j], root[j, j + 1 :], step[j + 1 :]
            for k in range(len(row)):
                total -= row[k] * rest[k]
            step[j] = total / root[j, j]
            if step[j] != 0:
                room = (walls[1 if step[j] > 0 else 0, j] - x[j]) / step[j]
                if room < length:
                    length, stopper = room, j
        for j in range(size):
            x[j] += length * step[j]
            pull[j] *= 1 - length
        if stopper < 0:
            return
        x[stopper], pull[stopper] = walls[1 if step[stopper] > 0 else 0, stopper], 0.0
        # Rotate the held parameter's row into the rows below it.
        for j in range(stopper + 1, size):
            if root[stopper, j] != 0:
                radius = math.hypot(root[j, j], root[stopper, j])
                cosine, sine = root[j, j] / radius, root[stopper, j] / radius
                row, held = root[j, j:], root[stopper, j:]
                for k in range(len(row)):
                    row[k], held[k] = (
                        cosine * row[k] + sine * held[k],
                        cosine * held[k] - sine * row[k],
                    )
        for j in range(size):
            root[j, stopper] = root[stopper, j] = 0.0
        root[stopper, stopper] = 1.0
