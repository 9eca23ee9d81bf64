"""`--fold-constants`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable
from typing import Any, NamedTuple

from skerry.analysis.captures import captured_values, with_descendants
from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.frameworks.client import CrashError, RefusedError
from skerry.frameworks.conventions import XlaProgram
from skerry.frameworks.xla import run_in_worker
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, ResourceAttr, dense_attr
from skerry.ir.functions import create_function, create_return
from skerry.ir.records import CONSTANT
from skerry.ir.strings import to_bytes
from skerry.ir.types import (
    ComplexType,
    FloatType,
    IntegerType,
    TensorType,
    function_type,
    tensor_type,
)
from skerry.rewrite.rewriter import Rewriter
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

_REFUSALS = (RefusedError, CrashError)
_MOVES = ("broadcast", "broadcast_in_dim", "reshape", "reverse", "slice", "transpose")
_ELEMENTWISE = frozenset(
    """
    abs acos acosh add and asin asinh atan atan2 atanh cbrt ceil clamp compare complex convert cosh
    cosine count_leading_zeros digamma divide erf erf_inv erfc exp2 exponential
    exponential_minus_one floor fma imag is_finite lgamma log log2 log_plus_one logistic maximum
    minimum multiply negate not or popcnt power real reduce_precision remainder round_nearest_afz
    round_nearest_even rsqrt select shift_left shift_right_arithmetic shift_right_logical sign sine
    sinh sqrt square subtract tan tanh xor
    """.split()  # noqa: SIM905
)
_NOT_CONSTANT = ("optimization_barrier", "partition_id", "replica_id", "rng_bit_generator")
"""They have no effects, but their results are meant to be unknown, or depend on the device."""


def fold_constants(module: Module, *, max_elements: int = 65536) -> None:
    """Replace StableHLO and CHLO ops on constants by their results, which XLA computes.

    An op is folded only if none of its operands and results has more than `max-elements`, and no
    result has more elements than the constants that it comes from store. So a splat is never
    expanded, nor a broadcast. What is done to all elements of splats alike gives a splat, at any
    size. Calls, loops, composites, barriers, elided constants and ops with attributes such as a
    sharding stay. So does an op that XLA refuses, with a warning. XLA runs on the CPU, which needs
    JAX.
    """
    with Rewriter(module) as rewriter:
        computed = _fold(module, rewriter.effects, max_elements)
        if not computed:
            return
        from skerry.ir.arrays import from_array

        for value, array in computed.items():
            stated = from_array(array, _tensor(value).element)
            assert isinstance(stated, DenseAttr)
            constant = dense_attr(_tensor(value), stated.data)
            value.replace_uses_with(Builder.before(_definer(value)).stablehlo.constant(constant))
        rewriter.erase_dead([_definer(value) for value in computed])


def _fold(module: Module, effects: Effects, limit: int) -> dict[Value, Any]:
    """The array for each value to replace. One run computes all, unless XLA refuses an op."""
    refused: set[Hashable] = set()
    while True:
        known = _known_values(module, effects, limit, refused)
        wanted = _wanted(known)
        try:
            return dict(zip(wanted, _evaluate(known, wanted), strict=True)) if wanted else {}
        except _REFUSALS as error:
            op, reason = _first_refused(known, wanted, error)
            op.warn(f"stays, and so do others like it: {clip(reason, 300)}")
            refused.add(_form(op))


def _first_refused(
    known: dict[Value, _Known], wanted: list[Value], error: Error
) -> tuple[Operation, str]:
    """The op that `error` is about, found by halving the program, and what XLA says of it."""
    needed = _needed(known, wanted)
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


class _Known(NamedTuple):
    """Of a value that constants decide: whether all its elements are sure to be equal, and how
    many elements those constants store, or at most the value's own number."""

    is_splat: bool
    stored: int


