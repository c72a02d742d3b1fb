"""Checked rules, and the order in which they can be worked out."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import filter as matching_names
from graphlib import CycleError, TopologicalSorter
from typing import Any

from . import expressions
from .config import Config, Problem, Rule, Unsupported
from .evals import Function, bind
from .matching import PatternRule
from .patterns import TEMPLATE, Pattern, needs_backtracking
from .replacing import with_tags_replaced
from .simplifying import screens

_HUGE = 1000
_MOST_HITS = 10_000
_CAPTURE = re.compile(r"\(\?P?[<']([A-Z]\w*)[>']")
_MATCHING = re.compile(r"\brules_matching\(\s*([\w*?]+)\s*\)")


@dataclass
class Program:
    patterns: dict[str, PatternRule] = field(default_factory=dict)
    calls: dict[str, tuple[Function, list[Any]]] = field(default_factory=dict)
    metas: dict[str, expressions.Node] = field(default_factory=dict)  # each after those it uses
    exists: set[str] = field(default_factory=set)
    captors: dict[str, str] = field(default_factory=dict)  # tag -> the rule that captures it

    def __contains__(self, name: str) -> bool:
        kinds = self.patterns, self.calls, self.metas, self.exists
        return any(name in kind for kind in kinds)

    def uses(self, name: str) -> Iterator[str]:
        if name in self.metas:
            yield from expressions.names_in(self.metas[name])
        elif name in self.patterns:
            tags = TEMPLATE.findall(self.patterns[name].source)
            yield from (self.captors[tag] for tag in tags if tag in self.captors)

    def needed_for(self, names: list[str]) -> Counter[str]:
        """The rules and all that they use, with the number of uses."""
        needed = Counter(names)
        waiting = list(names)
        for name in waiting:
            for used in self.uses(name):
                needed[used] += 1
                if needed[used] == 1:
                    waiting.append(used)
        return needed


def checked(config: Config) -> Program:
    """Faulty rules are left out, and added to the configuration's problems."""
    program = Program()
    replaced = set(config.lists["replace_rules"])
    for name, rule in config.rules.items():
        try:
            if rule.kind == "meta":
                program.metas[name] = expressions.parse(_expanded(rule.text, name, config))
            elif rule.kind == "eval":
                program.calls[name] = bind(name, rule, config)
            elif rule.kind == "exists":
                program.exists.add(name)
            else:
                source = with_tags_replaced(rule.text, config) if name in replaced else rule.text
                program.patterns[name] = _pattern_rule(name, rule, source, config)
                program.captors |= dict.fromkeys(_CAPTURE.findall(source), name)
        except (ValueError, Unsupported) as error:
            is_error = isinstance(error, ValueError)
            config.problems.append(Problem(rule.place, name, str(error), is_error))
    _order_metas(program, config)
    return program


def _expanded(text: str, own_name: str, config: Config) -> str:
    def total(found: re.Match[str]) -> str:
        names = [name for name in matching_names(config.rules, found[1]) if name != own_name]
        return f"({' + '.join(names) or 0})"

    return _MATCHING.sub(total, text)


def _pattern_rule(name: str, rule: Rule, source: str, config: Config) -> PatternRule:
    flags = config.flags.get(name, ())
    found = PatternRule(name, source, Pattern(TEMPLATE.sub("(?s:.+)", source)))
    found.negated = rule.negated
    found.is_huge = len(source) > _HUGE and not rule.negated
    if found.is_huge and re.search(r"\)\{\d+,?\d*\}$", source[-20:]):
        both = screens(found.pattern.source.decode("latin-1"))
        found.times = both.times if both else 1
    if "multiple" in flags and not rule.negated:
        found.most = min(int(config.flag_value(name, "maxhits") or 0) or _MOST_HITS, _MOST_HITS)
    found.skips_subject = rule.kind == "body" and "nosubject" in flags
    found.deferred = bool(
        found.most > 1
        or found.skips_subject
        or needs_backtracking(source)
        or TEMPLATE.search(source)
        or _CAPTURE.search(source)
    )
    return found


def _order_metas(program: Program, config: Config) -> None:
    metas = program.metas
    while True:
        uses = {name: [used for used in program.uses(name) if used in metas] for name in metas}
        try:
            program.metas = {name: metas[name] for name in TopologicalSorter(uses).static_order()}
            return
        except CycleError as error:
            circle = error.args[1]
            for name in circle[1:]:
                cause = f"it depends on itself: {' -> '.join(reversed(circle))}"
                config.problems.append(Problem(config.rules[name].place, name, cause))
                del metas[name]
