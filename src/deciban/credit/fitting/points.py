"""From a fitted term to whole points and the figures printed beside them."""

from typing import Any

import numpy as np
from msgspec import structs

from deciban.credit.card import Bin, Characteristic
from deciban.scoring.metrics import Z_95

from .binning import Binning, special_numbers
from .model import Term, class_sums, evidence


def to_points(
    term: Term, factor: float, is_bad: np.ndarray, weights: np.ndarray
) -> tuple[Characteristic, np.ndarray]:
    """The characteristic, and each row's points. An average applicant gets about 0."""
    binning = term.binning
    mass = binning.sums(weights)
    centring = np.eye(binning.size) - mass / mass.sum()
    exact = -factor * centring @ term.effects
    reach = Z_95 * factor * np.sqrt(np.abs(np.diag(centring @ term.covariance @ centring.T)))
    points, low, high = np.rint(exact).astype(int), exact - reach, exact + reach
    if binning.rules.cuts is None and binning.regular > 1:
        # Neighbours that round to the same points are one bin to whoever reads the card.
        places = np.append(0, np.cumsum(np.diff(points[: binning.regular]) != 0))
        starts = np.flatnonzero(np.diff(binning.whole_map(places), prepend=-1))
        low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
        binning, points = binning.merged(places), points[starts]

    counts, sums = class_sums(binning, is_bad, None), class_sums(binning, is_bad, weights)
    woe, information_value = evidence(*sums)
    mass = sums.sum(axis=0)
    bins = [
        Bin(
            points=int(points[i]),
            interval=(_rounded(low[i], 1), _rounded(high[i], 1)),
            rows=int(counts[:, i].sum()),
            bad_rows=int(counts[1, i]),
            share=_rounded(mass[i] / mass.sum(), 8),
            bad_rate=_rounded(sums[1, i] / mass[i], 6) if mass[i] else None,
            woe=_rounded(woe[i], 4),
            **contents,
        )
        for i, contents in enumerate(_contents(binning))
    ]
    column = binning.column
    values = column.values[binning.rows < binning.regular] if binning.is_ordered else np.empty(0)
    characteristic = Characteristic(
        column.name,
        "number" if binning.is_ordered else "category",
        column.name,
        _with_a_home_for_everything(binning, bins),
        _rounded(information_value, 4),
        (float(values.min()), float(values.max())) if len(values) else None,
        column.is_percent,
        term.coefficient and (_rounded(term.coefficient[0], 6), _rounded(term.coefficient[1], 6)),
    )
    return characteristic, points.take(binning.rows)


def _contents(binning: Binning) -> list[dict[str, Any]]:
    contents: list[dict[str, Any]]
    if binning.is_ordered:
        edges = zip([None, *binning.cuts], [*binning.cuts, None], strict=True)
        contents = [{"kind": "range", "low": low, "high": high} for low, high in edges]
    else:
        contents = [
            {"kind": "categories", "categories": tuple(group), "takes_unseen": i == binning.rare}
            for i, group in enumerate(binning.groups)
        ]
    listing = "codes" if binning.is_ordered else "categories"
    contents += [{"kind": "special", listing: (code,)} for code in binning.specials]
    return contents + [{"kind": "missing"}] * binning.has_missing


def _with_a_home_for_everything(binning: Binning, bins: list[Bin]) -> tuple[Bin, ...]:
    """What development never saw gets the column's average, which is 0 points."""
    missing = bins.pop() if binning.has_missing else Bin("missing", 0)
    if binning.is_ordered:
        unseen = [code for code in special_numbers(binning.rules) if code not in binning.specials]
        missing = structs.replace(missing, codes=tuple(unseen))
    elif binning.rare is None:
        bins.append(Bin("other", 0, takes_unseen=True))
    return (*bins, missing)


def _rounded(value: float, digits: int) -> float:
    return round(float(value), digits) + 0.0
