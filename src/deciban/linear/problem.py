"""One minimisation, in the form that every solver takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deciban.linear.losses import Loss
from deciban.linear.result import Certificate


@dataclass(frozen=True)
class Problem:
    """sum(cost * loss(y, offset + X w + b)) + l1 |w - prior| + l2 (w - prior)^2 / 2"""

    X: Any
    y: np.ndarray
    cost: np.ndarray
    offset: np.ndarray
    loss: Loss
    l1: Any
    l2: Any
    prior: Any
    signs: Any
    fit_intercept: bool


@dataclass
class Solution:
    weights: np.ndarray
    intercept: float
    history: list[float]
    certificate: Certificate
    dual: np.ndarray | None = None
