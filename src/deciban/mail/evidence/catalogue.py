"""Every named test, in one table."""

from . import authentication, deception, links, lures, senders, structure
from .facts import Facts
from .named import Test

_FAMILIES = (structure, deception, senders, links, lures, authentication)

TESTS: dict[str, Test] = {name: test for family in _FAMILIES for name, test in family.TESTS.items()}


def run_tests(facts: Facts) -> list[str]:
    """The names of the tests that fire, sorted."""
    fired: list[str] = []
    for family in _FAMILIES:
        fired += family.run(facts)
    fired.sort()
    return fired
