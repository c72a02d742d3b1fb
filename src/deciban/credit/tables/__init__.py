"""Tables as analysts save them: `open_table` finds the cells, `read_columns` their meaning."""

from .columns import Column, read_column, read_columns
from .opening import open_table
from .table import Reading, Table

__all__ = ["Column", "Reading", "Table", "open_table", "read_column", "read_columns"]
