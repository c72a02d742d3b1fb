"""One Python function that works out all metas and scored rules from the patterns' hits.

It is written from parsed expressions and checked names, never from a file's text. Eval functions,
counts and patterns that need PCRE2 are asked only where an expression's result depends on them.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

from .expressions import Node, names_in, to_python
from .program import Program
from .view.scan import Scan

# (scan, hits, candidates, count, online) -> the scored rules that fired, with their values.
Decide = Callable[
    [Scan, dict[str, Any], dict[str, Any], Callable[[str], int], bool], dict[str, Any]
]

_MAX_INLINED = 2000


def decision(program: Program, scored: list[str], needed: Counter[str]) -> Decide:
    writer = _Writer(program, needed)
    counted = _used_as_numbers(program, needed)
    lines = ["def decide(scan, hits, candidates, count, online):", " fired = {}"]
    for name, node in program.metas.items():
        if name in needed:
            lines += writer.meta(name, node, name in counted)
    lines += [f" if v := {writer.source(name)}: fired[{name!r}] = v" for name in scored]
    exec("\n".join([*lines, " return fired"]), writer.names)
    return writer.names["decide"]


def _used_as_numbers(program: Program, needed: Counter[str]) -> set[str]:
    """The rules whose value matters, and not only whether they fired."""
    counted: set[str] = set()

    def visit(node: Node) -> None:
        if isinstance(node, tuple) and node[0] in ("&&", "||", "!"):
            for operand in node[1:]:
                visit(operand)
        elif isinstance(node, tuple):
            counted.update(names_in(node))

    for name, node in reversed(program.metas.items()):
        if name in counted:
            counted.update(names_in(node))
        elif name in needed:
            visit(node)
    return counted


class _Writer:
    def __init__(self, program: Program, needed: Counter[str]) -> None:
        self._program, self._needed = program, needed
        self.names: dict[str, Any] = {}
        self._sources: dict[str, str] = {}
        self._costs: dict[str, int] = {}

    def meta(self, name: str, node: Node, is_counted: bool) -> list[str]:
        """A meta with one use, or a short one, is written out where it is used."""
        source = to_python(node, self.source, None if is_counted else self._cost)
        is_simple = len(source) < _MAX_INLINED and source.count("(") < 60
        if is_simple and (self._needed[name] == 1 or len(source) < 300):
            self._sources[name], self._costs[name] = source, self._cost(node)
            return []
        self._sources[name] = f"m_{name}"
        return [f" m_{name} = {source}"]

    def source(self, name: str) -> str:
        if name not in self._sources:
            self._sources[name] = self._simple(name)
        return self._sources[name]

    def _simple(self, name: str) -> str:
        program = self._program
        if name == "local_tests_only":
            return "(not online)"
        if name in program.calls:
            function, arguments = program.calls[name]
            values = {f"a{at}_{name}": value for at, value in enumerate(arguments)}
            self.names |= {f"f_{name}": function.run, **values}
            self._costs[name] = 2 if function.network else 20
            guard = "online and " * function.network
            guard += f"bool(scan.{function.needs}) and " if function.needs else ""
            return f"({guard}f_{name}({', '.join(['scan', *values])}))"
        rule = program.patterns.get(name)
        if rule and rule.deferred:
            self._costs[name] = 10 + 20 * (rule.most > 1)
            found = f"({name!r} in candidates and count({name!r}))"
            return f"(not {found})" if rule.negated else found
        return f"({name!r} in hits)" if name in program else "False"

    def _cost(self, node: Node) -> int:
        """Most rules seldom fire, so one that must fire rules more out than one that must not."""
        if isinstance(node, str):
            self.source(node)
            return self._costs.get(node, 1)
        if isinstance(node, float):
            return 0
        costs = [self._cost(operand) for operand in node[1:]]
        if node[0] == "!":
            return costs[0] + 40
        return min(costs) + 1 if node[0] == "&&" else sum(costs)
