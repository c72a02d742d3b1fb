"""The feature explorer: what one, two and all features say about two classes.

`mail.read_mail` and `table.read_table` give the `Dataset` that `explorer_page` draws.
"""

from .dataset import Dataset, Feature
from .page import explorer_page

__all__ = ["Dataset", "Feature", "explorer_page"]
