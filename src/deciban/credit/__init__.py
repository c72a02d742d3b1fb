"""Credit scorecards. See docs/credit/README.md."""

from typing import TYPE_CHECKING

from deciban.lazy import lazy_names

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
__getattr__ = lazy_names(__name__, _HOMES)
