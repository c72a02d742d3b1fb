"""The spam filter. See docs/mail/README.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .filter import Filter
    from .sources import read_index, read_sources
    from .verdict import Hit, Verdict

__all__ = ["Filter", "Hit", "Verdict", "read_index", "read_sources"]

# Loaded on first use, so that `deciban mail filter` can pass mail on even if the model cannot load.
_HOMES = {
    "Filter": "filter",
    "Hit": "verdict",
    "Verdict": "verdict",
    "read_index": "sources",
    "read_sources": "sources",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
