"""`--fold-constants`."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.frameworks.client import CrashError, RefusedError
from skerry.frameworks.jax.xla import run_in_worker
from skerry.ir.captures import captured_values, with_descendants
from skerry.ir.constants import Constants, inputs_of
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, ResourceAttr, dense_attr
from skerry.ir.records import CONSTANT, ELEMENTWISE, MOVES_DATA, NEVER_CONSTANT
from skerry.ir.types import (
    ComplexType,
    FloatType,
    IntegerType,
    TensorType,
    storage_size,
    tensor_type,
)
from skerry.rewrite.rewriter import Rewriter

_REFUSALS = (RefusedError, CrashError)
_SMALL = 4096
_MOST_FORCED = 1 << 26


def fold_constants(module: Module, *, max_elements: int = 65536) -> None:
    """Replace StableHLO and CHLO ops on constants by their results, which XLA computes.

    An op is folded only if none of its operands and results has more than `max-elements`, and no
    result has more elements than the constants that it comes from store. So a splat is never
    expanded, nor a broadcast. An elementwise op on splats is folded to a splat at any size. Calls,
    loops, composites, barriers, elided constants and ops with attributes such as a sharding stay.
    So does an op that XLA refuses, with a warning. XLA runs on the CPU, which needs JAX.
    """

    def is_worth_storing(value: Value, fact: _Known) -> bool:
        return bool(_definer(value).operands) and (fact.is_splat or fact.stored >= _size(value))

    _fold(module, _Limits(max_elements, max_elements, is_worth_storing))


def fold_weights(module: Module) -> bool:
    """Fold at any size, and say whether anything was. A result is stored if it is small, or takes
    no more bytes than the constants that it comes from."""

    def is_worth_storing(value: Value, fact: _Known) -> bool:
        is_spread = _definer(value).record.primitive == "broadcast" and _size(value) > fact.stored
        is_small = _size(value) <= _SMALL or fact.bytes >= _bytes(value)
        return fact.is_splat or (is_small and not is_spread and bool(_definer(value).operands))

    return _fold(module, _Limits(sys.maxsize, _SMALL, is_worth_storing))


def fold_where(module: Module, must_go: Callable[[Operation], bool]) -> None:
    """Store the results of the ops that `must_go`, if they follow from constants."""

    def is_worth_storing(value: Value, fact: _Known) -> bool:
        is_bounded = fact.is_splat or _size(value) <= max(_MOST_FORCED, fact.stored)
        return is_bounded and must_go(_definer(value))

    _fold(module, _Limits(sys.maxsize, _SMALL, is_worth_storing))


class _Known(NamedTuple):
    """Of a value that constants decide: whether all its elements are sure to be equal, how many
    elements and bytes those constants store, or at most its own, and the largest of them."""

    is_splat: bool
    stored: int = 1
    bytes: int = 0
    weight: Operation | None = None


class _Limits(NamedTuple):
    """No op with more than `elements` is computed. An `iota` counts as storing `generated`."""

    elements: int
    generated: int
    is_worth_storing: Callable[[Value, _Known], bool]


def _fold(module: Module, limits: _Limits) -> bool:
    with Rewriter(module) as rewriter:
        known, computed = _computed(module, rewriter.effects, limits)
        if not computed:
            return False
        from skerry.ir.arrays import from_array

        for value, array in computed.items():
            stated = from_array(array, _tensor(value).element)
            assert isinstance(stated, DenseAttr)
            builder, weight = Builder.before(_definer(value)), known.facts[_definer(value)].weight
            if weight is not None and weight.layer_name:
                builder.origin = weight
            constant = builder.stablehlo.constant(dense_attr(_tensor(value), stated.data))
            value.replace_uses_with(constant)
        rewriter.erase_dead([_definer(value) for value in computed])
    return True


def _computed(
    module: Module, effects: Effects, limits: _Limits
) -> tuple[Constants[_Known], dict[Value, Any]]:
    """The array for each value to replace. One run computes all, unless XLA refuses an op."""
    refused: set[Hashable] = set()
    while True:
        known = _known_values(module, effects, limits, refused)
        wanted = _wanted(known, limits)
        try:
            return known, dict(zip(wanted, _evaluate(known, wanted) if wanted else (), strict=True))
        except _REFUSALS as error:
            op, reason = _first_refused(known, wanted, error)
            op.warn(f"stays, and so do others like it: {clip(reason, 300)}")
            refused.add(_form(op))


def _first_refused(
    known: Constants[_Known], wanted: list[Value], error: Error
) -> tuple[Operation, str]:
    """The op that `error` is about, found by halving the program, and what XLA says of it."""
    needed = [value for op in known.ops_for(wanted) for value in op.results]
    errors = {len(needed) - 1: error}

    def is_refused(last: int) -> bool:
        try:
            _evaluate(known, needed[: last + 1])
        except _REFUSALS as refusal:
            errors[last] = refusal
        return last in errors

    first = bisect_left(range(len(needed) - 1), True, key=is_refused)
    return _definer(needed[first]), errors[first].diagnostics[0].message.partition("\n")[0]


def _form(op: Operation) -> Hashable:
    return op if op.regions else (op.name, op.attrs, *op.operand_types, *op.result_types)


def _known_values(
    module: Module, effects: Effects, limits: _Limits, refused: set[Hashable]
) -> Constants[_Known]:
    def describe(op: Operation, inputs: list[_Known]) -> _Known | None:
        if not _can_fold(op, effects) or (refused and _form(op) in refused):
            return None
        largest = max(map(_size, (*inputs_of(op), *op.results)))
        is_too_large = largest > limits.elements
        size, own_bytes = sum(map(_size, op.results)), sum(map(_bytes, op.results))
        if op.record.has(CONSTANT):
            stated = op.attrs.get("value")
            if isinstance(stated, DenseAttr) and stated.is_splat:
                return _Known(True)
            is_elided = isinstance(stated, ResourceAttr) and stated.is_elided
            return None if is_too_large or is_elided else _Known(False, size, own_bytes, op)
        if (op.record.has(ELEMENTWISE) or _rearranges(op)) and all(one.is_splat for one in inputs):
            return _Known(True)
        if is_too_large:
            return None
        stored = sum(one.stored for one in inputs) if inputs else limits.generated
        weights = [one.weight for one in inputs if one.weight is not None]
        weight = max(weights, key=lambda constant: _size(constant.result), default=None)
        taken = sum({id(one): one.bytes for one in inputs}.values())
        return _Known(False, min(stored, size), min(taken, own_bytes), weight)

    known = Constants(describe)
    known.add(module.walk("stablehlo.*", "chlo.*"))
    return known


def _rearranges(op: Operation) -> bool:
    return op.record.has(MOVES_DATA) and len(op.operands) == 1


def _can_fold(op: Operation, effects: Effects) -> bool:
    if not op.results or not all(map(_is_array, op.results)) or not effects.is_repeatable(op):
        return False
    return all(
        inner.dialect in ("stablehlo", "chlo")
        and inner.record.control is None
        and not inner.record.has(NEVER_CONSTANT)
        and inner.attrs.entries.keys() <= inner.record.attributes.keys()
        for inner in with_descendants([op])
    )


def _wanted(known: Constants[_Known], limits: _Limits) -> list[Value]:
    """The results to store: the last ones on each path that are small enough."""
    wanted: list[Value] = []
    replaced: set[Operation] = set()
    for op, fact in reversed(known.facts.items()):
        if op.record.has(CONSTANT):
            continue
        used = [value for value in op.results if not replaced.issuperset(value.users)]
        if all(limits.is_worth_storing(value, fact) for value in used):
            wanted += used
            replaced.update(with_descendants([op]))
    return wanted[::-1]


def _evaluate(known: Constants[_Known], wanted: list[Value]) -> list[Any]:
    """One program computes all. A splat is a scalar in it, until an op needs it whole."""
    from skerry.frameworks.jax.xla_programs import program_of

    body = Block()
    builder = Builder.at_end(body)
    computed: dict[Value, Value] = {}
    for op in known.ops_for(wanted):
        builder.origin = op
        if known.facts[op].is_splat:
            computed[op.result] = _on_scalars(builder, op, [computed[v] for v in op.operands])
            continue
        mapping = {v: _whole(builder, v, computed[v]) for v in captured_values([op])}
        computed.update(zip(op.results, builder.insert(op.clone(mapping)).results, strict=True))
    program = program_of(body, [computed[value] for value in wanted])
    return run_in_worker(program, [[]], "fold constants on XLA")[0]


def _on_scalars(builder: Builder, op: Operation, operands: list[Value]) -> Value:
    scalar = tensor_type((), _tensor(op.result).element)
    if op.record.has(CONSTANT):
        return builder.stablehlo.constant(dense_attr(scalar, op.attr("value", DenseAttr).data))
    if _rearranges(op):
        return operands[0]
    return builder.create(op.name, operands, [scalar], op.attrs).result


def _whole(builder: Builder, original: Value, computed: Value) -> Value:
    if computed.type is original.type:
        return computed
    return builder.stablehlo.broadcast_in_dim(computed, original.type, [])


def _definer(value: Value) -> Operation:
    assert value.op is not None
    return value.op


def _is_array(value: Value) -> bool:
    type = value.type
    if not isinstance(type, TensorType) or not type.element_count or type.encoding:
        return False
    return isinstance(type.element, (IntegerType, FloatType, ComplexType))


def _tensor(value: Value) -> TensorType:
    if not isinstance(value.type, TensorType):
        raise Error(f"expected a tensor, not {value.type.text}")
    return value.type


def _size(value: Value) -> int:
    return _tensor(value).element_count or 0


def _bytes(value: Value) -> int:
    return storage_size(value.type) or 0
