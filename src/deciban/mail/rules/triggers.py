"""For each rule, a few causes without one of which it cannot fire."""

from .expressions import Node
from .program import Program

# A cause is a rule among the hits or candidates, ONLINE, or VIEW_MARK and a view that is not empty.
ONLINE = "+online"
VIEW_MARK = "."

Causes = frozenset[str] | None  # None if it can fire without any


class Triggers:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._metas: dict[str, Causes] = {}

    def add_meta(self, name: str, node: Node) -> None:
        """After the metas that it uses."""
        self._metas[name] = self.of(node)

    def of(self, node: Node) -> Causes:
        """Without any of them, its value is 0."""
        if isinstance(node, str):
            return self._of_rule(node)
        if isinstance(node, float):
            return None if node else frozenset()
        sign, *operands = node
        if sign in (">", ">="):
            bound = operands[1]
            excludes_zero = isinstance(bound, float) and (bound > 0 or sign == ">")
            return self.of(operands[0]) if excludes_zero else None
        if sign not in ("&&", "*", "||", "+"):
            return None
        known = [causes for causes in map(self.of, operands) if causes is not None]
        if sign in ("&&", "*"):
            return min(known, key=lambda causes: sum(map(self._frequency, causes)), default=None)
        return frozenset().union(*known) if len(known) == len(operands) else None

    def _of_rule(self, name: str) -> Causes:
        program = self._program
        if name == "local_tests_only":
            return None
        if name in program.metas:
            return self._metas[name]
        if name in program.calls:
            function = program.calls[name][0]
            cause = ONLINE if function.network else function.needs and VIEW_MARK + function.needs
            return frozenset([cause]) if cause else None
        rule = program.patterns.get(name)
        if rule and rule.deferred and rule.negated:
            return None
        return frozenset([name] if name in program else [])

    def _frequency(self, cause: str) -> float:
        """A guess: the longer a pattern, the less mail it matches."""
        rule = self._program.patterns.get(cause)
        return 1 / (1 + min(len(rule.source), 100)) if rule and not rule.negated else 1
