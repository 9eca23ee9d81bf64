"""Which ops round what they take and give, and how values in f32 travel between them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Final, final

from skerry.analysis.structure import blocks_of
from skerry.ir.captures import region_captures
from skerry.ir.constants import inputs_of
from skerry.ir.control import OPERANDS, Branch, Loop, Port
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.elements import ElementsAttr, ResourceAttr
from skerry.ir.records import CONSTANT, DIRECTIVE, ELEMENTWISE, MOVES_DATA
from skerry.ir.types import F32, I1, ComplexType, IntegerType, TensorType, element_type
from skerry.passes.precision.layers import CallTree, Part, kind_of

Slot = tuple[Operation, int]
"""An op, and the place of one of its operands."""

_HLO: Final = ("stablehlo", "mhlo", "chlo")
_PRODUCTS: Final = ("dot", "dot_general", "convolution", "dynamic_conv")
_COMBINING: Final = ("reduce", "reduce_window", "scatter", "select_and_scatter", "sort")
_CHOOSING: Final = ("compare", "maximum", "minimum", "select", "return")
_BOUND_TO_BITS: Final = ("next_after", "uniform_quantize", "uniform_dequantize")


class Role(Enum):
    MATRIX = "matrix"
    """A dot or a convolution. It takes narrow operands, and accumulates in f32."""
    VECTOR = "vector"
    """It takes narrow operands, and gives narrow results."""
    SUM = "sum"
    """It accumulates in f32. Only a weight is rounded for it."""


@final
class Flow:
    """The f32 `values` of a module, whose calls it first gives functions of their own.

    An op with one of the `roles` can be narrowed. A value with `sources` is only carried: by a
    reshape or the like, into a callee, or round a loop. So it may have either type, as may a
    constant or an iota, whose sources are empty. Any other op needs f32.
    """

    def __init__(self, module: Module) -> None:
        for op in module.descendants():
            if op.dialect == "tf" and any(map(is_f32, op.results)):
                raise op.error("is not StableHLO: run --to-stablehlo first")
            drop_if_idle(op)
        self.module, self.tree = module, CallTree(module)
        self.values: list[Value] = []
        self.roles: dict[Operation, Role] = {}
        self.sources: dict[Value, list[Slot]] = {}
        self.targets: dict[Slot, list[Value]] = {}
        self.constants: dict[Value, ElementsAttr] = {}
        for function in self.tree.roots:
            self._add_arguments(function)
        for op in self.tree.sites:
            self._add(op)
        for value, slots in self.sources.items():
            for slot in slots:
                self.targets.setdefault(slot, []).append(value)
        loops = [op for op in self.tree.sites if op.dialect in _HLO and kind_of(op) == "while"]
        for op in [*self._index_arithmetic(), *[op for loop in loops for op in self._ending(loop)]]:
            self.roles.pop(op, None)

    def parts(self) -> dict[Operation, Part]:
        return {
            op: Part(self.tree.sites[op].layer, "matrix" if role is Role.MATRIX else "vector")
            for op, role in self.roles.items()
        }

    def downstream(self, values: Iterable[Value]) -> set[Value]:
        """`values`, and those that they are carried into."""
        return _closure(
            values, lambda value: [new for slot in value.uses for new in self.targets.get(slot, ())]
        )

    def upstream(self, values: Iterable[Value]) -> set[Value]:
        """`values`, those that they are carried from, and those that must have the same type."""

        def before(value: Value) -> list[Value]:
            slots = self.sources.get(value, ())
            return [*self._carried_from(value), *[v for slot in slots for v in self.targets[slot]]]

        return _closure(values, before)

    def _carried_from(self, value: Value) -> list[Value]:
        return [op.operands[at] for op, at in self.sources.get(value, ())]

    def _add_arguments(self, op: Operation) -> None:
        self.values += [v for block in blocks_of(op) for v in block.arguments if is_f32(v)]

    def _add(self, op: Operation) -> None:
        results = list(filter(is_f32, op.results))
        self.values += results
        callee, control, kind = self.tree.callees.get(op), op.record.control, kind_of(op)
        slots = [(op, at) for at, value in enumerate(op.operands) if is_f32(value)]
        if control is not None:
            self._add_arguments(callee or op)
            if callee is not None or (isinstance(control, Loop | Branch) and op.dialect in _HLO):
                self._add_ports(op, blocks_of(callee or op))
        elif op.record.has(CONSTANT):
            value = op.attrs.get("value")
            has_data = not (isinstance(value, ResourceAttr) and value.is_elided)
            if results and op.dialect in _HLO and isinstance(value, ElementsAttr) and has_data:
                self.sources[op.result], self.constants[op.result] = [], value
        elif kind == "optimization_barrier":
            self.sources |= {result: [(op, result.index)] for result in results}
        elif op.record.has(MOVES_DATA) or op.record.forwards or kind == "select":
            self.sources |= dict.fromkeys(results, slots)
        elif op.record.primitive == "iota":
            self.sources |= {result: [] for result in results}
        elif slots and op.dialect in _HLO and (role := _role(op)) is not None:
            self.roles[op] = role

    def _add_ports(self, op: Operation, bodies: list[Block]) -> None:
        control = op.record.control
        assert control is not None

        def slots(ports: list[Port]) -> list[Slot]:
            return [
                (op if port.body == OPERANDS else bodies[port.body].terminator, port.index)
                for port in ports
            ]

        for number, body in enumerate(bodies):
            for argument in filter(is_f32, body.arguments):
                self.sources[argument] = slots(control.argument_sources(op, number, argument.index))
        for result in filter(is_f32, op.results):
            self.sources[result] = slots(control.result_sources(op, result.index))

    def _index_arithmetic(self) -> list[Operation]:
        """The ops that compute integers from integers through floats, as resizing an image does.

        Rounding there would pick other elements, and bf16 cannot count beyond 256.
        """

        def after(value: Value) -> list[Value]:
            computed = [new for op in value.users if op in self.roles for new in op.results]
            carried = [new for slot in value.uses for new in self.targets.get(slot, ())]
            return list(filter(is_f32, computed)) + carried

        def before(value: Value) -> list[Value]:
            op = value.op
            earlier = op.operands if op and op in self.roles else self._carried_from(value)
            return [one for one in earlier if is_f32(one) and one not in data]

        indices = [value for value in self.values if any(map(_gives_integer, value.users))]
        inputs = [
            value
            for value in self.values
            if value not in self.sources
            and (value.op is None or self.roles.get(value.op) in (None, Role.MATRIX))
        ]
        data = _closure(inputs if indices else [], after)
        found = _closure([value for value in indices if value not in data], before)
        return [value.op for value in found if value.op is not None]

    def _ending(self, loop: Operation) -> list[Operation]:
        """The arithmetic in `loop` that its condition tests. Rounded, it might never end."""
        condition, body = blocks_of(loop)
        carried = [value for block in (condition, body) for value in block.arguments]
        outside = set(region_captures(loop.regions))

        def before(value: Value) -> list[Value]:
            op = value.op
            if op is None:
                earlier = [body.terminator.operands[value.index]] if value in carried else []
            else:
                bodies = blocks_of(self.tree.callees.get(op, op))
                earlier = inputs_of(op) + [v for one in bodies for v in one.terminator.operands]
            return [v for v in earlier if element_type(v.type) in (F32, I1) and v not in outside]

        tested = [value for value in condition.terminator.operands[:1] if value not in outside]
        return [value.op for value in _closure(tested, before) if value.op is not None]


def is_f32(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.element is F32


def is_convert(op: Operation) -> bool:
    return op.record.primitive == "convert" and op.dialect in _HLO


def drop_if_idle(op: Operation) -> None:
    """Erase a convert that changes nothing."""
    if is_convert(op) and op.operands[0].type is op.result.type and not op.attrs.entries:
        op.replace_with(op.operands[0])


def _gives_integer(op: Operation) -> bool:
    return is_convert(op) and isinstance(element_type(op.result.type), IntegerType)


def _role(op: Operation) -> Role | None:
    kind = kind_of(op)
    if kind in _PRODUCTS:
        is_plain = all(map(is_f32, (*op.operands[:2], op.result))) and "algorithm" not in op.attrs
        return Role.MATRIX if is_plain else None
    if kind in _COMBINING:
        return Role.VECTOR if _only_chooses(op) else Role.SUM
    is_arithmetic = (
        op.record.has(ELEMENTWISE)
        or kind.startswith("broadcast_")
        or kind == "batch_norm_inference"
    )
    is_complex = any(isinstance(element_type(type), ComplexType) for type in op.result_types)
    if not is_arithmetic or is_complex or op.record.has(DIRECTIVE) or kind in _BOUND_TO_BITS:
        return None
    return Role.VECTOR


def _only_chooses(op: Operation) -> bool:
    """Whether the body of `op` picks among elements, as a maximum does, and adds none up."""
    floats = [one for one in op.descendants() if any(map(is_f32, (*one.operands, *one.results)))]
    is_closed = not any(map(is_f32, region_captures(op.regions)))
    return is_closed and all(kind_of(one) in _CHOOSING for one in floats)


def _closure(seeds: Iterable[Value], step: Callable[[Value], Iterable[Value]]) -> set[Value]:
    found = set(seeds)
    pending = list(found)
    while pending:
        for value in step(pending.pop()):
            if value not in found:
                found.add(value)
                pending.append(value)
    return found
