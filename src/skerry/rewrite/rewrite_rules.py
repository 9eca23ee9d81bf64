"""Rules: a pattern, its replacement and perhaps a condition, each a plain function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, final

from skerry.analysis.annotations import PLACEMENT, only_describes_boundary, placement_of
from skerry.analysis.effects import Effects
from skerry.analysis.splats import splat_of
from skerry.build.builder import Builder
from skerry.ir.captures import captured_values
from skerry.ir.core import Operation, Value, erase_ops
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import dialect_of
from skerry.ir.records import CONSTANT, PURE, OpRecord
from skerry.ir.types import I1, TensorType, element_type
from skerry.rewrite.edits import cast, create_constant, inherit_placement
from skerry.rewrite.matcher import Search
from skerry.rewrite.pattern_nodes import Node, OpNode, Variable
from skerry.rewrite.patterns import DeclarativePattern, apply_patterns
from skerry.rewrite.wrapping import Decompositions, Wrapping

_GLANCE: Final = 2
"""How many ops deep to look before starting a search."""
_HINTS: Final = ("_class", "_XlaHasReferenceVars", "_XlaInferredShapes")
"""Attributes that say nothing of what an op computes, or of where it must."""


@final
class Match:
    """What a pattern found. `root` is the op to replace, and `ops` all that it covers, in order."""

    def __init__(self, search: Search) -> None:
        self.root = search.root
        self._search = search

    @property
    def ops(self) -> list[Operation]:
        search = self._search
        found = [*[op for op, _ in search.ops], *search.passed, *_twin_ops(search)]
        return sorted({op for op in found if op.block is self.root.block}, key=lambda op: op.order)


@final
class Rule(DeclarativePattern):
    """Replaces each match of `pattern` for which `condition` holds. `apply_patterns` runs it.

    `pattern` takes a builder and its variables. `replacement` takes a builder, and returns the new
    values, or None to decline. It and `condition` also take whichever variables they name, and
    `match`. With `copy`, ops inside the match may be needed elsewhere, and then stay. An op
    with an attribute outside its schema stops the rule, unless the pattern names that or the
    replacement `keeps_attributes`.
    """

    def __init__(
        self,
        pattern: Callable[..., Any],
        replacement: Callable[..., Any] | Wrapping,
        condition: Callable[..., Any] | None = None,
        *,
        copy: bool = False,
        keeps_attributes: bool = False,
        name: str = "",
    ) -> None:
        from skerry.rewrite.tracing import parameter_names, trace

        self.name: str = name or getattr(pattern, "__name__", "rule")
        traced = trace(pattern)
        self._pattern: Node = traced[0]
        self._results: list[int] = traced[1]
        self._nodes: dict[str, list[Node]] = traced[2]
        self._replacement = replacement
        self._condition = condition
        self._copy = copy
        self._keeps_attributes = keeps_attributes or isinstance(replacement, Wrapping)
        # A condition may begin as the pattern does. It has nothing to build, so it gets the match.
        for_match = ["match", "b", "builder", "_", *parameter_names(pattern)[:1]]
        self._for_condition: list[str] = self._wanted_by(condition, for_match)
        if isinstance(replacement, Wrapping):
            self._for_replacement: list[str] = self._wanted_by(replacement.attributes, for_match)
        elif not callable(replacement):
            raise Error(f"rule '{self.name}' needs a function or as_composite(...) to replace with")
        else:
            self._for_replacement = self._wanted_by(replacement, for_match, takes_builder=True)

    def __call__(self, module: Operation) -> None:
        """A rule is also a pass, which applies it everywhere."""
        apply_patterns(module, self)

    def explain(self, op: Operation) -> str:
        """Whether the rule matches with `op` as its last op, and if not, how far it got."""
        root = op
        while root.parent is not None:
            root = root.parent
        reason = self.attempt(op, Effects(root), Decompositions(root)).reason
        if not reason:
            return f"{self.name} matches at {op!r}"
        return f"{self.name} does not match at {op!r}: {reason}"

    def attempt(self, op: Operation, effects: Effects, decompositions: Decompositions) -> Search:
        """A search that keeps the `reason` why it failed, and says how `far` it got."""
        search = Search(op, lambda found: self._objection(found, effects, decompositions), True)
        if search.run(self._pattern):
            search.reason = ""
        return search

    def propose(
        self, op: Operation, effects: Effects, decompositions: Decompositions
    ) -> list[Value] | None:
        """Build the replacement of all results before `op`, but leave it to the caller to use."""
        search = Search(op, lambda found: self._objection(found, effects, decompositions))
        if not self.admits(op) or not search.run(self._pattern):
            return None
        is_whole = self._replaced(op) == list(op.results)
        return self._built(search, decompositions) if is_whole else None

    def may_start_at(self, record: OpRecord) -> bool:
        return self._pattern.may_start_at(record)

    def admits(self, op: Operation) -> bool:
        return self._pattern.admits(op, _GLANCE)

    def apply_at(self, op: Operation, effects: Effects, decompositions: Decompositions) -> bool:
        search = Search(op, lambda found: self._objection(found, effects, decompositions))
        return search.run(self._pattern) and self._replace(search, decompositions)

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"

    def _wanted_by(
        self, function: Any, for_match: list[str], takes_builder: bool = False
    ) -> list[str]:
        from skerry.rewrite.tracing import parameter_names

        names = parameter_names(function, [*self._nodes, "match"]) if callable(function) else []
        if takes_builder and names and names[0] != "**":
            first = names.pop(0)
            if first in self._nodes:
                raise Error(
                    f"the replacement of rule '{self.name}' must take a builder before '{first}'"
                )
        for name in names:
            if name not in self._nodes and name not in for_match and name != "**":
                known = ", ".join([*self._nodes, "match"])
                raise Error(f"rule '{self.name}' has no '{name}' to hand over, only {known}")
        if "**" not in names:
            return names
        return [*self._nodes, *[name for name in names if name in for_match]]

    def _arguments(self, names: list[str], search: Search) -> dict[str, object]:
        arguments: dict[str, object] = {}
        for name in names:
            arguments[name] = None if name in self._nodes else Match(search)
            for node in self._nodes.get(name, []):
                if node in search.bound:
                    arguments[name] = search.bound[node]
        return arguments

    def _replaced(self, root: Operation) -> list[Value]:
        return [root.results[index] for index in self._results] or list(root.results)

    def _objection(self, search: Search, effects: Effects, decompositions: Decompositions) -> str:
        root, wraps = search.root, isinstance(self._replacement, Wrapping)
        if self._results and max(self._results) >= len(root.results):
            return f"{root!r} has {len(root.results)} results"
        if wraps and decompositions.hold(root):
            return "it is inside the decomposition of a composite"
        # The replacement takes over the effects of the root, unless that stays for other results.
        may_stay = 0 < len(self._results) < len(root.results)
        for op in [*[op for op, _ in search.ops], *search.passed]:
            is_plain = op.record.effects == PURE and not op.regions and op.record.control is None
            if not is_plain and (op is not root or may_stay) and not effects.is_pure(op):
                return f"{op!r} may have effects"
        objection = "" if self._copy else self._needed_elsewhere(search)
        objection = objection or _lost_attribute(search, self._keeps_attributes)
        condition = self._condition
        if objection or condition is None:
            return objection
        holds = condition(**self._arguments(self._for_condition, search))
        return "" if holds else "the condition does not hold"

    def _needed_elsewhere(self, search: Search) -> str:
        root = search.root
        own = [op for op, _ in search.ops if not op.record.has(CONSTANT)]
        if isinstance(self._replacement, Wrapping):  # A decomposition has its own constants.
            own = [op for op in own if not op.operands or None in map(splat_of, op.operands)]
        # A broadcast of an input is no inner value, but a broadcast of an inner value is.
        for op in reversed(search.passed):
            if op.operands[0].op in own:
                own.append(op)
        inside = {*own, *search.passed, *_twin_ops(search)}
        replaced = self._replaced(root)
        for op in own:
            for value in op.results if op.block is root.block else ():
                for user, _ in [] if value in replaced else value.uses:
                    if user not in inside:
                        return f"{op!r} is also needed by {user!r}, and the rule may not copy"
        return ""

    def _replace(self, search: Search, decompositions: Decompositions) -> bool:
        root, new = search.root, self._built(search, decompositions)
        if new is None:
            return False
        for index, value in enumerate(self._replaced(root)):
            value.replace_uses_with(new[index])
        if not [result for result in root.results if result.is_used]:
            root.erase()
        return True

    def _built(self, search: Search, decompositions: Decompositions) -> list[Value] | None:
        root, replacement = search.root, self._replacement
        builder, mark = Builder.before(root), root.previous
        arguments, old = self._arguments(self._for_replacement, search), self._replaced(root)
        try:
            if isinstance(replacement, Wrapping):
                twins = dict(search.twins)
                ops, inputs = Match(search).ops, self._inputs(search)
                made: object = decompositions.wrap(replacement, arguments, ops, inputs, old, twins)
            else:
                with builder:
                    made = replacement(builder, **arguments)
            is_declined = made is None or made is False
            new = [] if is_declined else self._fitted(builder, mark, made, old, root)
        except Error as error:
            erase_ops(builder.ops_since(mark))
            problem = f"cannot be rewritten by rule '{self.name}': {error.diagnostics[0].message}"
            raise root.error(problem) from None
        except Exception:
            erase_ops(builder.ops_since(mark))
            raise
        if is_declined or (new == old and bool(old)):
            erase_ops(builder.ops_since(mark))
            return None
        if root.attrs.entries:
            inherit_placement(builder.ops_since(mark), placement_of(root))
        return new

    def _inputs(self, search: Search) -> list[Value]:
        """The values of the pattern's variables, in their order."""
        inputs: list[Value] = []
        for nodes in self._nodes.values():
            bound = search.bound.get(nodes[0]) if isinstance(nodes[0], Variable) else None
            items = bound if isinstance(bound, list) else [bound]
            inputs += [item for item in items if isinstance(item, Value)]
        return inputs

    def _fitted(
        self,
        builder: Builder,
        mark: Operation | None,
        made: object,
        old: list[Value],
        root: Operation,
    ) -> list[Value]:
        """What the replacement returned, as values of the types of `old`."""
        items: list[object] = [made]
        if isinstance(made, Operation):
            items = list(made.results)
        elif isinstance(made, (list, tuple)):
            items = list(made)
        if len(items) != len(old):
            raise Error(f"the replacement gives {len(items)} values for {len(old)}")
        for op in builder.ops_since(mark):
            if [value for value in captured_values([op]) if value.op is root]:
                raise Error(f"the new '{op.name}' uses the value that it is to replace")
        dialect, values = dialect_of(root), []
        for index, item in enumerate(items):
            type = old[index].type
            if isinstance(item, Value):
                value = item
            elif item is True and element_type(type) is not I1:
                raise Error("the replacement gives True, and not the new value")
            elif isinstance(type, TensorType) and type.element_count is not None:
                from skerry.ir.literals import literal_attr

                constant = literal_attr(item, type.element, type.shape or ())
                value = create_constant(builder, constant, dialect)
            else:
                raise Error(f"{clip(repr(item))} cannot become a value of type {type.text}")
            if value.type is not type:
                if not dialect.compatible(value.type, type):
                    raise Error(f"the replacement gives {value.type.text} for {type.text}")
                is_unranked = isinstance(value.type, TensorType) and value.type.shape is None
                if is_unranked and value.op in builder.ops_since(mark):
                    value.type = type
            values.append(cast(builder, value, type, dialect))
        return values


def _twin_ops(search: Search) -> list[Operation]:
    return [twin.op for twin, _ in search.twins if twin.op is not None]


def _lost_attribute(search: Search, is_kept: bool) -> str:
    """Why the ops cannot become one, if they run in different places or carry unknown marks."""
    described: list[tuple[Operation, OpNode | None]] = [*search.ops]
    described += [(op, None) for op in search.passed]
    is_placed = False
    for op, node in described:
        for name, value in op.attrs.entries.items():
            if name in PLACEMENT:
                is_placed = True
            elif not is_kept and name not in op.record.attributes and name not in _HINTS:
                is_named = node is not None and name in [test.name for test in node.tests]
                if not is_named and not only_describes_boundary(name, value):
                    return f"the attribute '{name}' of {op!r} would be lost"
    for op, _ in described if is_placed else []:
        if not op.record.has(CONSTANT) and placement_of(op) != placement_of(search.root):
            return f"{op!r} is placed elsewhere"
    return ""
