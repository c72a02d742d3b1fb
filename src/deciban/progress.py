"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 1.0
# A log file gets a line now and then; a terminal gets a live bar.
LOG_INTERVAL_SECONDS = 10.0


def with_progress(
    items: Iterable[T], what: str, *, unit: str, total: int | None = None
) -> Iterator[T]:
    """Yield `items`. Work that ends within a second prints nothing and imports no bar."""
    remaining = iter(items)
    show_at = time.monotonic() + QUIET_SECONDS
    for done, item in enumerate(remaining, start=1):
        yield item
        if time.monotonic() > show_at:
            from tqdm import tqdm

            interval = 0.1 if sys.stderr.isatty() else LOG_INTERVAL_SECONDS
            yield from tqdm(
                remaining, what, total, initial=done, unit=f" {unit}", mininterval=interval
            )
            return
