"""Teaching and measuring a filter that speaks for one user."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from deciban.errors import DecibanError
from deciban.mail.evidence import Evidence
from deciban.mail.evidence.identity import message_key
from deciban.mail.message import Message
from deciban.mail.model import Model
from deciban.mail.training.spool import Labelled
from deciban.mail.verdict import Verdict
from deciban.progress import with_progress

from .person import Person
from .sketch import Marked, sender_of, sketch_of

if TYPE_CHECKING:
    from deciban.mail.batching import Raw
    from deciban.mail.evaluation import Evaluation
    from deciban.mail.filter import Filter

Pairs = Iterable[tuple["Raw", bool]]


def marked(message: Message, evidence: Evidence, spam: bool) -> Marked:
    return Marked(message_key(message), bool(spam), sketch_of(sender_of(message), evidence))


def teach(spam_filter: "Filter", person: Person, labelled: Pairs) -> tuple[int, int]:
    """Returns how many messages were news, and how many were examined."""
    reading = with_progress(labelled, "Reading mail", unit="messages")
    messages = [marked(*spam_filter.examine(raw), spam) for raw, spam in reading]
    return person.correct(messages) if messages else 0, len(messages)


def evaluate(
    spam_filter: "Filter",
    person: Person,
    labelled: Pairs,
    online: bool,
    watch: Callable[[Labelled, Verdict, Model], None] | None,
) -> "Evaluation":
    """With `online`, a copy of the user's layer learns each message after it is scored."""
    from deciban.mail.evaluation import Evaluation

    layer, model = person.layer, spam_filter.site.model
    labels, scores, probabilities = [], [], []
    for raw, spam in with_progress(labelled, "Reading mail", unit="messages"):
        message, evidence = spam_filter.examine(raw)
        verdict = model.verdict(evidence)
        layer.adjust(verdict, model, message, evidence)
        labels.append(spam)
        scores.append(verdict.score)
        probabilities.append(verdict.probability)
        if watch:
            key = message_key(message)
            watch(Labelled(key, spam, evidence.time, evidence.pack()), verdict, model)
        if online:
            layer, _ = layer.with_marked([marked(message, evidence, spam)], 0)
    if not labels:
        raise DecibanError("There is no mail to evaluate in the sources given.")
    return Evaluation(labels, scores, layer.threshold(model), probabilities)
