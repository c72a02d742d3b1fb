"""Where in a photo to look."""

import numpy as np


def central_weights(side: int, spread: float = 0.16) -> np.ndarray:
    """A bell over a square grid, flattened. The middle shows the product, the edges its shelf."""
    bell = np.exp(-0.5 * (((np.arange(side) + 0.5) / side - 0.5) / spread) ** 2)
    weights = np.outer(bell, bell).ravel()
    return (weights / weights.sum()).astype(np.float32)
