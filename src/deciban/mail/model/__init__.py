"""From evidence to a verdict: the shipped model, what a site taught, and the points for both."""

from .learned import Learned, Lesson
from .points import THRESHOLD, Points
from .scorer import Model

__all__ = ["THRESHOLD", "Learned", "Lesson", "Model", "Points"]
