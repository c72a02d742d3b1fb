"""Find the pairs of photos that look alike, without comparing every photo with every other."""

import math
from collections.abc import Iterator

import numpy as np

from deciban.image.resemblance import Likeness
from deciban.progress import with_progress

# Up to this many photos are all compared with each other.
COMPARED_IN_FULL = 10_000
_NEIGHBOURS, _CHUNK = 8, 512
# A photo joins several cells, so that a border between two of them does not part its copies.
_CELLS_A_PHOTO, _SAMPLE_A_CELL, _ROUNDS = 3, 20, 2


def alike_pairs(looks: Likeness, labels: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """Cosines and their two photos, most alike first. Across categories, only near-copies count."""
    cells = list(_cells(looks.signatures))
    shown = with_progress(cells, "Grouping", unit="batches", total=len(cells))
    found = np.vstack([pairs for cell in shown for pairs in _pairs_within(cell, looks, labels)])
    found = found[np.unique(found[:, 1] * len(labels) + found[:, 2], return_index=True)[1]]
    for cosine, one, other in found[np.lexsort(found.T[::-1])[::-1]]:
        yield cosine, int(one), int(other)


def _pairs_within(cell: np.ndarray, looks: Likeness, labels: np.ndarray) -> Iterator[np.ndarray]:
    signatures, labels = looks.signatures[cell], labels[cell]
    for start in range(0, len(cell), _CHUNK):
        pairs = []
        for one, row in enumerate(signatures[start : start + _CHUNK] @ signatures.T, start):
            near = np.flatnonzero(row >= looks.same_product)
            near = near[(labels[near] == labels[one]) | (row[near] >= looks.near_copy)]
            nearest = near[np.argsort(-row[near])[: _NEIGHBOURS + 1]]
            pairs += [(row[n], cell[one], cell[n]) for n in nearest if n != one]
        yield np.array(pairs, float).reshape(-1, 3)


def _cells(signatures: np.ndarray) -> Iterator[np.ndarray]:
    """Overlapping sets of similar photos, none larger than COMPARED_IN_FULL."""
    if len(signatures) <= COMPARED_IN_FULL:
        yield np.arange(len(signatures))
        return
    centres = _centres(signatures, 2 * math.isqrt(len(signatures)))
    nearest = _nearest(signatures, centres, _CELLS_A_PHOTO).ravel()
    photos = np.argsort(nearest, kind="stable") // _CELLS_A_PHOTO
    ends = np.cumsum(np.bincount(nearest, minlength=len(centres)))
    for centre, cell in zip(centres, np.split(photos, ends[:-1]), strict=True):
        if len(cell) > COMPARED_IN_FULL:
            # Copies lie equally far from the centre, so in this order few are cut apart.
            cell = cell[np.argsort((signatures @ centre)[cell])]
        if len(cell):
            yield from np.array_split(cell, math.ceil(len(cell) / COMPARED_IN_FULL))


def _centres(signatures: np.ndarray, count: int) -> np.ndarray:
    """A rough k-means by cosine, on a sample."""
    chosen = np.random.default_rng(0).permutation(len(signatures))[: count * _SAMPLE_A_CELL]
    sample = signatures[chosen]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        nearest = _nearest(sample, centres, 1)[:, 0]
        for number, centre in enumerate(centres):
            centre += sample[nearest == number].sum(axis=0)
            centre /= max(float(np.linalg.norm(centre)), 1e-6)
    return centres


def _nearest(signatures: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    parts = np.array_split(signatures, math.ceil(len(signatures) / _CHUNK))
    return np.vstack([np.argpartition(p @ centres.T, -count)[:, -count:].copy() for p in parts])
