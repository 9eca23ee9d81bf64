"""Calls and control flow: which bodies an op runs, and how values pass in and out of them.

A body is one of the op's regions or, if the op names its bodies in attributes, a function.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Any, Final, final

from skerry.ir.attributes import ArrayAttr, DenseArrayAttr, SymbolRef
from skerry.ir.schema import AnyOp

OPERANDS: Final = -1
"""In place of a body's number: the op's own operands."""


@final
class Port:
    """Where a value comes from: the op's operand `index`, or what `body` yields at `index`."""

    __slots__ = ("body", "index")

    def __init__(self, body: int, index: int) -> None:
        self.body = body
        self.index = index


class Control:
    """The base of the kinds of control flow. By default values pass straight through one body.

    `callees` are the attributes that name the bodies, each one function or a list. The sources of
    a value that the op itself makes, such as a counter, are empty or lie beyond its ports.
    """

    def __init__(self, callees: Iterable[str] = ()) -> None:
        self.callees = (callees,) if isinstance(callees, str) else tuple(callees)

    def references(self, op: AnyOp) -> list[SymbolRef]:
        """The name of each body. Empty if the bodies are regions."""
        found: list[SymbolRef] = []
        for name in self.callees:
            named = op.attrs.get(name)
            listed = named.elements if isinstance(named, ArrayAttr) else (named,)
            found += [reference for reference in listed if isinstance(reference, SymbolRef)]
        return found

    def body_count(self, op: AnyOp) -> int:
        return len(self.references(op) if self.callees else op.regions)

    def body_name(self, body: int) -> str:
        return f"region {body}"

    def argument_sources(self, op: AnyOp, body: int, index: int) -> list[Port]:
        return [Port(OPERANDS, index)]

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        return [Port(0, index)]

    def passed_value(self, op: AnyOp, index: int) -> Any:
        """The value outside `op` that stands for all that its callees get as argument `index`."""
        ports = self.argument_sources(op, 0, index)
        is_operand = len(ports) == 1 and ports[0].index < len(op.operands)
        return op.operands[ports[0].index] if is_operand else None


@final
class Once(Control):
    """Runs its one region once, on its operands, and gives what that yields."""


@final
class Call(Control):
    """Runs the function that the attribute `callee` names, on its operands.

    It is `inlinable` if it means no more than the callee's body. `ignored` are attributes of its
    own that inlining may drop.
    """

    def __init__(self, callee: str, *, inlinable: bool = True, ignored: Iterable[str] = ()) -> None:
        super().__init__((callee,))
        self.callee = callee
        self.inlinable = inlinable
        self.ignored = frozenset(ignored)


class Selector(Enum):
    """How the first operand of a `Branch` chooses."""

    BOOLEAN = "boolean"
    """The first body if true, else the second."""
    INDEX = "index"
    """The body of that number, or the last if there is none."""
    CASES = "cases"
    """The body after the first that the attribute `cases` lists it for, or else the first."""


@final
class Branch(Control):
    """Runs the body that its first operand chooses, on its other operands."""

    def __init__(self, callees: Iterable[str] = (), *, selector: str = "boolean") -> None:
        super().__init__(callees)
        self.selector = Selector(selector)

    @property
    def is_boolean(self) -> bool:
        return self.selector is Selector.BOOLEAN

    def choose(self, op: AnyOp, selector: int) -> int:
        """The body that runs when the first operand has the value `selector`."""
        if self.is_boolean:
            return 0 if selector else 1
        if self.selector is Selector.CASES:
            cases = op.attr("cases", DenseArrayAttr).values
            return cases.index(selector) + 1 if selector in cases else 0
        last = self.body_count(op) - 1
        return selector if 0 <= selector < last else last

    def body_name(self, body: int) -> str:
        is_named = self.is_boolean and body < 2
        return ("then", "else")[body] if is_named else super().body_name(body)

    def argument_sources(self, op: AnyOp, body: int, index: int) -> list[Port]:
        # Old HLO hands each region an operand of its own.
        regions = op.regions
        is_own = len(op.operands) == 1 + len(regions) > 2 and all(
            len(region.blocks) == 1 and len(region.entry.arguments) == 1 for region in regions
        )
        return [Port(OPERANDS, 1 + (body if is_own else index))]

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        return [Port(body, index) for body in range(self.body_count(op))]


@final
class Loop(Control):
    """Runs a condition, and while that yields true a body, on values that start as its operands.

    If a condition region yields more than its verdict, the rest goes to the body or the results
    in place of its arguments.
    """

    def passes_on(self, op: AnyOp) -> bool:
        blocks = () if self.callees or not op.regions else op.regions[0].blocks
        end = blocks[-1].last if blocks else None
        return end is not None and len(end.operands) > 1

    def body_name(self, body: int) -> str:
        return "body" if body else "condition"

    def argument_sources(self, op: AnyOp, body: int, index: int) -> list[Port]:
        return self.result_sources(op, index) if body else [Port(OPERANDS, index), Port(1, index)]

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        return [Port(0, index + 1)] if self.passes_on(op) else self.argument_sources(op, 0, index)

    def passed_value(self, op: AnyOp, index: int) -> Any:
        return op.results[index] if index < len(op.results) else None


@final
class CountedLoop(Control):
    """Runs its region for each count from a start, to a stop, by a step: its first three operands.

    The region gets the count, then values that start as the other operands.
    """

    def argument_sources(self, op: AnyOp, body: int, index: int) -> list[Port]:
        return self.result_sources(op, index - 1) if index else []

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        return [Port(OPERANDS, index + 3), Port(0, index)]


@final
class Replicate(Control):
    """Runs its region in `n` replicas at once, and gives each yielded value of each replica.

    The first operands come in groups of `n`, one group for each argument. Each of the rest, as
    `operandSegmentSizes` counts them, is one argument of all replicas.
    """

    def replicas(self, op: AnyOp) -> int:
        return int(op.int_attr("n") or 1)

    def argument_sources(self, op: AnyOp, body: int, index: int) -> list[Port]:
        count = self.replicas(op)
        replicated = op.attr("operandSegmentSizes", DenseArrayAttr).values[0]
        if index * count < replicated:
            return [Port(OPERANDS, index * count + replica) for replica in range(count)]
        return [Port(OPERANDS, replicated + index - replicated // count)]

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        return [Port(0, index // self.replicas(op))]


@final
class Parallel(Control):
    """Runs all its regions at once, and gives what they yield, one region after another."""

    def result_sources(self, op: AnyOp, index: int) -> list[Port]:
        for body, region in enumerate(op.regions):
            count = len(region.entry.terminator.operands)
            if index < count:
                return [Port(body, index)]
            index -= count
        return []


@final
class Sharded(Control):
    """Runs its region on each device of a mesh, on that device's shard of each operand."""


ONCE: Final = Once()
