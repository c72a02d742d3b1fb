"""Each user's small layer on top of the site's model. See docs/mail/users.md."""

from .crowd import Crowd
from .layer import Layer
from .person import Person, canonical_name
from .preferences import Preferences
from .sketch import Marked, sketch_of

__all__ = ["Crowd", "Layer", "Marked", "Person", "Preferences", "canonical_name", "sketch_of"]
