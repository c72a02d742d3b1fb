"""Photos to rows of numbers. A photo's row depends on nothing but its own contents."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

from deciban.image.photos import Photo, PhotoError, read_pixels
from deciban.parallel import batches, map_batches

from . import designed
from .catalogue import sources_of
from .weights import DINOV2, MOBILENET, load_weights

Measure = Callable[[np.ndarray], np.ndarray]
Row = np.ndarray | PhotoError

_BATCH = 4


def extract(features: str, photos: Sequence[Photo], weights: str | None = None) -> list[Row]:
    """A row of 16-bit floats for each photo, or the reason why it has none.

    Pure and picklable, so it may run in any process. `weights` is a folder of published weights.
    """
    return measure_all(measures_for(features, weights), photos)


def measure_all(measures: Sequence[Measure], photos: Sequence[Photo]) -> list[Row]:
    rows: list[Row] = []
    for photo in photos:
        try:
            pixels = read_pixels(photo)
        except PhotoError as error:
            rows.append(error)
        else:
            rows.append(np.concatenate([each(pixels) for each in measures]).astype(np.float16))
    return rows


def extract_each(
    features: str,
    photos: Iterable[Photo],
    weights: str | None,
    jobs: int | None,
    tuned: Mapping[str, np.ndarray] | None = None,
) -> Iterator[Row]:
    """`extract` on all cores, in order. `tuned` replaces MobileNet's published weights."""
    # Built before the workers fork, so that they share one copy and one download.
    work = partial(measure_all, measures_for(features, weights, tuned))
    with threadpool_limits(1):
        yield from map_batches(work, batches(photos, _BATCH, lambda _: 0, 1), jobs)


def measures_for(
    features: str, weights: str | None, tuned: Mapping[str, np.ndarray] | None = None
) -> list[Measure]:
    return [
        _mobilenet(tuned) if tuned and source == "mobilenet" else _published(source, weights)
        for source in sources_of(features)
    ]


@cache
def _published(source: str, folder: str | None) -> Measure:
    if source == "dinov2":
        from .dinov2 import Dinov2

        return Dinov2(load_weights(DINOV2, folder))
    if source == "mobilenet":
        return _mobilenet(load_weights(MOBILENET, folder))
    return designed.measure


def _mobilenet(weights: Mapping[str, np.ndarray]) -> Measure:
    from .mobilenet import MobileNet

    return MobileNet(weights)
