"""Run rules on a message."""

import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from .config import Config, Rule, as_bytes
from .deciding import Decider
from .matching import Findings, View
from .program import Program
from .view.scan import MAX_FULL, Scan, Setup, is_pseudo_header

_TEXT_VIEWS: dict[str, Callable[[Scan], list[bytes]]] = {
    "body": attrgetter("body"),
    "rawbody": attrgetter("rawbody"),
    "uri": attrgetter("uri_spellings"),
    "full": lambda scan: [scan.tree.pristine[:MAX_FULL]],
}


class Engine:
    """Only `scored` rules, and what they use, are run."""

    def __init__(self, config: Config, program: Program, scored: list[str]) -> None:
        self._program = program
        self.setup = Setup(config)
        self._lock = threading.Lock()  # a Hyperscan database scans one text at a time
        self._needed = program.needed_for(scored)
        self._decider = Decider(program, scored, self._needed)
        calls = [call for name, call in program.calls.items() if name in self._needed]
        self.asks_dns = [call for call in calls if call[0].network]
        self.views: dict[tuple[Any, ...], View] = {}
        self._always: list[View] = []
        # Most fields that rules name are absent, so what those rules then give is worked out once.
        self._of_field: dict[bytes, list[View]] = defaultdict(list)
        self._if_absent: dict[bytes, list[str]] = defaultdict(list)
        self._if_present: dict[bytes, list[str]] = defaultdict(list)
        self._pseudo_exists: dict[str, str] = {}
        for name in sorted(self._needed):
            if name in program.patterns or name in program.exists:
                self._add(name, config.rules[name], config)
        self._absent_hits = {name: 1 for names in self._if_absent.values() for name in names}
        self._fields = {*self._of_field, *self._if_present}
        for view in self.views.values():
            view.prepare()

    def _add(self, name: str, rule: Rule, config: Config) -> None:
        header = rule.header.partition(":")[0]
        key = as_bytes(header.lower())
        if rule.kind == "exists":
            if is_pseudo_header(header):
                self._pseudo_exists[name] = header
            else:
                self._if_present[key].append(name)
            return
        matched = self._program.patterns[name]
        request = rule.header if is_pseudo_header(header) else rule.header.lower()
        identity: tuple[Any, ...] = rule.kind, request, rule.if_unset
        texts = _TEXT_VIEWS.get(rule.kind) or _header_texts(request, as_bytes(rule.if_unset))
        is_field = rule.kind == "header" and not is_pseudo_header(header)
        if rule.kind == "mimeheader":
            options = config.flag_value(name, "range"), "concat" in config.flags.get(name, ())
            identity, texts = (*identity, *options), _part_texts(rule, *options)
        elif is_field:
            matches_absent = matched.pattern.matches_once(as_bytes(rule.if_unset))
            if matched.deferred and matches_absent:
                identity, is_field = (*identity, "always"), False
            elif not matched.deferred and matches_absent != rule.negated:
                self._if_absent[key].append(name)
        for is_wide in (False, True) if matched.is_huge else (False,):
            view = self.views.get((*identity, is_wide))
            if not view:
                view = View(_not_ascii(texts) if is_wide else texts, is_wide=is_wide)
                view.is_header = rule.kind not in _TEXT_VIEWS
                self.views[*identity, is_wide] = view
                (self._of_field[key] if is_field else self._always).append(view)
            view.rules.append(matched)

    def run(self, scans: list[Scan]) -> list[dict[str, Any]]:
        """For each message, the scored rules that fire, with their numbers of hits.

        Each step is taken for all the messages before the next. Its code and tables then stay in
        the processor's cache, which saves a third of the time.
        """
        findings = [Findings(scan, self._program.patterns, self._program.captors) for scan in scans]
        readers: dict[View, list[Findings]] = defaultdict(list)
        readers |= dict.fromkeys(self._always, findings)
        for found in findings:
            for view in self._note_fields(found):
                readers[view].append(found)
        with self._lock:
            for view, wanting in readers.items():
                all_texts = [view.texts(found.scan) for found in wanting]
                for texts, found in zip(all_texts, wanting, strict=True):
                    view.match(texts, found)
        return list(map(self._decide, findings))

    def _note_fields(self, found: Findings) -> list[View]:
        """Adds the hits that depend only on which fields there are, and returns their views."""
        hits, views = found.hits, list[View]()
        hits.update(self._absent_hits)
        for key in self._fields.intersection(found.scan.root.raw):
            for name in self._if_absent.get(key, ()):
                del hits[name]
            for name in self._if_present.get(key, ()):
                hits[name] = 1
            views += self._of_field.get(key, ())
        for name, header in self._pseudo_exists.items():
            if found.scan.values(header):
                hits[name] = 1
        return views

    def _decide(self, found: Findings) -> dict[str, Any]:
        delivery = found.scan.delivery
        online = bool(delivery.answers or delivery.authentication)
        return self._decider.fired(found.scan, found.hits, found.candidates, found.count, online)

    def install(self, view: View, automaton: Any) -> None:
        with self._lock:
            view.prepare(automaton)

    def queries(self, scan: Scan) -> set[tuple[str, str]]:
        for function, arguments in self.asks_dns:
            function.run(scan, *arguments)
        return scan.queries


def _not_ascii(texts: Callable[[Scan], list[bytes]]) -> Callable[[Scan], list[bytes]]:
    return lambda scan: list(filterfalse(bytes.isascii, texts(scan)))


def _header_texts(request: str, if_unset: bytes) -> Callable[[Scan], list[bytes]]:
    def texts(scan: Scan) -> list[bytes]:
        values = scan.values(request)
        if len(values) < 2:
            return values or [if_unset]
        return [(b"" if values[0].endswith(b"\n") else b"\n").join(values)]

    return texts


def _part_texts(rule: Rule, span: str | None, joined: bool) -> Callable[[Scan], list[bytes]]:
    start, dash, end = (span or "-").partition("-")
    first, last = int(start or 1), int(end or 1000) if dash else int(start)
    if_unset = as_bytes(rule.if_unset)

    def texts(scan: Scan) -> list[bytes]:
        values = scan.part_headers(rule.header, if_unset, first, last)
        return [b"".join([v.removesuffix(b"\n") + b"\n" for v in values])] if joined else values

    return texts
