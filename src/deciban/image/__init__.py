"""Sort product photos into categories. See docs/image/README.md."""

from .classifier import ImageClassifier
from .prediction import Prediction
from .sorting import copy_sorted

__all__ = ["ImageClassifier", "Prediction", "copy_sorted"]
