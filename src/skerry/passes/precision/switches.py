"""One program in f32 that rounds as `--to-precision` would, wherever a run-time switch says so.

It is compiled once, and then tells what any choice of layers costs.
"""

from __future__ import annotations

from typing import NamedTuple, final

import numpy as np

from skerry.build.builder import Builder
from skerry.ir.arrays import from_array
from skerry.ir.axes import axis_sizes
from skerry.ir.core import Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import enclosing_function, is_function
from skerry.ir.records import ISOLATED
from skerry.ir.symbol_closure import erase_unreachable
from skerry.ir.types import F32, I1, TensorType, Type, is_token, leaf_types, tensor_type
from skerry.passes.general.dce import dce
from skerry.passes.precision.layers import Part
from skerry.passes.precision.narrowing import Narrowing
from skerry.rewrite.composites import composite_name, composite_to_call
from skerry.rewrite.edits import change_signature
from skerry.rewrite.inline import inline_call

_LEAST_SWAPPED = 1 << 12
_KEEP_ALL_ELEMENTS = ("broadcast", "copy", "reshape", "transpose")


class Swap(NamedTuple):
    """A new argument of the entry function, which the caller rounds if `part` is narrowed.

    Its `source` is a large constant, or the input at that place. Rounding weights on each run would
    take longer than the model does.
    """

    part: Part
    source: ElementsAttr | int


def can_switch(narrowing: Narrowing, entry: Operation) -> bool:
    """Whether a switch can reach every op, which it cannot inside a `shard_map`."""
    tree = narrowing.flow.tree
    is_open = not any(op.regions and op.record.has(ISOLATED) for op in tree.sites)
    calls = [op for op in tree.sites if op.record.call is not None]
    return is_open and len(entry.regions[0].blocks) == 1 and set(calls) <= tree.callees.keys()


def add_switches(narrowing: Narrowing, entry: Operation) -> tuple[list[Part], list[Swap]]:
    """Change the module of `narrowing`. Returns what the arguments that `entry` gains must be.

    A boolean for each of the parts says whether it is narrowed. The swaps follow.
    """
    flow = narrowing.flow
    masked = flow.downstream(narrowing.saturated)
    operands = {
        op: [(at, op.operands[at] in masked) for at in narrowing.rounded_operands(op)]
        for op in narrowing.parts
    }
    for call, callee in flow.tree.callees.items():
        inline_call(composite_to_call(call) if composite_name(call) else call, callee, consume=True)
    for callee in flow.tree.callees.values():
        callee.erase()
    parts = {op: part for op, part in narrowing.parts.items() if enclosing_function(op) is entry}
    switched, count = list(dict.fromkeys(parts.values())), len(entry.body.arguments)
    rounder = _Rounder(narrowing, entry, switched)
    for op, part in parts.items():
        for at, saturates in operands[op]:
            op.set_operand(at, rounder.operand(op.operands[at], part, saturates))
        for result in narrowing.rounded_results(op):
            rounder.result(result, part)
    change_signature(entry, add_inputs=[value.type for value in entry.body.arguments[count:]])
    erase_unreachable(flow.module, lambda op: is_function(op) and op is not entry)
    dce(flow.module)
    return switched, rounder.swaps


@final
class _Rounder:
    def __init__(self, narrowing: Narrowing, entry: Operation, parts: list[Part]) -> None:
        self.swaps: list[Swap] = []
        self._narrowing, self._body = narrowing, entry.body
        self._rounded: dict[tuple[Value, Part], Value] = {}
        self._maps: dict[tuple[Type, bool], Operation] = {}
        self._places: dict[Value, int] = {}
        place = 0
        for argument in self._body.arguments:
            self._places[argument] = place
            place += sum(not is_token(leaf) for leaf in leaf_types([argument.type]))
        flags = self._body.add_arguments([tensor_type((), I1)] * len(parts))
        self._flags = dict(zip(parts, flags, strict=True))

    def result(self, value: Value, part: Part) -> None:
        uses, rounded = value.uses, self._switched(value, part, saturates=False)
        for user, at in uses:
            user.set_operand(at, rounded)
        self._rounded[rounded, part] = rounded

    def operand(self, value: Value, part: Part, saturates: bool) -> Value:
        if (value, part) not in self._rounded:
            self._rounded[value, part] = self._at_source(value, part, saturates)
        return self._rounded[value, part]

    def _at_source(self, value: Value, part: Part, saturates: bool) -> Value:
        """Rounding goes before a transpose or a broadcast, so that XLA can still fold those."""
        op, constant = value.op, self._narrowing.flow.constants.get(value)
        if op is not None and op.record.primitive in _KEEP_ALL_ELEMENTS:
            source = self.operand(op.operands[0], part, saturates)
            if source is op.operands[0]:
                return value
            return Builder.after(op).insert(op.clone({op.operands[0]: source})).result
        assert isinstance(value.type, TensorType)
        is_large = (value.type.element_count or 0) >= _LEAST_SWAPPED
        if is_large and value in self._places:
            return self._argument(value.type, Swap(part, self._places[value]))
        if op is None or constant is None:
            return self._switched(value, part, saturates)
        if is_large and not constant.is_splat:
            return self._argument(value.type, Swap(part, constant))
        narrow = self._narrowing.stored_as(constant, F32)
        if narrow == constant:
            return value
        builder = Builder.after(op)
        twin = builder.create(op.name, [], [value.type], {"value": narrow}).result
        return builder.stablehlo.select(self._flags[part], twin, value)

    def _switched(self, value: Value, part: Part, saturates: bool) -> Value:
        """A `map` hides that the value is used twice.

        XLA would otherwise repeat a chain of such ops for each link, and transpose around each
        convolution, which more than doubles the time of a run and of compiling.
        """
        flag, narrowing = self._flags[part], self._narrowing
        op, block = value.op, value.block
        assert block is not None
        assert isinstance(value.type, TensorType)
        builder = Builder.at_start(block) if op is None else Builder.after(op)
        ops = builder.stablehlo

        def switch(wide: Value, is_on: Value) -> Value:
            held = wide
            if saturates:
                low, high = [from_array(np.float32(sign * narrowing.largest)) for sign in (-1, 1)]
                held = ops.clamp(ops.constant(low), wide, ops.constant(high))
            return ops.select(is_on, ops.convert(ops.convert(held, narrowing.element), F32), wide)

        if not value.type.element_count:
            return switch(value, flag)
        # Copying a switch for the same type is several times faster than building one.
        if (known := self._maps.get((value.type, saturates))) is not None:
            spread = known.operands[1].op
            assert spread is not None
            flags = builder.insert(spread.clone({spread.operands[0]: flag})).result
            copy = known.clone(dict(zip(known.operands, (value, flags), strict=True)))
            return builder.insert(copy).result
        shape = axis_sizes(value.type)
        flags = ops.broadcast_in_dim(flag, shape, [])
        result = ops.map([value, flags], list(range(len(shape))), switch)
        assert result.op is not None
        self._maps[value.type, saturates] = result.op
        return result

    def _argument(self, type: Type, swap: Swap) -> Value:
        self.swaps.append(swap)
        return self._body.add_arguments([type])[0]
