"""Pages for the spam filter: an evaluation, a training run, and one message's verdict."""

from .gathering import Gatherer
from .pages import evaluation_page, training_page
from .verdict import verdict_page

__all__ = ["Gatherer", "evaluation_page", "training_page", "verdict_page"]
