"""Two measures of error, and the threshold on one feature that makes the fewest mistakes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deciban.linear import inputs
from deciban.linear.errors import LinearError
from deciban.linear.losses import LOSSES


def _weights(y: np.ndarray, other: np.ndarray, sample_weight: Any) -> np.ndarray:
    if y.ndim != 1 or y.shape != other.shape:
        raise LinearError(f"Need two lists of one length, not shapes {y.shape} and {other.shape}.")
    weights = 1.0 if sample_weight is None else sample_weight
    weights = inputs.numbers(weights, "sample_weight", y.shape, signed=False)
    if not weights.any():
        raise LinearError("There are no rows with any weight.")
    return weights


def mean_squared_error(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    y, predicted = np.asarray(y), np.asarray(predicted)
    weights = _weights(y, predicted, sample_weight)
    y, predicted = inputs.numbers(y, "y", y.shape), inputs.numbers(predicted, "predicted", y.shape)
    return float(np.average(2 * LOSSES["squared"].value(y, predicted), weights=weights))


def zero_one_loss(y: Any, predicted: Any, sample_weight: Any = None) -> float:
    """The share of rows whose predicted class is wrong."""
    y, predicted = np.asarray(y), np.asarray(predicted)
    weights = _weights(y, predicted, sample_weight)
    return float(np.average(y != predicted, weights=weights))


@dataclass(frozen=True)
class Threshold:
    """Say yes above `value`, or if not `above`, up to it. `loss` is the share of mistakes."""

    value: float
    above: bool
    loss: float

    def predict(self, feature: Any) -> np.ndarray:
        feature = np.asarray(feature)
        return (inputs.numbers(feature, "feature", feature.shape) > self.value) == self.above


def best_threshold(feature: Any, y: Any, sample_weight: Any = None) -> Threshold:
    """Minimise the 0-1 loss exactly, by trying every gap between neighbouring values."""
    feature = np.asarray(feature)
    weights = _weights(np.asarray(y), feature, sample_weight)
    signs = inputs.targets(y, LOSSES["hinge"], len(feature))[weights > 0]
    feature = inputs.numbers(feature, "feature", feature.shape)[weights > 0]
    weights = weights[weights > 0]
    values, places = np.unique(feature, return_inverse=True)
    # Saying yes to everything gets the negatives wrong; each value passed then turns to no.
    turned = np.append(0, np.cumsum(np.bincount(places, signs * weights)))
    wrong_above = (weights[signs < 0].sum() + turned) / weights.sum()
    is_below, gap = divmod(int(np.argmin([wrong_above, 1 - wrong_above])), len(turned))
    middles = values[:-1] / 2 + values[1:] / 2
    cuts = np.concatenate(
        [[-np.inf], np.where(middles < values[1:], middles, values[:-1]), [np.inf]]
    )
    loss = 1 - wrong_above[gap] if is_below else wrong_above[gap]
    return Threshold(float(cuts[gap]), not is_below, max(float(loss), 0.0))
