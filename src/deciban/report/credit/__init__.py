"""Documents for a scorecard's validator: its development, and a later validation."""

from .pages import development_page, validation_page

__all__ = ["development_page", "validation_page"]
