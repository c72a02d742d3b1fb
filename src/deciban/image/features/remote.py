"""Measure photos on a cluster. Photos and weights are read here, so workers need neither."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from deciban.cluster import Cluster
from deciban.image.photos import Photo, PhotoError, read_contents
from deciban.parallel import batches, map_batches

Row = np.ndarray | PhotoError
Measurer = Callable[[Sequence[Photo]], list[Row]]

_BATCH_PHOTOS = 8
_BATCH_BYTES = 2 << 20


def measure_on_cluster(
    build: Callable[[], Measurer], photos: Iterable[Photo], cluster: Cluster
) -> Iterator[Row]:
    """`build` runs once on each worker: a network that is ready to run cannot be sent."""
    inputs = batches(map(_contents, photos), _BATCH_PHOTOS, _size, _BATCH_BYTES)
    return map_batches(_Work(build), inputs, cluster)


class _Work:
    def __init__(self, build: Callable[[], Measurer]) -> None:
        self._build = build

    @cached_property
    def _measure(self) -> Measurer:
        return self._build()

    def __call__(self, batch: list[bytes | PhotoError]) -> list[Row]:
        with threadpool_limits(1):
            rows = iter(self._measure([photo for photo in batch if isinstance(photo, bytes)]))
        return [next(rows) if isinstance(photo, bytes) else photo for photo in batch]


def _contents(photo: Photo) -> bytes | PhotoError:
    try:
        return read_contents(photo)
    except PhotoError as error:
        return error


def _size(photo: bytes | PhotoError) -> int:
    return len(photo) if isinstance(photo, bytes) else 0
