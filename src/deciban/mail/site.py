"""A site's model, kept in step with its stored state, and every change to that state."""

import json
import os
import struct
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from deciban.cluster import Cluster
from deciban.errors import DecibanError

from .evidence import TESTS, Evidence, Test
from .evidence.known_domains import KnownDomains
from .model import THRESHOLD, Learned, Lesson, Model, Points
from .model.shipped import shipped_model
from .store import CORRECTIONS, Database, Head, Ledger, ModelRow, StateAway, sums
from .store.last_known import LastKnown
from .store.ledger import MessageRow
from .training.replay import Example, Loader, replay
from .training.spool import Labelled, Spool

if TYPE_CHECKING:
    from .training.diagnosis import Training
    from .training.fitting import Settings

# A long run of one label skews a learner that takes messages one by one. So everything is learned
# again in order ("settled") once a class has changed by this share, and always while it is small.
_UNSETTLED_SHARE = 0.2
_MIN_UNSETTLED = 10
_ALWAYS_SETTLED = 100
_DOMAINS = "domains"


class Site:
    def __init__(
        self,
        database: Database,
        *,
        from_scratch: bool = False,
        tests: Mapping[str, Test] = TESTS,
        threshold: float = THRESHOLD,
    ) -> None:
        self.database = database
        self.tests, self.threshold = tests, threshold
        self._from_scratch = from_scratch
        self._lock = threading.RLock()
        self._seen: tuple[int, int] | None = None  # the epoch and change that `model` reflects
        self._era: object = None
        self._last_known = LastKnown(database) if database.engine.is_remote else None
        self.away: StateAway | None = None  # why it began with this host's last known model
        _sites.add(self)
        try:
            with database.reading() as ledger:
                if ledger:
                    self._catch_up(ledger)
                else:
                    self.model = self._untrained(Learned(), from_scratch=from_scratch)
        except StateAway as away:
            self._begin_without_database(away)
        else:
            if self._last_known:
                self._last_known.renew()

    def __getstate__(self) -> dict[str, Any]:
        """A copy on a cluster's worker only scores."""
        return {"model": self.model, "tests": self.tests, "threshold": self.threshold}

    def refresh(self) -> None:
        """Take in what other processes have learned. Skipped while this one is writing."""
        if self._lock.acquire(blocking=False):
            try:
                with self.database.reading() as ledger:
                    if ledger:
                        self._catch_up(ledger)
                self.away = None
                if self._last_known:
                    self._last_known.renew_if_due()
            finally:
                self._lock.release()

    def correct(self, messages: Sequence[Labelled]) -> int:
        """Learn the messages in one transaction. Returns how many were new or relabelled."""
        changed = 0
        with self._changing() as (ledger, head):
            for key, spam, sent, packed in messages:
                batch, lesson = _stored_lesson(ledger, key) or (None, None)
                is_news = lesson is None or lesson.spam != spam
                # One that was only trained on becomes a correction, and so outlives this model.
                if is_news or batch != CORRECTIONS:
                    self._take_out(ledger, head, key)
                    head.last_position += 1
                    row = MessageRow(key, spam, sent, head.last_position)
                    ledger.drop_message(key, CORRECTIONS)
                    ledger.add_messages(CORRECTIONS, [(row, packed)])
                    self._put_in(ledger, head, row, packed)
                changed += is_news
        return changed

    def forget(self, keys: Sequence[bytes]) -> int:
        """Returns how many of the messages had been learned."""
        forgotten = 0
        with self._changing() as (ledger, head):
            for key in keys:
                forgotten += self._take_out(ledger, head, key)
                ledger.drop_message(key)
        return forgotten

    def settle_if_due(self) -> None:
        with self._lock:
            self.refresh()
            if self._seen and self._is_due(self._head):
                with self._changing() as (ledger, head):
                    if self._is_due(head):
                        self._rebuild(ledger, head, head.last_position)

    def train(
        self, given: Spool, settings: "Settings", cluster: Cluster | None = None
    ) -> "Training":
        from .training.trainer import train

        if not len(given):
            raise DecibanError("There is no mail to train on in the sources given.")
        with self._changing() as (ledger, head):
            number = max(head.model, head.previous_model or 0) + 1
            if head.previous_model:
                ledger.drop_model(head.previous_model)
            head.previous_model, head.model = head.model, number
            ledger.add_messages(number, given.drain(head.last_position))
            head.last_position += len(given)
            model = self._untrained(Learned(), from_scratch=settings.from_scratch)
            examples = _examples(ledger, head, head.last_position)
            lessons, report = train(
                model, examples, _loader(ledger, head), given, settings, cluster
            )
            # Points that were not fitted go on following the shipped ones.
            is_own = settings.from_scratch or report.converged is not None
            points = json.dumps(asdict(model.points)) if is_own else None
            summary = json.dumps(report.to_json() | {"time": int(time.time())})
            ledger.put_model(ModelRow(number, points, summary, head.last_position))
            self._install(ledger, head, model.learned, lessons)
        return report

    def rollback(self) -> None:
        """Swap the current and the previous model. Corrections stay."""
        with self._lock:
            self.refresh()
            has_previous = self._seen and self._head.previous_model
        if not has_previous:
            raise DecibanError("There is no previous model to return to: nothing was trained yet.")
        with self._changing() as (ledger, head):
            assert head.previous_model  # once there, it stays
            head.model, head.previous_model = head.previous_model, head.model
            self._rebuild(ledger, head, ledger.model(head.model).settled_position)

    def replace_domains(self, domains: KnownDomains | None) -> None:
        """Use this list of well-known domains, or with None the shipped one."""
        with self._changing() as (ledger, head):
            ledger.put_file(_DOMAINS, domains.dump() if domains else None)
            head.epoch += 1
            self.model.domains = domains

    def status(self) -> dict[str, Any]:
        corrections, corrected_at, training, can_roll_back = 0, None, None, False
        with self._lock, self.database.reading() as ledger:
            if ledger:
                head = self._catch_up(ledger)
                corrections, corrected_at = ledger.count_messages(CORRECTIONS)
                training = json.loads(ledger.model(head.model).training or "null")
                can_roll_back = head.previous_model is not None
        return {
            "state": self.database.location,
            "ham": self.model.learned.ham,
            "spam": self.model.learned.spam,
            "corrections": corrections,
            "last_correction": corrected_at,
            "uses_shipped_model": self.model.shipped is not None,
            "training": training,
            "rules_not_loaded": len(self.model.points.tests.keys() - self.tests.keys()),
            "can_roll_back": can_roll_back,
        }

    def _begin_without_database(self, away: StateAway) -> None:
        assert self._last_known
        with suppress(DecibanError), self._last_known.copy.reading() as ledger:
            if ledger:
                self._catch_up(ledger)
                self._seen, self.away = None, away
                return
        raise away

    def _untrained(self, learned: Learned, *, from_scratch: bool) -> Model:
        shipped = None if from_scratch else shipped_model()
        points = shipped.points if shipped else Points()
        # A rule that has the name of one of our tests starts from its own score.
        kept = {k: v for k, v in points.tests.items() if self.tests.get(k) is TESTS.get(k)}
        points = replace(points, tests=kept)
        return Model(points, learned, shipped, None, self.tests, self.threshold)

    def _model(self, ledger: Ledger, head: Head, learned: Learned) -> Model:
        if stored_points := ledger.model(head.model).points:
            points = Points(**json.loads(stored_points))
            shipped = None if self._from_scratch or points.from_scratch else shipped_model()
            model = Model(points, learned, shipped, None, self.tests, self.threshold)
        else:
            model = self._untrained(learned, from_scratch=self._from_scratch)
        if domains := ledger.file(_DOMAINS):
            model.domains = KnownDomains.load(domains, "The state's list of domains")
        return model

    def _catch_up(self, ledger: Ledger) -> Head:
        try:
            return self._load_changes(ledger)
        except (LookupError, TypeError, ValueError, struct.error) as error:
            raise DecibanError(
                f"{self.database.name} is damaged ({error}). Restore a backup, or train again in "
                "a new state."
            ) from error

    def _load_changes(self, ledger: Ledger) -> Head:
        head = ledger.head()
        seen, self._seen = self._seen, None  # until this succeeds
        if self._era != self.database.engine.era:
            seen, self._era = None, self.database.engine.era
        if seen != (head.epoch, head.last_change):
            if seen and seen[0] == head.epoch and ledger.has_change(seen[1] + 1):
                sums.catch_up(ledger, self.model.learned, seen[1])
            else:
                self.model = self._model(ledger, head, sums.load_sums(ledger, head))
        self._seen, self._head = (head.epoch, head.last_change), head
        return head

    @contextmanager
    def _changing(self) -> Iterator[tuple[Ledger, Head]]:
        with self._lock:
            with self.database.writing() as ledger:
                head = self._catch_up(ledger)
                epoch = head.epoch
                self._seen = None  # if the transaction fails, the model is loaded afresh
                yield ledger, head
                if head.last_change - head.snapshot_change > sums.MAX_JOURNAL:
                    sums.save_snapshot(ledger, head, self.model.learned)
                ledger.put_head(head)
            self._seen = (head.epoch, head.last_change)
            if self._last_known and head.epoch != epoch:
                self._last_known.renew()

    def _put_in(self, ledger: Ledger, head: Head, row: MessageRow, packed: bytes) -> None:
        lesson = self.model.learned.lesson(Evidence.unpack(packed), row.spam, remembered=True)
        ledger.add_lessons([(row.key, CORRECTIONS, lesson.pack())])
        self._record(ledger, head, packed, lesson, 1)

    def _take_out(self, ledger: Ledger, head: Head, key: bytes) -> bool:
        stored = _stored_lesson(ledger, key)
        if stored:
            batch, lesson = stored
            ledger.drop_lesson(key)
            self._record(ledger, head, ledger.evidence(batch, key), lesson, -1)
        return stored is not None

    def _record(
        self, ledger: Ledger, head: Head, packed: bytes, lesson: Lesson, times: int
    ) -> None:
        sums.record_change(ledger, head, self.model.learned, packed, lesson, times)
        # Net counts, so that forgetting what was just learned brings nothing closer to due.
        head.unsettled_spam += times * lesson.spam
        head.unsettled_ham += times * (not lesson.spam)

    def _is_due(self, head: Head) -> bool:
        learned = self.model.learned
        if learned.ham + learned.spam <= _ALWAYS_SETTLED:
            return head.last_change > head.snapshot_change
        return any(
            abs(unsettled) >= max(_MIN_UNSETTLED, _UNSETTLED_SHARE * min(count, count - unsettled))
            for unsettled, count in (
                (head.unsettled_ham, learned.ham),
                (head.unsettled_spam, learned.spam),
            )
        )

    def _rebuild(self, ledger: Ledger, head: Head, settled_position: int) -> None:
        """Learn the messages up to a position in order, and later corrections one by one."""
        examples = _examples(ledger, head, settled_position)
        learned, lessons, _ = replay(examples, _loader(ledger, head))
        ledger.put_model(ledger.model(head.model)._replace(settled_position=settled_position))
        self._install(ledger, head, learned, lessons)
        for row in ledger.messages(CORRECTIONS):
            if row.position > settled_position:
                self._take_out(ledger, head, row.key)
                self._put_in(ledger, head, row, ledger.evidence(CORRECTIONS, row.key))

    def _install(
        self, ledger: Ledger, head: Head, learned: Learned, lessons: dict[Example, Lesson]
    ) -> None:
        ledger.drop_lessons()
        ledger.add_lessons(
            (example.key, _batch(example, head), lesson.pack())
            for example, lesson in lessons.items()
        )
        ledger.drop_changes_through(head.last_change)
        sums.save_snapshot(ledger, head, learned)
        head.epoch += 1
        head.unsettled_ham = head.unsettled_spam = 0
        self.model = self._model(ledger, head, learned)


def _unlock_after_fork() -> None:
    """The thread that was refreshing a site does not exist in the child."""
    for site in _sites:
        site._lock = threading.RLock()


_sites: WeakSet[Site] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)


def _stored_lesson(ledger: Ledger, key: bytes) -> tuple[int, Lesson] | None:
    stored = ledger.lesson(key)
    return (stored[0], Lesson.unpack(stored[1])) if stored else None


def _examples(ledger: Ledger, head: Head, through_position: int) -> list[Example]:
    """The current model's messages and the corrections, which overrule them."""
    examples = {row.key: Example(*row, False) for row in ledger.messages(head.model)}
    for row in ledger.messages(CORRECTIONS):
        if row.position <= through_position:
            examples[row.key] = Example(*row, True)
    return list(examples.values())


def _batch(example: Example, head: Head) -> int:
    return CORRECTIONS if example.correction else head.model


def _loader(ledger: Ledger, head: Head) -> Loader:
    return lambda example: Evidence.unpack(ledger.evidence(_batch(example, head), example.key))
