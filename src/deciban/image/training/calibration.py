"""Temperature scaling (Guo et al., 2017): one factor that makes scores honest log-odds."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def log_losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -log_softmax(scores, axis=1)[np.arange(len(labels)), labels]


def sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    """The factor for `scores` with the least log loss. They must be of held-out photos."""
    if not len(labels):
        return 1.0
    # Laplace's rule: n photos without an error do not prove certainty.
    doubt = 1 / (len(labels) + 2)
    right = scores[np.arange(len(labels)), labels].mean()
    expected = (1 - doubt) * right + doubt * scores.mean()

    def loss(log_factor: float) -> float:
        scaled = np.exp(log_factor) * scores
        top = scaled.max(axis=1, keepdims=True)
        totals = top[:, 0] + np.log(np.exp(scaled - top).sum(axis=1))
        return float(totals.mean() - np.exp(log_factor) * expected)

    found = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 0.01})
    return float(np.exp(found.x))
