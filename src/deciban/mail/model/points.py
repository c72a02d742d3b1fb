"""What each piece of evidence is worth. A point is about one unit of natural log-odds."""

from dataclasses import dataclass, field

from deciban.mail.evidence import TESTS

THRESHOLD = 5.0

# Evidence that comes as a number and not as yes or no: name -> (stated factor, what it reads).
SIGNALS = {
    "TEXT": (0.8, "Wording resembles {} in the shipped model"),
    "SITE_TEXT": (0.9, "Wording resembles this site's {}"),
    "SITE_HEADERS": (0.6, "Sender and route resemble this site's {}"),
    "SITE_MARKUP": (0.2, "Links and layout resemble this site's {}"),
    "WORD_ODDS": (0.3, "The odds of its words and phrases point to {}"),
}


@dataclass(frozen=True)
class Points:
    """The defaults are the stated values, from which all learning starts."""

    base: float = 2.0
    signals: dict[str, float] = field(
        default_factory=lambda: {name: factor for name, (factor, _) in SIGNALS.items()}
    )
    tests: dict[str, float] = field(
        default_factory=lambda: {
            name: test.points for name, test in TESTS.items() if not test.fixed
        }
    )
    # The log-odds of spam are slope * score + intercept.
    slope: float = 1.0
    intercept: float = -2.0
    from_scratch: bool = True  # whether the shipped model's wording is left out
