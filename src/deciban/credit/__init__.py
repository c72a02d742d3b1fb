"""Credit scorecards. See docs/credit/README.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .options import Options
    from .scale import Scale
    from .scorecard import Scorecard
    from .tables import open_table, read_columns

__all__ = ["Options", "Scale", "Scorecard", "open_table", "read_columns"]

# Loaded on first use, so that showing or exporting a card imports no table library.
_HOMES = {
    "Options": "options",
    "Scale": "scale",
    "Scorecard": "scorecard",
    "open_table": "tables",
    "read_columns": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
