"""Losses as functions of a target `y` and a score `z`. Binary targets are -1 or +1."""

from dataclasses import dataclass

import numpy as np


class Loss:
    binary = True

    def value(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def derivatives(self, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope and the curvature in `z`."""
        raise NotImplementedError

    def conjugate(self, y: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """The largest `slope * z - value(y, z)` over `z`. Only dual solvers need it."""
        raise NotImplementedError


class Logistic(Loss):
    """log(1 + exp(-y z))"""

    def value(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return np.log1p(np.exp(-np.abs(z))) - np.minimum(y * z, 0)

    def derivatives(self, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        odds = np.exp(np.minimum(y * z, 700))
        wrong = 1 / (1 + odds)
        return -y * wrong, odds * wrong * wrong

    def conjugate(self, y: np.ndarray, slope: np.ndarray) -> np.ndarray:
        wrong = np.clip(np.abs(slope), 1e-300, 1 - 1e-16)
        return wrong * np.log(wrong) + (1 - wrong) * np.log1p(-wrong)


@dataclass(frozen=True)
class Piecewise(Loss):
    """The largest `s (z - y) - softness s^2 / 2` over the slopes `s` in a range.

    Without softness it has a kink at `z = y` (hinge, absolute); with it, a parabola there.
    A binary loss is flat on the right side of its target.
    """

    softness: float
    steepest: float
    binary: bool = True

    def slope_range(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.binary:
            edge = -self.steepest * y
            return np.minimum(edge, 0), np.maximum(edge, 0)
        return np.broadcast_to(-self.steepest, y.shape), np.broadcast_to(self.steepest, y.shape)

    def value(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        excess = np.maximum(1 - y * z, 0) if self.binary else np.abs(z - y)
        if not self.softness:
            return self.steepest * excess
        slope = np.minimum(excess / self.softness, self.steepest)
        return slope * (excess - self.softness / 2 * slope)

    def derivatives(self, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.slope_range(y)
        if not self.softness:
            return np.where(z < y, low, np.where(z > y, high, 0)), np.zeros_like(z)
        free = (z - y) / self.softness
        slope = np.minimum(np.maximum(free, low), high)
        return slope, (slope == free) / self.softness

    def conjugate(self, y: np.ndarray, slope: np.ndarray) -> np.ndarray:
        return slope * (y + self.softness / 2 * slope)


LOSSES: dict[str, Loss] = {
    "logistic": Logistic(),
    "hinge": Piecewise(softness=0.0, steepest=1.0),
    "squared_hinge": Piecewise(softness=0.5, steepest=np.inf),
    "squared": Piecewise(softness=1.0, steepest=np.inf, binary=False),
    "absolute": Piecewise(softness=0.0, steepest=1.0, binary=False),
}
