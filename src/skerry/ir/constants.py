"""Which values follow from constants alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from skerry.ir.captures import captured_values, with_descendants
from skerry.ir.control import OPERANDS, Loop
from skerry.ir.core import Operation, Value
from skerry.ir.records import NEVER_CONSTANT, PURE
from skerry.ir.symbols import symbol_references

_Fact = TypeVar("_Fact")


class Constants(Generic[_Fact]):
    """The ops whose inputs are all constant, each with what its user needs to know of it.

    `describe` gets such an op and the facts on its inputs. It returns the fact on the op, such as
    the cost of computing it, or None to treat the op as no constant.
    """

    def __init__(self, describe: Callable[[Operation, list[_Fact]], _Fact | None]) -> None:
        self.facts: dict[Operation, _Fact] = {}
        """In an order in which the ops can be computed."""
        self._describe = describe
        self._positions: dict[Operation, int] = {}

    def add(self, ops: Iterable[Operation]) -> None:
        """Look at `ops`, each of which comes after those that it uses."""
        for op in ops:
            inputs = self._input_facts(op)
            fact = None if inputs is None else self._describe(op, inputs)
            if fact is not None:
                self.facts[op], self._positions[op] = fact, len(self._positions)

    def of(self, value: Value) -> _Fact | None:
        return None if value.op is None else self.facts.get(value.op)

    def ops_for(
        self, values: Iterable[Value], follows: Callable[[Operation, Value], bool] | None = None
    ) -> list[Operation]:
        """The ops that compute the constant `values`, in order. `follows` may stop the search."""
        found: set[Operation] = set()
        pending = list(values)
        while pending:
            value = pending.pop()
            op = value.op
            is_new = op is not None and op in self.facts and op not in found
            if op is not None and is_new and (follows is None or follows(op, value)):
                found.add(op)
                pending += inputs_of(op)
        return sorted(found, key=lambda op: self._positions[op])

    def _input_facts(self, op: Operation) -> list[_Fact] | None:
        facts: list[_Fact] = []
        for value in op.operands:
            fact = self.of(value)
            if fact is None:
                return None
            facts.append(fact)
        if op.has_regions:
            known = [self.of(value) for value in inputs_of(op)]
            facts = [fact for fact in known if fact is not None]
            return facts if len(facts) == len(known) else None
        return facts


def inputs_of(op: Operation) -> list[Value]:
    """The operands of `op`, and what its regions take from outside."""
    return captured_values([op]) if op.has_regions else list(op.operands)


def is_function_of_inputs(op: Operation) -> bool:
    """Whether `op` gives the same results whenever and wherever it gets the same inputs."""
    for inner in with_descendants([op]):
        record = inner.record
        if record.effects != PURE or record.has(NEVER_CONSTANT) or symbol_references(inner.attrs):
            return False
    return True


def ignores_arguments(value: Value) -> bool:
    """Whether `value` is constant, or varies only with the trips of loops as a counter does."""
    pending, seen = [value], {value}
    while pending:
        sources = _sources(pending.pop())
        if sources is None:
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def _sources(value: Value) -> list[Value] | None:
    op, block = value.op, value.block
    if op is not None:
        return inputs_of(op) if is_function_of_inputs(op) else None
    loop = block.parent if block else None
    control = loop.record.control if loop else None
    if loop is None or block is None or block.region is None or not isinstance(control, Loop):
        return None
    ports = control.argument_sources(loop, loop.regions.index(block.region), value.index)
    return [
        (loop if port.body == OPERANDS else loop.regions[port.body].entry.terminator).operands[
            port.index
        ]
        for port in ports
    ]
