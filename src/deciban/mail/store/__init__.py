"""Where a site's learning is kept: the database, and the rows in it."""

from .database import Database
from .engine import StateAway
from .ledger import CORRECTIONS, Head, Ledger, ModelRow

__all__ = ["CORRECTIONS", "Database", "Head", "Ledger", "ModelRow", "StateAway"]
