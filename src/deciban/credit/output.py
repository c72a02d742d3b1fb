"""Where results are written: whole or not at all, and never over an input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deciban.errors import DecibanError
from deciban.files import replacing

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike, *inputs: object) -> None:
    target = Path(path)
    if not target.parent.is_dir():
        raise DecibanError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not target.exists():
        return
    if not target.is_file():
        raise DecibanError(f"Cannot write {target}: it is not an ordinary file.")
    for given in inputs:
        if isinstance(given, str | os.PathLike) and Path(given).exists() and target.samefile(given):
            raise DecibanError(f"{target} is also an input. Choose another name for the output.")


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    check_destination(path)
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        cause = error.strerror or str(error)
        raise DecibanError(f"Could not write {path}, so it is as it was: {cause}.") from None
