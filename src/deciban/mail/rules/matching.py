"""The pattern rules that read one view of a message, matched together."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .config import as_bytes
from .patterns import TEMPLATE, Pattern, needs_backtracking, pattern
from .simplifying import screens
from .view.scan import Scan

if TYPE_CHECKING:
    from .automata import Automaton, Entry

# With fewer patterns than this in a view, trying each is as quick.
MIN_FOR_AUTOMATON = 3
# Once PCRE2 has taken this long over a message, patterns that need it no longer match.
MAX_SECONDS = 3.0
_JOINED = 8  # texts in one count, where that gives the same
_MAX_REMEMBERED_BYTES = 200
_MAX_REMEMBERED = 300  # values of each header


@dataclass(slots=True)
class PatternRule:
    name: str
    source: str
    pattern: Pattern  # with anything in place of each %{NAME}
    most: int = 1  # how many matches are counted
    negated: bool = False
    skips_subject: bool = False
    # Whether the scan only finds texts where it may match, for PCRE2 to settle if a meta asks.
    deferred: bool = False
    is_huge: bool = False
    times: int = 1  # how often its screen must match in a text


class Findings:
    """One message's matches so far."""

    def __init__(self, scan: Scan, rules: dict[str, PatternRule], captors: dict[str, str]) -> None:
        self.scan = scan
        self.hits: dict[str, Any] = {}
        self.candidates: dict[str, list[bytes]] = {}
        self._rules, self._captors = rules, captors
        self._counts: dict[str, int] = {}
        self.seconds_left = MAX_SECONDS

    def count(self, name: str) -> int:
        """The hits of a deferred rule that has candidates."""
        if name not in self._counts:
            self._counts[name] = 0
            self._counts[name] = self.matches(self._rules[name], self.candidates[name])
        return self._counts[name]

    def matches(self, rule: PatternRule, texts: list[bytes]) -> int:
        wanted = self._filled_in(rule) if "%{" in rule.source else rule.pattern
        if rule.times > 1:
            reports = Counter(map(id, texts))
            texts = list({id(t): t for t in texts if reports[id(t)] >= rule.times}.values())
        if rule.skips_subject:
            texts = [text for text in texts if text is not self.scan.body[0]]
        count, most = 0, rule.most
        if most > 1 and wanted and wanted.is_plain:
            texts = [b"\n".join(texts[at : at + _JOINED]) for at in range(0, len(texts), _JOINED)]
        for text in texts:
            if count >= most or not wanted:
                break
            count += self.timed_count(wanted, text, most - count)
        return count

    def timed_count(self, wanted: Pattern, text: bytes, most: int) -> int:
        if self.seconds_left <= 0:
            return 0
        started = time.monotonic()
        count = wanted.count(text, most)
        self.seconds_left -= time.monotonic() - started
        return count

    def _filled_in(self, rule: PatternRule) -> Pattern | None:
        pieces = TEMPLATE.split(rule.source)
        for at in range(1, len(pieces), 2):
            values = self._captured(pieces[at])
            if not values:
                return None
            pieces[at] = "(?:" + b"|".join(map(re.escape, values)).decode("latin-1") + ")"
        try:
            return pattern("".join(pieces))
        except ValueError:
            return None

    def _captured(self, tag: str) -> list[bytes]:
        if tag.startswith("HEADER("):
            return [value.strip() for value in self.scan.values(tag[7:-1]) if value.strip()]
        rule = self._rules.get(self._captors.get(tag, ""))
        if not rule:
            return []
        texts = self.candidates.get(rule.name, [])[:100]
        found = [match[tag] for text in texts for match in rule.pattern.matches(text, rule.most)]
        return list(filter(None, found))[: rule.most]


# For one text: the rules that match, and the deferred rules that may.
_Outcome = tuple[list[str], list[str]]
_NOTHING: _Outcome = [], []


@dataclass(eq=False)
class View:
    texts: Callable[[Scan], list[bytes]]
    rules: list[PatternRule] = field(default_factory=list)
    # Huge patterns are screened in two views: with the others for ASCII text, which is fast, and
    # in a wide view that is given only the other texts.
    is_wide: bool = False
    is_header: bool = False  # then the same short values come again and again

    def prepare(self, automaton: "Automaton | None" = None) -> None:
        """Without an automaton, PCRE2 tries every pattern."""
        self._database = automaton.database if automaton else None
        unseen = set(automaton.refused if automaton else range(len(self.rules)))
        unsure = unseen.union(automaton.loose if automaton else ())
        self._unseen = [n for n in sorted(unseen) for _ in range(self.rules[n].times)]
        self._negated = [rule.name for rule in self.rules if rule.negated and not rule.deferred]
        self._is_sure = [number not in unsure for number in range(len(self.rules))]
        self._remembered: dict[bytes, _Outcome] = {}

    def entries(self) -> "list[Entry]":
        from .automata import Entry

        entries = []
        for rule in self.rules:
            source = rule.pattern.source.decode("latin-1")
            if rule.is_huge and (both := screens(source)):
                source = both.wide if self.is_wide else both.narrow
            entries.append(Entry(as_bytes(source), needs_backtracking(source), rule.times > 1))
        return entries

    def identity(self) -> bytes:
        """All that the entries depend on, which is quicker to get than they are."""
        described = [
            b"%d%b" % (rule.is_huge * rule.times, rule.pattern.source) for rule in self.rules
        ]
        return b"\n".join([b"%d" % self.is_wide, *described])

    def match(self, texts: list[bytes], found: Findings) -> None:
        hits, candidates, remembered = found.hits, found.candidates, self._remembered
        for text in texts:
            outcome = remembered.get(text) if remembered else None
            if outcome is None:
                outcome = self._outcome(text, found)
                if self.is_header and len(text) <= _MAX_REMEMBERED_BYTES and found.seconds_left > 0:
                    if len(remembered) >= _MAX_REMEMBERED:
                        remembered.clear()
                    remembered[text] = outcome
            if outcome is _NOTHING:
                continue
            for name in outcome[0]:
                hits[name] = 1
            for name in outcome[1]:
                if name in candidates:
                    candidates[name].append(text)
                else:
                    candidates[name] = [text]
        for name in self._negated:
            if hits.pop(name, None) is None:
                hits[name] = 1

    def _outcome(self, text: bytes, found: Findings) -> _Outcome:
        numbers = self._unseen.copy()
        if self._database:
            self._database.scan(text, _note, 0, numbers)
        if not numbers:
            return _NOTHING
        matching, possible = [], []
        for number in numbers:
            rule = self.rules[number]
            if rule.deferred:
                if not rule.is_huge or self.is_wide or text.isascii():
                    possible.append(rule.name)
            elif self._is_sure[number] or (
                (self.is_header or rule.name not in found.hits)
                and found.timed_count(rule.pattern, text, 1)
            ):
                matching.append(rule.name)
        return (matching, possible) if matching or possible else _NOTHING


def _note(number: int, start: int, end: int, flags: int, numbers: list[int]) -> None:
    numbers.append(number)
