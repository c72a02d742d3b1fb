"""Turn scores into probabilities."""

import numpy as np

from deciban.linear import fit


def fit_log_odds(
    scores: np.ndarray,
    labels: np.ndarray,
    slope: float,
    intercept: float,
    weights: np.ndarray | None = None,
) -> tuple[float, float]:
    """Slope and intercept of the log-odds in `scores`, moved from the given ones by the data.

    `scores` must come from a model that was not trained on these rows. The pull towards the given
    values keeps rows that happen to separate from yielding certainty.
    """
    found = fit(
        np.column_stack([scores, np.ones(len(scores))]),
        labels,
        sample_weight=weights,
        fit_intercept=False,
        prior=[slope, intercept],
        signs=[1, 0],
        penalty_factor=[8.0, 0.1],
    )
    return float(found.weights[0]), float(found.weights[1])
