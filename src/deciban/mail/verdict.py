"""What the filter concludes about one message, and why."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Hit(NamedTuple):
    """One piece of evidence. Positive points speak for spam."""

    name: str
    points: float
    description: str


@dataclass(slots=True)
class Verdict:
    """The points of `hits` add up to `score`; `words` are those that weighed most."""

    score: float
    threshold: float
    probability: float
    hits: list[Hit]
    words: list[tuple[str, float]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # from the message, for a site's templates

    @property
    def spam(self) -> bool:
        return bool(self.score >= self.threshold)

    def to_json(self) -> dict[str, Any]:
        """Plain, unrounded values. `words` appears only where there are some."""
        fields: dict[str, Any] = {
            "spam": self.spam,
            "score": float(self.score),
            "threshold": float(self.threshold),
            "probability": float(self.probability),
            "hits": [
                {"name": name, "points": float(points), "description": description}
                for name, points, description in self.hits
            ],
        }
        if self.words:
            fields["words"] = [{"word": word, "weight": float(w)} for word, w in self.words]
        return fields
