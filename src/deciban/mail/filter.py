"""The one filter that every command and server calls."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from deciban.cluster import Cluster
from deciban.errors import DecibanError
from deciban.parallel import Jobs, batches, map_batches
from deciban.progress import with_progress

from .batching import Raw, bytes_of, in_batches, labelled_in_batches
from .delivery import Delivery
from .evidence import TESTS, Evidence, extract
from .evidence.authentication import with_trusted_results
from .evidence.identity import message_key
from .evidence.views import text_view
from .message import Message, parse
from .model import THRESHOLD, Model
from .site import Site
from .sources import Mail
from .store import Database
from .store.following import Follower
from .tagging import summary, tag, verdict_headers, without_markup
from .training.spool import Labelled, Spool
from .verdict import Verdict

if TYPE_CHECKING:
    from .evaluation import Evaluation
    from .personal import Person
    from .rules.ruleset import RuleSet
    from .training.diagnosis import Training

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_CORRECTIONS_A_TRANSACTION = 500


class Changed(NamedTuple):
    changed: int
    examined: int


def default_state() -> str:
    from platformdirs import user_data_dir

    return os.path.join(user_data_dir("deciban", appauthor=False), "mail")


class Filter:
    """Scores messages with the shipped model and what `state`, a folder or a URL, has learned.

    What other processes learn is taken in every `refresh_seconds`, or with None only by
    `refresh`. For many messages, `jobs` is a number of processes (None: one a core) or a `Cluster`.
    `Authentication-Results` headers are believed only from `trusted_servers`.
    `rules` and `site_rules` are paths of rule files, and `site_lines` further lines of site rules.
    """

    def __init__(
        self,
        state: str | os.PathLike[str] | Database | None = None,
        *,
        from_scratch: bool = False,
        refresh_seconds: float | None = 0.5,
        jobs: Jobs = 1,
        trusted_servers: Iterable[str] = (),
        rules: Paths = (),
        site_rules: Paths = (),
        site_lines: Sequence[str] = (),
    ) -> None:
        self.rules = _rule_set(rules, site_rules, site_lines)
        self._marking = self.rules.marking if self.rules else None
        database = state if isinstance(state, Database) else Database(state or default_state())
        self.from_scratch = from_scratch
        self.site = self._site(database)
        self.refresh_seconds = refresh_seconds
        self.jobs = jobs
        self.trusted_servers = frozenset(name.lower() for name in trusted_servers)
        self._refreshed = 0.0 if self.site.away else time.monotonic()
        self.person: Person | None = None
        self._follower = self._following()

    def for_user(self, name: str) -> "Filter":
        """A filter that shares this one's model, adds the user's layer, and teaches only that."""
        from .personal.person import EMPTY, Person

        layer = EMPTY if self.site.away else None
        personal = self.for_person(Person(self.site.database, name, layer))
        personal._follower = personal._following()
        return personal

    def for_person(self, person: "Person | None") -> "Filter":
        personal = Filter.__new__(Filter)  # a server does this for each message: copy.copy is slow
        personal.__dict__.update(self.__dict__, person=person)
        return personal

    def scratch_copy(self) -> "Filter":
        """A filter whose learning vanishes with the process."""
        scratch = self.for_person(None)
        scratch.site = self._site(self.site.database.scratch_copy())
        scratch._follower = None
        return scratch.for_user(self.person.name) if self.person else scratch

    def __getstate__(self) -> dict[str, Any]:
        """A copy on a cluster's worker keeps the model that it was sent."""
        from .sent_rules import SentRules

        rules = self.rules and SentRules(self.rules)
        return vars(self) | {"rules": rules, "refresh_seconds": None, "_follower": None, "jobs": 1}

    def check(
        self, raw: Raw, delivery: Delivery | None = None, *, explain: bool = False
    ) -> Verdict:
        """With `explain`, the verdict also has the words that weighed most."""
        self._refresh_if_due()
        message = parse(bytes_of(raw))
        [evidence] = self._evidence([bytes_of(raw)], [message], delivery)
        return self._verdict(raw, message, evidence, delivery, explain)

    def check_batch(self, batch: Sequence[Raw], *, explain: bool = False) -> list[Verdict]:
        """With rules, quicker than one by one. All of the batch is held in memory."""
        self._refresh_if_due()
        raws = list(map(bytes_of, batch))
        messages = list(map(parse, raws))
        found = zip(raws, messages, self._evidence(raws, messages), strict=True)
        return [self._verdict(*one, None, explain) for one in found]

    def _verdict(
        self, raw: Raw, message: Message, found: Evidence, delivery: Delivery | None, explain: bool
    ) -> Verdict:
        verdict = self.judge(message, found)
        if self.rules and self._marking and self._marking.reads_message:
            verdict.tags = self._marking.tags_of(self.rules.scan(bytes_of(raw), delivery))
        if explain:
            from .model.explanation import heaviest_words

            verdict.words = heaviest_words(self.site.model, text_view(message), found)
        return verdict

    def examine(self, raw: Raw) -> tuple[Message, Evidence]:
        """The message as it was before any filter marked it up, and its evidence."""
        original = _original(raw)
        message = parse(original)
        return message, self._evidence([original], [message])[0]

    def judge(self, message: Message, evidence: Evidence) -> Verdict:
        model = self.site.model
        verdict = model.verdict(evidence)
        if self.person:
            self.person.layer.adjust(verdict, model, message, evidence)
        return verdict

    def lookups(self, raw: Raw, delivery: Delivery | None = None) -> set[tuple[str, str]]:
        """The (name, record type) queries that the loaded rules want in `Delivery.answers`."""
        return self.rules.lookups(bytes_of(raw), delivery) if self.rules else set()

    def check_all(self, messages: Iterable[Raw]) -> Iterator[Verdict]:
        """The verdicts, in order."""
        self.compile_rules()
        return map_batches(self.check_batch, in_batches(messages), self.jobs)

    def filter(self, raw: bytes) -> bytes:
        """The message with the `X-Spam-*` headers of its verdict in place of any that it had."""
        return self.markup(raw, self.check(raw))

    def learn(self, messages: Raw | Iterable[Raw], spam: bool, *, settle: bool = True) -> Changed:
        """Learn one message or many as spam or as good mail. It is on disk when this returns.

        Now and then all stored messages are learned again in order, which takes a while. Pass
        `settle=False` to leave that to a later `site.settle_if_due()`.
        """
        pairs = ((raw, spam) for raw in _each(messages))
        if self.person:
            from .personal.teaching import teach

            return Changed(*teach(self, self.person, pairs))
        labelled = self._labelled(pairs)
        changed = examined = 0
        for batch in batches(labelled, _CORRECTIONS_A_TRANSACTION):
            changed += self.site.correct(batch)
            examined += len(batch)
        if settle:
            self.site.settle_if_due()
        return Changed(changed, examined)

    def forget(self, messages: Raw | Iterable[Raw], *, settle: bool = True) -> Changed:
        """Undo the learning of one message or many."""
        keys = [message_key(parse(_original(raw))) for raw in _reading(_each(messages))]
        if self.person:
            return Changed(self.person.forget(keys), len(keys))
        forgotten = self.site.forget(keys)
        if settle:
            self.site.settle_if_due()
        return Changed(forgotten, len(keys))

    def train(
        self,
        labelled: Iterable[tuple[Raw, bool]] = (),
        *,
        ham: Iterable[Raw] = (),
        spam: Iterable[Raw] = (),
        loss: str = "logistic",
        penalty: str = "l2",
        budget: float = 0.0025,
    ) -> "Training":
        """Make a new model from this mail and all corrections. In `labelled`, True is spam."""
        from .training.fitting import Settings

        self._refuse_for_a_user()
        self.compile_rules()
        settings = Settings(loss, penalty, budget, self.from_scratch)
        messages = chain(labelled, ((raw, False) for raw in ham), ((raw, True) for raw in spam))
        cluster = self.jobs if isinstance(self.jobs, Cluster) else None
        return self.site.train(Spool(self._labelled(messages)), settings, cluster)

    def evaluate(
        self,
        labelled: Iterable[tuple[Raw, bool]],
        *,
        online: bool = False,
        watch: Callable[[Labelled, Verdict, Model], None] | None = None,
    ) -> "Evaluation":
        """Score labelled mail. With `online`, a copy of the state learns each after scoring it.

        `watch` is called in order with each message, its verdict and the model that gave it.
        """
        from .evaluation import Evaluation

        self.compile_rules()
        if self.person:
            from .personal.teaching import evaluate

            return evaluate(self, self.person, labelled, online, watch)
        site = self.site
        if online:
            site = self._site(site.database.scratch_copy())
        labels, scores, probabilities = [], [], []
        for message in self._labelled(labelled):
            verdict = site.model.verdict(Evidence.unpack(message.evidence))
            labels.append(message.spam)
            scores.append(verdict.score)
            probabilities.append(verdict.probability)
            if watch:
                watch(message, verdict, site.model)
            if online:
                site.correct([message])
                site.settle_if_due()
        if not labels:
            raise DecibanError("There is no mail to evaluate in the sources given.")
        return Evaluation(labels, scores, site.threshold, probabilities)

    def markup(self, raw: bytes, verdict: Verdict) -> bytes:
        """The message as it is delivered with this verdict."""
        if self._marking:
            return self._marking.markup(raw, verdict)
        return tag(raw, self.headers(verdict))

    def headers(self, verdict: Verdict) -> list[tuple[str, str]]:
        """The `X-Spam-*` fields to add, top first."""
        return self._marking.headers(verdict) if self._marking else verdict_headers(verdict)

    def report(self, verdict: Verdict) -> str:
        """The verdict's reasons in words, as spamd's REPORT gives them."""
        return self._marking.report(verdict) if self._marking else summary(verdict)

    def compile_rules(self) -> None:
        """Make the rules fast now. Otherwise another process does, while they run slowly."""
        if self.rules:
            self.rules.compile()

    def rollback(self) -> None:
        """Return to the model before the last `train` or `rollback`."""
        self._refuse_for_a_user()
        self.site.rollback()

    def status(self) -> dict[str, Any]:
        return self.site.status() | ({"user": self.person.status()} if self.person else {})

    def refresh(self) -> None:
        self._refreshed = time.monotonic()
        self.site.refresh()
        if self.person:
            self.person.refresh()

    def _refuse_for_a_user(self) -> None:
        if self.person:
            raise DecibanError("That would change every user's model. A user's filter has `learn`.")

    def _following(self) -> Follower | None:
        if self.refresh_seconds and self.site.database.engine.is_remote:
            return Follower(self.refresh, self.refresh_seconds, self.site.away)
        return None

    def _refresh_if_due(self) -> None:
        wait = self.refresh_seconds
        if self._follower:
            self._follower.keep_running()
            if problem := self._follower.problem:
                warnings.warn(f"Scoring with the last model. {problem}", stacklevel=3)
        elif wait is not None and time.monotonic() >= self._refreshed + wait:
            try:
                self.refresh()
            except DecibanError as error:
                warnings.warn(f"Scoring with the last model. {error}", stacklevel=3)

    def _site(self, database: Database) -> Site:
        tests, threshold = TESTS, THRESHOLD
        if self.rules:
            tests = TESTS | self.rules.tests
            threshold = self.rules.config.settings.get("required_score", THRESHOLD)
        return Site(database, from_scratch=self.from_scratch, tests=tests, threshold=threshold)

    def _evidence(
        self, raws: list[bytes], messages: list[Message], delivery: Delivery | None = None
    ) -> list[Evidence]:
        servers, domains = self.trusted_servers, self.site.model.domains
        deliveries, found = [], []
        for message in messages:
            deliveries.append(with_trusted_results(delivery or Delivery(), message, servers))
            found.append(extract(message, domains, deliveries[-1]))
        if self.rules:
            for evidence, fired in zip(found, self.rules.fired_each(raws, deliveries), strict=True):
                evidence.tests = self.rules.merged(evidence.tests, fired)
        return found

    def _labelled(self, messages: Iterable[tuple[Raw, bool]]) -> Iterator[Labelled]:
        def work(batch: list[tuple[Raw, bool]]) -> list[Labelled]:
            originals = [_original(raw) for raw, _ in batch]
            parsed = list(map(parse, originals))
            found = self._evidence(originals, parsed)
            return [
                Labelled(message_key(message), bool(spam), evidence.time, evidence.pack())
                for (_, spam), message, evidence in zip(batch, parsed, found, strict=True)
            ]

        return _reading(map_batches(work, labelled_in_batches(messages), self.jobs))


def _original(raw: Raw) -> bytes:
    """Sorted mail may carry a filter's markup, which would give its label away."""
    return without_markup(bytes_of(raw))


def _rule_set(rules: Paths, site_rules: Paths, lines: Sequence[str]) -> "RuleSet | None":
    if not (rules or site_rules or lines):
        return None
    from .rules.ruleset import RuleSet

    paths = ([one] if isinstance(one, str | os.PathLike) else one for one in (rules, site_rules))
    stock, site = ([os.fspath(path) for path in group] for group in paths)
    return RuleSet(stock, site, lines)


def _each(messages: Raw | Iterable[Raw]) -> Iterable[Raw]:
    return [messages] if isinstance(messages, bytes | Mail) else messages


def _reading(items: Iterable[Any]) -> Iterator[Any]:
    return with_progress(items, "Reading mail", unit="messages")
