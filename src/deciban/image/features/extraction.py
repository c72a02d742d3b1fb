"""Photos to rows of numbers. A photo's row depends on nothing but its own contents."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

from deciban.cluster import Cluster
from deciban.image.photos import Photo, PhotoError, read_pixels
from deciban.parallel import Jobs, batches, map_batches

from . import designed
from .catalogue import sources_of
from .remote import Measurer, measure_on_cluster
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
    jobs: Jobs,
    tuned: Mapping[str, np.ndarray] | None = None,
) -> Iterator[Row]:
    """`extract` on all cores, in order. `tuned` replaces MobileNet's published weights."""
    if isinstance(jobs, Cluster):
        loaded = {
            source: tuned if tuned and source == "mobilenet" else _weights(source, weights)
            for source in sources_of(features)
        }
        yield from measure_on_cluster(partial(_measurer, loaded), photos, jobs)
        return
    # Built before the workers fork, so that they share one copy and one download.
    work = partial(measure_all, measures_for(features, weights, tuned))
    with threadpool_limits(1):
        yield from map_batches(work, batches(photos, _BATCH), jobs)


def measures_for(
    features: str, weights: str | None, tuned: Mapping[str, np.ndarray] | None = None
) -> list[Measure]:
    return [
        _mobilenet(tuned) if tuned and source == "mobilenet" else _published(source, weights)
        for source in sources_of(features)
    ]


@cache
def _published(source: str, folder: str | None) -> Measure:
    return _measure(source, _weights(source, folder))


def _weights(source: str, folder: str | None) -> Mapping[str, np.ndarray]:
    published = {"dinov2": DINOV2, "mobilenet": MOBILENET}.get(source)
    return load_weights(published, folder) if published else {}


def _measurer(weights: Mapping[str, Mapping[str, np.ndarray]]) -> Measurer:
    return partial(measure_all, [_measure(*pair) for pair in weights.items()])


def _measure(source: str, weights: Mapping[str, np.ndarray]) -> Measure:
    if source == "dinov2":
        from .dinov2 import Dinov2

        return Dinov2(weights)
    return _mobilenet(weights) if source == "mobilenet" else designed.measure


def _mobilenet(weights: Mapping[str, np.ndarray]) -> Measure:
    from .mobilenet import MobileNet

    return MobileNet(weights)
