"""Works out the scored rules from the patterns' hits, with Python written for each rule.

It is written from parsed expressions and checked names, never from a file's text. A rule is looked
at only if one of its triggers is there. Eval functions, counts, patterns that need PCRE2, and other
metas are asked only where its result depends on them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from .expressions import Node, names_in, to_python
from .program import Program
from .triggers import ONLINE, VIEW_MARK, Triggers
from .view.scan import Scan

_ARGUMENTS = "scan, hits, candidates, count, online, known"
_MAX_INLINED = 2000
_MAX_CALL_DEPTH = 50


class Decider:
    def __init__(self, program: Program, scored: list[str], needed: Counter[str]) -> None:
        self._writer = writer = _Writer(program, needed)
        counted = _used_as_numbers(program, needed)
        triggers = Triggers(program)
        for name, node in program.metas.items():
            if name in needed:
                writer.meta(name, node, name in counted)
                triggers.add_meta(name, node)
        triggered: dict[str, list[str]] = defaultdict(list)
        always = []
        for name in scored:
            causes = triggers.of(name)
            if causes is None:
                always.append(name)
            for cause in causes or ():
                triggered[cause].append(name)
        self._views = [cause for cause in triggered if cause.startswith(VIEW_MARK)]
        # A rule with one trigger shares a function with the others that have only that one.
        uses = Counter(name for names in triggered.values() for name in names)
        self._steps: dict[str, list[str]] = {}
        for cause, names in triggered.items():
            alone = [name for name in names if uses[name] == 1]
            shared = [writer.step(name, [name]) for name in names if uses[name] > 1]
            self._steps[cause] = shared + [writer.step(f"{cause}:", alone)] * bool(alone)
        self._always = writer.step("", always)

    def fired(
        self,
        scan: Scan,
        hits: dict[str, Any],
        candidates: dict[str, Any],
        count: Callable[[str], int],
        online: bool,
    ) -> dict[str, Any]:
        """The scored rules that fire, with their values."""
        causes = [*hits, *candidates, *[ONLINE] * online]
        causes += [view for view in self._views if getattr(scan, view[1:])]
        steps = {step for steps in filter(None, map(self._steps.get, causes)) for step in steps}
        functions, fired, known = self._writer.names, dict[str, Any](), dict[str, Any]()
        for step in *self._writer.first_steps, self._always, *steps:
            functions[step](scan, hits, candidates, count, online, known, fired)
        return fired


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
        self.first_steps: list[str] = []
        self._sources: dict[str, str] = {}
        self._costs: dict[str, int] = {}
        self._depths: dict[str, int] = {}  # of the calls that a meta's source makes

    def step(self, label: str, rules: list[str]) -> str:
        """The name in `names` of a function that adds those of the rules that fire to `fired`."""
        lines = [f" if v := {self.source(name)}: fired[{name!r}] = v" for name in rules]
        return self._define(f"step {label}", f"{_ARGUMENTS}, fired", lines or [" pass"])

    def _define(self, name: str, arguments: str, lines: list[str]) -> str:
        """It is compiled when first called, as most never are in a short-lived process."""
        source = "\n".join([f"def function({arguments}):", *lines])
        self.names[name] = partial(self._compile_and_call, name, source)
        return name

    def _compile_and_call(self, name: str, source: str, *arguments: Any) -> Any:
        defined: dict[str, Any] = {}
        exec(source, self.names, defined)
        self.names[name] = defined["function"]
        return defined["function"](*arguments)

    def meta(self, name: str, node: Node, is_counted: bool) -> None:
        """A meta with one use, or a short one, is written out where it is used."""
        source = to_python(node, self.source, None if is_counted else self._cost, self._at_most)
        depth = max((self._depths.get(used, 0) for used in names_in(node)), default=0)
        is_simple = len(source) < _MAX_INLINED and source.count("(") < 60
        if is_simple and (self._needed[name] == 1 or len(source) < 300):
            self._sources[name], self._costs[name] = source, self._cost(node)
            self._depths[name] = depth
        elif depth < _MAX_CALL_DEPTH:
            call = self._define(f"m_{name}", _ARGUMENTS, [f" return {source}"])
            self._sources[name] = _once(name, f"{call}({_ARGUMENTS})")
            self._costs[name], self._depths[name] = self._cost(node) + 10, depth + 1
        else:
            lines = [f" known[{name!r}] = {source}"]
            self.first_steps.append(self._define(f"m_{name}", f"{_ARGUMENTS}, fired", lines))
            self._sources[name] = f"known[{name!r}]"

    def source(self, name: str) -> str:
        if name not in self._sources:
            self._sources[name] = self._simple(name)
        return self._sources[name]

    def _at_most(self, name: str) -> str:
        """Source for a value that the rule's cannot exceed, without asking PCRE2."""
        rule = self._program.patterns.get(name)
        if rule and rule.deferred and not rule.negated:
            return f"({name!r} in candidates and {rule.most})"
        return self.source(name)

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
            call = f"f_{name}({', '.join(['scan', *values])})"
            return f"({guard}{_once(name, call) if self._needed[name] > 1 else call})"
        rule = program.patterns.get(name)
        if rule and rule.deferred:
            self._costs[name] = 15 + 20 * (rule.is_huge + (rule.most > 1))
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
            return costs[0] + 5 if costs[0] < 10 else costs[0] + 40
        return min(costs) + 1 if node[0] == "&&" else sum(costs)


def _once(name: str, source: str) -> str:
    return f"(known[{name!r}] if {name!r} in known else known.setdefault({name!r}, {source}))"
