"""Everything that can be said about how to fit a card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from deciban.errors import DecibanError

from .scale import Link, Scale

Trend = Literal["auto", "increasing", "decreasing"]
EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Options:
    # Values of the target. With `good`, rows that are neither good nor bad are left out.
    good: Sequence[object] = ()
    drop: Sequence[str] = ()
    # Columns to fit even if they look like identifiers or leaks.
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    # Codes for all columns, or by column, where "*" means all.
    special: Sequence[object] | Mapping[str, Sequence[object]] = ()
    # How risk must move as the column rises. "*" means every numeric column.
    monotone: Mapping[str, Trend] = field(default_factory=dict)
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    max_bins: int = 8
    method: Literal["joint", "classic"] = "joint"
    link: Link = "logit"
    weight: str | None = None
    # Whether a weight is a number of applicants, not a sampling weight.
    weights_are_counts: bool = False
    population_bad_rate: float | None = None
    base_score: float = 600
    base_odds: float = 50
    pdo: float = 20
    # The share of rows that the card never sees: the latest, if there is a date column.
    holdout: float | None = None
    date_column: str | None = None
    date_format: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("good", "drop", "keep", "categorical", "numeric", "special"):
            if isinstance(getattr(self, name), str | int | float):
                object.__setattr__(self, name, [getattr(self, name)])
        if self.method not in ("joint", "classic"):
            raise DecibanError(f"The method is joint or classic, not {self.method!r}.")
        if not 2 <= self.max_bins <= 20:
            raise DecibanError("The most bins a column lies between 2 and 20.")
        if self.holdout is not None and not 0 <= self.holdout < 1:
            raise DecibanError("The share held out lies between 0 and 1, as in 0.3 or 30%.")
        if self.population_bad_rate is not None and not 0 < self.population_bad_rate < 1:
            raise DecibanError("The population's bad rate lies between 0 and 1, as in 0.02 or 2%.")
        if self.seed < 0:
            raise DecibanError("The seed is a whole number from 0 up.")
        for trend in self.monotone.values():
            if trend not in ("auto", "increasing", "decreasing"):
                raise DecibanError(f"A trend is auto, increasing or decreasing, not {trend!r}.")
        _ = self.scale

    @property
    def scale(self) -> Scale:
        return Scale(self.base_score, self.base_odds, self.pdo, self.link)

    @property
    def special_by_column(self) -> Mapping[str, Sequence[object]]:
        return self.special if isinstance(self.special, Mapping) else {EVERY_COLUMN: self.special}
