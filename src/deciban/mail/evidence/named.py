"""What a named test is."""

from typing import NamedTuple


class Test(NamedTuple):
    """Learning starts from `points` and never changes their sign.

    A test stated at 0 describes something that differs from site to site. The shipped model
    leaves it at 0, and a site's own mail may move it either way.
    """

    points: float
    description: str
    fixed: bool = False  # whether it overrules everything learned
    spread: float = 0.5  # how far a site's points are expected to lie from the starting ones
