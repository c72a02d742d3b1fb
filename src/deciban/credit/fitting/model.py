"""What either method finds, before it is turned into points."""

from dataclasses import dataclass

import numpy as np

from deciban.errors import DecibanError

from .binning import Binning


@dataclass(frozen=True, eq=False)
class Term:
    binning: Binning
    # What each bin adds to the linear predictor of default.
    effects: np.ndarray
    covariance: np.ndarray
    coefficient: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Model:
    terms: list[Term]
    intercept: float
    # The objective at each iteration of the last fit.
    history: np.ndarray
    # Why each unused column is so.
    unused: dict[str, str]


class NothingPredictsError(DecibanError):
    def __init__(self) -> None:
        super().__init__(
            "No usable column tells good rows from bad ones, so there is no card. Check the "
            "target, or bring more rows or other columns."
        )


def evidence(good: np.ndarray, bad: np.ndarray) -> tuple[np.ndarray, float]:
    """Each bin's weight of evidence, which is high for good bins, and the information value.

    A bin that lacks goods or bads gets one more row, split as the whole sample is.
    """
    bad_share = bad.sum() / (good.sum() + bad.sum())
    lacks = (good <= 0) | (bad <= 0)
    good_shares = (good + lacks * (1 - bad_share)) / good.sum()
    bad_shares = (bad + lacks * bad_share) / bad.sum()
    woe = np.log(good_shares / bad_shares)
    return woe, float((good_shares - bad_shares) @ woe)


def class_sums(binning: Binning, is_bad: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of goods, and of bads, in each bin."""
    return np.bincount(2 * binning.rows + is_bad, weights, 2 * binning.size).reshape(-1, 2).T
