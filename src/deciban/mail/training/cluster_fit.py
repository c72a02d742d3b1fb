"""Fit on rows that lie in blocks on a cluster's workers. Only points and gradients travel."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from deciban.cluster import Cluster
from deciban.linear import Fit, block_hessian, block_loss, fit_objective

_MAX_BLOCK_ROWS = 200_000
# Far below the local fit's tolerance, so that the two differ by no more than that.
_TOLERANCE = 1e-8

_Block = tuple[Any, np.ndarray, np.ndarray]


def fit_on_cluster(
    cluster: Cluster, matrix: Any, labels: np.ndarray, sample_weight: np.ndarray, **options: Any
) -> Fit:
    """What `deciban.linear.fit` finds with these options, for a smooth loss and no intercept."""
    count = max(cluster.worker_count(), -(-len(labels) // _MAX_BLOCK_ROWS))
    ends = np.unique(np.linspace(0, len(labels), count + 1).astype(int))
    blocks = [
        cluster.start(tuple, (matrix[start:end], labels[start:end], sample_weight[start:end]))
        for start, end in pairwise(ends)
    ]

    def of_each(measure: Callable[..., Any], points: np.ndarray) -> list[Any]:
        loss = options["loss"]
        tasks = [cluster.start_on([block], _measured, measure, points, loss) for block in blocks]
        return list(map(cluster.result, tasks))

    def objective(points: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = zip(*of_each(block_loss, points), strict=True)
        return float(sum(values)), np.sum(gradients, axis=0)

    def hessian(points: np.ndarray) -> np.ndarray:
        return np.sum(of_each(block_hessian, points), axis=0)

    return fit_objective(objective, matrix.shape[1], hessian=hessian, tol=_TOLERANCE, **options)


def _measured(block: _Block, measure: Callable[..., Any], points: np.ndarray, loss: str) -> Any:
    matrix, labels, weights = block
    return measure(matrix, labels, points, loss=loss, sample_weight=weights, fit_intercept=False)