def _known_values(
    module: Module, effects: Effects, limit: int, refused: set[Hashable]
) -> dict[Value, _Known]:
    """In an order in which they can be computed."""
    known: dict[Value, _Known] = {}
    for op in module.walk("stablehlo.*", "chlo.*"):
        inputs = captured_values([op]) if op.regions else list(op.operands)
        if not all(value in known for value in inputs) or not _can_fold(op, effects):
            continue
        if refused and _form(op) in refused:
            continue
        kind, sizes = _kind(op), [_size(value) for value in (*inputs, *op.results)]
        if op.record.has(CONSTANT):
            stated = op.attrs.get("value")
            if isinstance(stated, DenseAttr) and stated.is_splat:
                known[op.result] = _Known(True, 1)
            elif sizes[0] <= limit and not (isinstance(stated, ResourceAttr) and stated.is_elided):
                known[op.result] = _Known(False, sizes[0])
        elif (kind in _MOVES or kind in _ELEMENTWISE) and all(known[v].is_splat for v in inputs):
            known[op.result] = _Known(True, 1)
        elif max(sizes) <= limit:
            stored = sum(known[value].stored for value in inputs) if inputs else limit
            for result in op.results:
                known[result] = _Known(False, min(stored, _size(result)))
    return known


def _can_fold(op: Operation, effects: Effects) -> bool:
    if not op.results or not all(map(_is_array, op.results)) or not effects.is_repeatable(op):
        return False
    return all(
        inner.dialect in ("stablehlo", "chlo")
        and inner.record.control is None
        and _kind(inner) not in _NOT_CONSTANT
        and not _kind(inner).startswith("custom")
        and inner.attrs.entries.keys() <= inner.record.attributes.keys()
        for inner in with_descendants([op])
    )


def _wanted(known: dict[Value, _Known]) -> list[Value]:
    """The results to store: the last ones on each path that are small enough."""
    wanted: list[Value] = []
    replaced: set[Operation] = set()
    for op in reversed(dict.fromkeys(map(_definer, known))):
        if not op.operands:
            continue
        used = [value for value in op.results if not replaced.issuperset(value.users)]
        if all(known[value].is_splat or known[value].stored >= _size(value) for value in used):
            wanted += used
            replaced.update(with_descendants([op]))
    return wanted[::-1]


def _needed(known: dict[Value, _Known], wanted: list[Value]) -> list[Value]:
    """`wanted` and all that they are computed from, in order."""
    needed = set(wanted)
    for value in reversed(known):
        if value in needed:
            needed.update(captured_values([_definer(value)]))
    return [value for value in known if value in needed]


def _evaluate(known: dict[Value, _Known], wanted: list[Value]) -> list[Any]:
    """One program computes all. A splat is a scalar in it, until an op needs it whole."""
    body = Block()
    builder = Builder.at_end(body)
    computed: dict[Value, Value] = {}
    for op in dict.fromkeys(map(_definer, _needed(known, wanted))):
        builder.origin = op
        if known[op.results[0]].is_splat:
            computed[op.result] = _on_scalars(builder, op, [computed[v] for v in op.operands])
            continue
        mapping = {v: _whole(builder, v, computed[v]) for v in captured_values([op])}
        computed.update(zip(op.results, builder.insert(op.clone(mapping)).results, strict=True))
    results = [computed[value] for value in wanted]
    body.append(create_return(results, None))
    program = Module()
    program.add_region(Region(Block()))
    type = function_type([], [value.type for value in results])
    program.body.append(create_function("main", type, Region(body)))
    text = to_bytes(to_text(program, PrintOptions(generic=True, inline_resources=True)))
    return run_in_worker(XlaProgram(text), [[]], "fold constants on XLA")[0]


def _on_scalars(builder: Builder, op: Operation, operands: list[Value]) -> Value:
    scalar = tensor_type((), _tensor(op.result).element)
    if op.record.has(CONSTANT):
        return builder.stablehlo.constant(dense_attr(scalar, op.attr("value", DenseAttr).data))
    if _kind(op) in _MOVES:
        return operands[0]
    return builder.create(op.name, operands, [scalar], op.attrs).result


def _whole(builder: Builder, original: Value, computed: Value) -> Value:
    if computed.type is original.type:
        return computed
    return builder.stablehlo.broadcast_in_dim(computed, original.type, [])


def _definer(value: Value) -> Operation:
    assert value.op is not None
    return value.op


def _kind(op: Operation) -> str:
    return op.name.partition(".")[2]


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
