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
# Once a message has taken this long, patterns that need PCRE2 no longer match.
MAX_SECONDS = 3.0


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
        self._deadline = time.monotonic() + MAX_SECONDS

    def count(self, name: str) -> int:
        """The hits of a deferred rule that has candidates."""
        if name not in self._counts:
            self._counts[name] = 0
            self._counts[name] = self.matches(self._rules[name], self.candidates[name])
        return self._counts[name]

    def matches(self, rule: PatternRule, texts: list[bytes]) -> int:
        wanted = self._filled_in(rule) if "%{" in rule.source else rule.pattern
        if rule.is_huge:  # both of its views may have found a text
            reports = Counter(map(id, texts))
            texts = list({id(t): t for t in texts if reports[id(t)] >= rule.times}.values())
        if rule.skips_subject:
            texts = [text for text in texts if text is not self.scan.body[0]]
        count = 0
        for text in texts:
            if count >= rule.most or not wanted or time.monotonic() > self._deadline:
                break
            if rule.most == 1:
                count += wanted.search(text) is not None
            else:
                count += wanted.count(text, rule.most - count)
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


@dataclass
class View:
    texts: Callable[[Scan], list[bytes]]
    rules: list[PatternRule] = field(default_factory=list)
    # Huge patterns are screened in two views: with the others as if all text were ASCII, which is
    # fast, and in a wide view that is given only the texts that are not.
    is_wide: bool = False

    def prepare(self, automaton: "Automaton | None" = None) -> None:
        """Without an automaton, PCRE2 tries every pattern."""
        self._database = automaton.database if automaton else None
        unseen = set(automaton.refused if automaton else range(len(self.rules)))
        unsure = unseen.union(automaton.loose if automaton else ())
        unsure.update(number for number, rule in enumerate(self.rules) if rule.is_huge)
        self._unseen = [self.rules[number] for number in sorted(unseen)]
        self._unsure = [self.rules[n] for n in sorted(unsure) if not self.rules[n].deferred]
        self._negated = [rule.name for rule in self.rules if rule.negated and not rule.deferred]
        self._names = [rule.name for rule in self.rules]
        self._is_sure = [n not in unsure and not r.deferred for n, r in enumerate(self.rules)]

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
        hits, candidates = found.hits, found.candidates
        if self._database:
            names, is_sure = self._names, self._is_sure

            def note(number: int, start: int, end: int, flags: int, text: bytes) -> None:
                if is_sure[number]:
                    hits[names[number]] = 1
                else:
                    candidates.setdefault(names[number], []).append(text)

            scan = self._database.scan
            for text in texts:
                scan(text, note, 0, text)
        if texts:
            for rule in self._unseen:
                candidates.setdefault(rule.name, []).extend(texts * rule.times)
        for rule in self._unsure:
            if rule.name in candidates and found.matches(rule, candidates.pop(rule.name)):
                hits[rule.name] = 1
        for name in self._negated:
            if hits.pop(name, None) is None:
                hits[name] = 1
