"""Online logistic regression on sets of features, where every step can be taken back.

Follow the regularised leader with a rate for each feature: after each row the weights minimise

    sum(gradient_i . w) + sum(sqrt(SMOOTHING + sum(gradient_ij^2)) * w_j^2) / (2 * RATE)

which is the logistic loss, linearised where each row was met, plus an L2 penalty that stiffens as
a feature is seen. McMahan, "Follow-the-Regularized-Leader and Mirror Descent", AISTATS 2011.

The weights depend only on two sums. Keeping those as integers makes them independent of the
order of addition, so a step is undone exactly and copies that add the same steps agree.
"""

import math

import numpy as np

RATE = 0.6
SMOOTHING = 1e-5
# Range for a sum of gradients: 2,048. For a sum of their squares: 512.
_GRADIENT_UNIT = 2.0**-20
_SQUARE_UNIT = 2.0**-22


class ReversibleLogistic:
    """A row is an array of distinct feature numbers, which share one value."""

    def __init__(self, sums: np.ndarray) -> None:
        """`sums` is int32, (features, 2), and all zero at the start. It is changed in place."""
        self.sums = sums
        # Both sums of a feature as one number, so that a step costs one memory access.
        self._pairs = sums.view("<i8").ravel()
        self.weights = np.zeros(len(sums), np.float32)
        seen = np.flatnonzero(self._pairs)
        self.weights[seen] = _weights(sums.take(seen, axis=0))

    @staticmethod
    def step(margin: float, positive: bool, value: float) -> float:
        """Minus the loss's gradient in each feature of a row that has this `margin`."""
        return (positive - 0.5 - 0.5 * math.tanh(margin / 2)) * value

    def add(self, features: np.ndarray, step: float, times: int = 1) -> None:
        """Take a step, or with `times=-1` take it back."""
        gradient = round(step / _GRADIENT_UNIT)
        if gradient:
            square = round(step * step / _SQUARE_UNIT)
            pairs = self._pairs.take(features)
            # The square sits in the low half: it is never negative, so it never borrows.
            pairs += times * ((gradient << 32) + square)
            self._pairs[features] = pairs
            self.weights[features] = _weights(pairs.view("<i4").reshape(-1, 2))


def _weights(sums: np.ndarray) -> np.ndarray:
    squares, gradients = sums[:, 0].astype(np.float32), sums[:, 1].astype(np.float32)
    squares += SMOOTHING / _SQUARE_UNIT
    gradients *= RATE * _GRADIENT_UNIT / math.sqrt(_SQUARE_UNIT)
    return gradients / np.sqrt(squares)
