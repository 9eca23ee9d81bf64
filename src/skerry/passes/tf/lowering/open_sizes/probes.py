"""Keeping static lowerings from hiding how a program depends on its sizes.

TensorFlow folds all that follows from sizes. Sums and products can be recovered from the numbers.
Any other step gets a barrier, so that it is computed at run time. Where it decides a shape and must
be folded, it gets a probe, which reports its operands, and a rule here gives its formula.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from skerry.build.builder import Builder
from skerry.ir.attributes import DictAttr, IntegerAttr, StringAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.records import ELEMENTWISE
from skerry.ir.types import I32, IntegerType, element_type, storage_size
from skerry.passes.tf.lowering.open_sizes.formulas import (
    Formula,
    NoFormulaError,
    Solver,
    apply,
    number,
)
from skerry.passes.tf.lowering.values import (
    Array,
    constant_of,
    is_constant,
    is_open,
    rank_of,
    shape_of,
    shape_operands,
    static_shape,
)

_PROBE, _BARRIER = "tf.SkerryProbe", "tf.XlaSharding"
_NO_SHARDING = DictAttr({"sharding": StringAttr(""), "_XlaSharding": StringAttr("")})
SIZE_READERS = ("tf.Shape", "tf.ShapeN", "tf.Size", "tf.Rank", "tf.VariableShape")
_LIST_READERS = ("tf.TensorListLength", "tf.TensorListElementShape", "tf.TensorArraySizeV3")
_FILLS = ("tf.OnesLike", "tf.ZerosLike")
_POLYNOMIAL = {
    *("Add", "AddN", "AddV2", "BroadcastArgs", "BroadcastGradientArgs", "BroadcastTo", "Concat"),
    *("ConcatOffset", "ConcatV2", "Cumprod", "Cumsum", "DynamicStitch", "EnsureShape", "Fill"),
    *("ExpandDims", "Identity", "IdentityN", "Mul", "Neg", "Pack", "Pad", "Prod", "Range", "Sub"),
    *("Reshape", "ReverseV2", "Split", "Square", "Squeeze", "StopGradient", "Sum", "Tile"),
    *("TensorScatterUpdate", "Transpose", "Unpack"),
}
# These are polynomials of truth values, each of which has a probe.
_LOGICAL = ("tf.All", "tf.Any", "tf.Logical", "tf.Select")
_INDEXING = ("tf.GatherV2", "tf.GatherNd", "tf.Slice", "tf.SplitV", "tf.StridedSlice")
_ON_DIAGONALS = ("tf.MatrixDiagPart", "tf.MatrixSetDiag", "tf.Qr", "tf.Svd")
_MAY_BE_IDLE = ("tf.Slice", "tf.Pad", "tf.SpaceToBatch", "tf.BatchToSpace")
# Lowering turns a read of what these stored into the value itself.
_STORES = (
    *("tf.Assign", "tf.TensorArrayScatter", "tf.TensorArrayWrite", "tf.TensorListFromTensor"),
    *("tf.TensorListScatter", "tf.TensorListSetItem"),
)
_MOST_NUMBERS = 64


def size_values(function: Operation) -> set[Value]:
    """The values that follow from open sizes and constants alone, or may once they are folded."""
    found: set[Value] = set()
    for op in function.descendants():
        if op.name in _LIST_READERS or (op.name in SIZE_READERS and _reads_open_size(op)):
            found.update(op.results)
        elif op.is_terminator and op.parent and op.parent.name in ("tf.IfRegion", "tf.CaseRegion"):
            pairs = zip(op.operands, op.parent.results, strict=True)
            found.update(
                result for value, result in pairs if value in found and not is_open(result)
            )
        elif op.record.effects == () and not found.isdisjoint(op.operands) and _is_known(op, found):
            found.update(value for value in op.results if not _grows(value))
        elif op.name == "tf.WhileRegion":
            for row in (op.results, *[region.entry.arguments for region in op.regions]):
                found.update(row[at] for at, value in enumerate(op.operands) if value in found)
        elif not found.isdisjoint(op.operands) and _mixes_with_data(op, found):
            found.update(op.results)
    return found


def _mixes_with_data(op: Operation, sizes: set[Value]) -> bool:
    """Whether folding may take a size out of its result again, as in `tf.stack([n, x])[0]`."""
    if op.name[3:] not in _POLYNOMIAL and not op.name.startswith("tf.Select"):
        return False
    is_held = not sizes.isdisjoint(set(op.operands).difference(shape_operands(op)))
    is_small = op.name == "tf.ConcatV2" or not any(map(is_open, op.results))
    return is_held and is_small and _is_on_integers(op)


def _is_known(op: Operation, sizes: set[Value]) -> bool:
    return not op.regions and all(value in sizes or is_constant(value) for value in op.operands)


def _reads_open_size(op: Operation) -> bool:
    return op.name == "tf.VariableShape" or any(map(is_open, op.operands))


def _grows(value: Value) -> bool:
    """Whether its own shape varies, unlike that of a list of sizes whose rank is not yet known."""
    op = value.op
    if op is None or not is_open(value) or op.name == "tf.BroadcastGradientArgs":
        return False
    return not any(is_open(operand) and rank_of(operand) in (None, 1) for operand in op.operands)


def instrument(function: Operation) -> list[Operation]:
    """Put in the barriers and probes. Returns the probed ops, by the numbers of their probes."""
    sizes, ops = size_values(function), function.descendants()
    for_shapes = {value for op in ops for value in shape_operands(op)}
    for op in reversed(ops):
        if any(value in sizes and value in for_shapes for value in op.results):
            for_shapes.update(op.operands if op.name not in SIZE_READERS else ())
    probed = []
    for op in ops:
        varying = [at for at, value in enumerate(op.operands) if value in sizes]
        if _has_shape_rule(op) and (varying or any(map(is_open, op.operands))):
            probed.append(op)
        may_be_idle = op.name == "tf.StridedSlice" or op.name.startswith(_MAY_BE_IDLE)
        if may_be_idle and is_open(op.operands[0]) and op.result not in sizes:
            # At sizes where it does nothing, its neighbours must not merge.
            _hide_operand(op, 0)
            _hide(op.result)
        elif op.name in _FILLS and is_open(op.result):
            _hide(op.result)
        elif op.name in ("tf.IfRegion", "tf.CaseRegion") and varying:
            _hide_operand(op, 0)
        elif op.name.startswith(_STORES):
            _hide_data(op, varying)
        elif not (_is_known(op, sizes) and varying and op.results) or op.name in SIZE_READERS:
            continue
        elif _grows(op.results[0]):
            _hide_data(op, range(len(op.operands)) if op.name != "tf.Fill" else ())
            _hide(op.results[0])
        elif _is_polynomial(op, varying):
            continue
        elif for_shapes.isdisjoint(op.results) or not _is_on_integers(op):
            _hide_data(op, varying)
        elif op.name in _VALUE_RULES:
            probed.append(op)
        elif not op.name.startswith(_LOGICAL):
            _hide_data(op, varying)
    for place, op in enumerate(probed):
        Builder.before(op).create(_PROBE, op.operands, [], {"number": IntegerAttr(place, I32)})
    return probed


def _is_on_integers(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    return all(isinstance(element_type(type), IntegerType) for type in types)


def _is_polynomial(op: Operation, varying: list[int]) -> bool:
    if op.name == "tf.Cast":
        return _is_on_integers(op) and (storage_size(element_type(op.result.type)) or 0) >= 4
    return _is_on_integers(op) and (
        op.name[3:] in _POLYNOMIAL or (op.name in _INDEXING and varying == [0])
    )


def _hide_data(op: Operation, places: Sequence[int]) -> None:
    needed = shape_operands(op)
    for at in places:
        if op.operands[at] not in needed and storage_size(element_type(op.operands[at].type)):
            _hide_operand(op, at)


def _hide_operand(op: Operation, at: int) -> None:
    value = op.operands[at]
    op.set_operand(
        at, Builder.before(op).create(_BARRIER, [value], [value.type], _NO_SHARDING).result
    )


def _hide(value: Value) -> None:
    assert value.op is not None
    barrier = Builder.after(value.op).create(_BARRIER, [value], [value.type], _NO_SHARDING)
    value.replace_uses_with(barrier.result, except_in=barrier)


def remove_barriers(program: Module) -> None:
    for op in program.walk("stablehlo.custom_call"):
        if op.string_attr("call_target_name") == "Sharding" and not op.string_attr("mhlo.sharding"):
            op.replace_with(op.operands)


class Operand(NamedTuple):
    """What a probe saw of an operand in one sample."""

    shape: tuple[int, ...] | None
    value: Array | None


Readings = list[tuple[int, list[Operand]]]


def take_readings(program: Module) -> Readings:
    """Remove the probes from a program whose shapes are inferred, and tell what they saw."""
    readings = []
    for probe in program.walk(_PROBE):
        seen = [Operand(static_shape(value), constant_of(value)) for value in probe.operands]
        readings.append((probe.int_attr("number") or 0, seen))
        probe.erase()
    return readings


class Reading:
    """The operands of a probed op, as formulas."""

    def __init__(self, solver: Solver, samples: Sequence[list[Operand]]) -> None:
        self._solver, self._samples = solver, samples

    def shape(self, at: int) -> list[Formula]:
        return self._formulas([sample[at].shape for sample in self._samples])

    def is_known(self, *places: int) -> bool:
        return all(self._samples[0][at].value is not None for at in places)

    def values(self, at: int) -> Array:
        """An array of formulas, in the shape of the operand."""
        arrays = [sample[at].value for sample in self._samples]
        rows = [None if a is None or a.size > _MOST_NUMBERS else a.ravel().tolist() for a in arrays]
        return np.array(self._formulas(rows), object).reshape(np.shape(arrays[0]))  # type: ignore[arg-type]

    def _formulas(self, rows: Sequence[Sequence[int] | None]) -> list[Formula]:
        if any(row is None or len(row) != len(rows[0] or ()) for row in rows):
            raise NoFormulaError
        return [self._solver.formula(column) for column in zip(*rows, strict=True)]


def formulas_of(op: Operation, reading: Reading) -> Iterator[Formula]:
    """The steps of `op` that are no polynomials."""
    if op.name in _VALUE_RULES:
        if reading.is_known(*range(len(op.operands))):
            rule = _VALUE_RULES[op.name]
            if op.name == "tf.Relu":
                yield from (rule(value, number(0)) for value in reading.values(0).flat)
            elif op.record.has(ELEMENTWISE):
                yield from (rule(*pair) for pair in np.broadcast(*map(reading.values, (0, 1))))
            elif rank_of(op.operands[0]) in (0, 1):
                yield reduce(rule, reading.values(0).flat)
            else:
                raise NoFormulaError
    elif op.name == "tf.Range":
        if reading.is_known(0, 1, 2):
            yield _length(*[reading.values(at).item() for at in range(3)])
    elif op.name == "tf.StridedSlice":
        yield from _slice_bounds(op, reading)
    elif op.name == "tf.Squeeze":
        # The rank of the result would differ where a size is 1.
        if any(size.operator != "number" for size in reading.shape(0)):
            raise NoFormulaError
    else:
        rows, columns = reading.shape(0)[-2:]
        for offset in _diagonals(op, reading):
            yield apply("min", rows - max(-offset, 0), columns - max(offset, 0))


def _diagonals(op: Operation, reading: Reading) -> range:
    """The offsets from the main diagonal of those that `op` reads or writes."""
    if not op.name.endswith(("V2", "V3")):
        return range(1)
    ends = reading.values(2 if "SetDiag" in op.name else 1).ravel()
    if any(end.operator != "number" for end in ends):
        raise NoFormulaError
    return range(ends[0].operands[0], ends[-1].operands[0] + 1)


def _has_shape_rule(op: Operation) -> bool:
    if op.name == "tf.Squeeze":
        return not op.attributes.get("squeeze_dims")
    if op.name == "tf.StridedSlice":
        return is_open(op.result) or None in (shape_of(op.operands[0]) or ())
    return op.name == "tf.Range" or op.name.startswith(_ON_DIAGONALS)


def _length(start: Formula, end: Formula, step: Formula) -> Formula:
    return apply("max", end - start if step == number(1) else number(0) - (start - end) // step, 0)


def _slice_bounds(op: Operation, reading: Reading) -> Iterator[Formula]:
    if not reading.is_known(1, 2, 3):
        return
    shape, (starts, ends, steps) = reading.shape(0), map(reading.values, (1, 2, 3))

    def has(mask: str, at: int) -> bool:
        return bool((op.int_attr(f"{mask}_mask") or 0) >> at & 1)

    entries = [at for at in range(len(steps)) if has("ellipsis", at) or not has("new_axis", at)]
    gap = next((place for place, at in enumerate(entries) if has("ellipsis", at)), len(entries))
    for place, at in enumerate(entries):
        if place == gap:
            continue
        size, step = shape[place if place < gap else place - len(entries)], steps[at]
        if has("shrink_axis", at):
            yield _from_the_start(starts[at], size)
            continue
        if step.operator != "number":
            raise NoFormulaError
        is_backward = step.operands[0] < 0
        least, most = number(-is_backward), size - is_backward
        start, end = (most, least) if is_backward else (least, most)
        if not has("begin", at):
            start = apply("min", apply("max", _from_the_start(starts[at], size), least), most)
        if not has("end", at):
            end = apply("min", apply("max", _from_the_start(ends[at], size), least), most)
        yield from (start, end, _length(start, end, step))


def _from_the_start(index: Formula, size: Formula) -> Formula:
    is_negative = apply("<", index, 0)
    return index if is_negative == number(0) else index + size * is_negative


def _differ(first: Formula, second: Formula) -> Formula:
    return apply("<", first, second) + apply("<", second, first)


_VALUE_RULES: dict[str, Callable[[Formula, Formula], Formula]] = {
    **dict.fromkeys(("tf.Minimum", "tf.Min"), lambda a, b: apply("min", a, b)),
    **dict.fromkeys(("tf.Maximum", "tf.Max", "tf.Relu"), lambda a, b: apply("max", a, b)),
    "tf.FloorDiv": lambda a, b: a // b,
    "tf.FloorMod": lambda a, b: a % b,
    "tf.Less": lambda a, b: apply("<", a, b),
    "tf.LessEqual": lambda a, b: apply("<", a, b + 1),
    "tf.Greater": lambda a, b: apply("<", b, a),
    "tf.GreaterEqual": lambda a, b: apply("<", b, a + 1),
    "tf.NotEqual": _differ,
    "tf.Equal": lambda a, b: apply("-", 1, _differ(a, b)),
}
