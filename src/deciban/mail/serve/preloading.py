"""Loading ahead of time what would otherwise be loaded on first use."""

import encodings
import gc
import pkgutil
import tempfile
from contextlib import suppress
from importlib import import_module

import deciban.mail
from deciban.mail.filter import Filter

from .service import Filters

_SAMPLE = (
    b"From: a@example.org\nDate: 1 Jan 2026 00:00 +0000\nSubject: =?utf-8?q?a?= \xe9\n"
    b'Content-Type: text/html\n\n<a href="https://a.example.org/">&eacute;</a>\n'
)
_PARTS_THAT_SCORE = ("message", "evidence", "model", "rules", "store")


def ready_to_fork(filters: Filters) -> Filters:
    """So that workers share all that scoring needs."""
    filters.site_filter.compile_rules()
    filters.site_filter.filter(_SAMPLE)
    # The collector writes to each object that it visits, which would unshare the pages.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    return filters


def load_code() -> None:
    """Before root is dropped, since pyenv, uv and pipx put Python where only root can read it."""
    names = [found.name for found in pkgutil.iter_modules(encodings.__path__, "encodings.")]
    for part in _PARTS_THAT_SCORE:
        folder = f"{deciban.mail.__path__[0]}/{part}"
        names += [found.name for found in pkgutil.walk_packages([folder], f"deciban.mail.{part}.")]
    for name in (*names, "tomllib", "tqdm", "multiprocessing.synchronize"):
        with suppress(ImportError):  # of another platform, or of an extra that is not installed
            import_module(name)
    with tempfile.TemporaryDirectory() as state:
        rehearsal = Filter(state)
        rehearsal.learn(_SAMPLE, True)
        Filter(state).filter(_SAMPLE)
