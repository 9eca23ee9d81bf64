"""From StableHLO functions that differ only in their numbers to one with dynamic shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from skerry.build.builder import Builder
from skerry.ir.attributes import TRUE, ArrayAttr, DenseArrayAttr, SymbolRef
from skerry.ir.core import Block, Operation, Value
from skerry.ir.elements import DenseAttr
from skerry.ir.functions import (
    argument_attrs,
    create_function,
    create_return,
    result_attrs,
    set_signature,
)
from skerry.ir.python_values import to_python
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I64, TensorType, Type, element_type, function_type, tensor_type
from skerry.passes.tf.lowering.open_sizes.alignment import Row, varies
from skerry.passes.tf.lowering.open_sizes.formulas import (
    Formula,
    NoFormulaError,
    Solver,
    apply,
    number,
)
from skerry.passes.tf.lowering.values import Array, constant_of, is_constant, static_shape
from skerry.rewrite.outline import PRIVATE

_BINARY = {"+": "add", "-": "subtract", "*": "multiply", "min": "minimum", "max": "maximum"}
_WINDOWS = ("stablehlo.convolution", "stablehlo.reduce_window")
_MOST_LISTED = 64


def _shapes(values: Sequence[Value]) -> list[tuple[int, ...]]:
    """For each axis, its size in each sample."""
    shapes = [static_shape(value) or () for value in values]
    if len(set(map(len, shapes))) > 1:
        raise NoFormulaError
    return list(zip(*shapes, strict=True))


def _shape(solver: Solver, values: Sequence[Value]) -> list[Formula]:
    return [solver.formula(sizes) for sizes in _shapes(values)]


def _operand(row: Row, at: int = 0) -> list[Value]:
    return [op.operands[at] for op in row]


def _numbers(row: Row, name: str, default: Any = None) -> Array:
    """The integers of an attribute, with the samples on the last axis."""
    rows = [to_python(op.attrs.entries[name]) if name in op.attrs else default for op in row]
    return np.moveaxis(np.array(rows, np.int64), 0, -1)


def _attribute(solver: Solver, row: Row, name: str, default: Any = None) -> list[Formula]:
    return [
        solver.formula(numbers) for numbers in _numbers(row, name, default).reshape(-1, len(row))
    ]


def learn_sizes(solver: Solver, row: Row) -> None:
    """Tell `solver` the exact sizes of the results, where those are no plain products."""
    op = row[0]
    if all(twin.result_types == op.result_types for twin in row) and not any(
        twin.operand_types != op.operand_types for twin in row if op.name in _WINDOWS
    ):
        return
    if op.name in _WINDOWS:
        for size, window, stride, (low, high) in _windows(solver, row):
            solver.learn((size + low + high - window) // stride + 1)
    elif op.name == "stablehlo.concatenate":
        axis = op.int_attr("dimension") or 0
        sizes = [_shape(solver, _operand(row, at))[axis] for at in range(len(op.operands))]
        solver.learn(sum(sizes[1:], sizes[0]))
    for at in range(len(op.results)):
        for numbers in _shapes([twin.results[at] for twin in row]):
            solver.note(numbers)


def _windows(solver: Solver, row: Row) -> Iterator[tuple[Formula, Formula, int, Sequence[Formula]]]:
    """For each axis: the dilated sizes of the operand and the window, the stride, the padding."""
    op, sizes = row[0], _shape(solver, _operand(row))
    if op.name == "stablehlo.convolution":
        axes, kernel = op.attributes["dimension_numbers"], _shape(solver, _operand(row, 1))
        sizes = [sizes[axis] for axis in axes.input_spatial_dimensions]
        windows = [kernel[axis] for axis in axes.kernel_spatial_dimensions]
        names = "window_strides", "lhs_dilation", "rhs_dilation"
    else:
        windows = _attribute(solver, row, "window_dimensions")
        names = "window_strides", "base_dilations", "window_dilations"
    strides, spreads, gaps = (op.attributes.get(name) or [1] * len(sizes) for name in names)
    paddings = _numbers(row, "padding", [[0, 0]] * len(sizes))
    for size, window, stride, spread, gap, padding in zip(
        sizes, windows, strides, spreads, gaps, paddings, strict=True
    ):
        size = size if spread == 1 else (size - 1) * spread + 1
        window = window if gap == 1 else (window - 1) * gap + 1
        yield size, window, stride, _padding(solver, size, window, stride, padding)


def _padding(
    solver: Solver, size: Formula, window: Formula, stride: int, given: Array
) -> list[Formula]:
    """TensorFlow's "SAME" padding goes by the remainder of the size."""
    if stride == 1 or size.operator == "number":
        return [solver.formula(numbers) for numbers in given]
    total = apply("max", window - 1 - (size - 1) % stride, 0)
    same = [total // 2, total - total // 2]
    is_same = np.array_equal([part.at(solver.samples) for part in same], given)
    if (given != given[:, :1]).any():
        if not is_same:
            raise NoFormulaError
        return same
    fixed = [number(numbers[0]) for numbers in given]
    for exact, assumed in zip(same, fixed, strict=True) if is_same else ():
        solver.assume_equal(exact, assumed)
    return fixed


class Generalizer:
    """Rewrites `function`, the first of the samples, in place.

    `symbols` has the argument and the axis that give each open size.
    """

    def __init__(
        self, function: Operation, solver: Solver, symbols: Sequence[tuple[int, int]]
    ) -> None:
        self._function, self._solver, self._symbols = function, solver, symbols
        self._sizes = Builder.at_end(Block(), function)
        self._computed: dict[Any, Value] = {}

    def run(self, functions: Sequence[Operation], rows: Sequence[Row]) -> None:
        """All is read from the static samples before the first of them changes."""
        types = dict(_open_types([function.body.arguments for function in functions]))
        changes: list[Callable[[], object]] = []
        for row in rows:
            try:
                types.update(_open_types([op.results for op in row]))
                for at in range(len(row[0].regions)):
                    types.update(_open_types([op.regions[at].entry.arguments for op in row]))
                changes += self._changes(row, types)
            except NoFormulaError:
                raise varies(row[0], "depends on the sizes in a way that has no formula") from None
        for value, type in types.items():
            value.type = type
        for change in changes:
            change()
        function, body = self._function, self._function.body
        for op in function.descendants():
            if op.record.has(CONSTANT) and not op.result.is_used:
                op.erase()
        inputs, results = [value.type for value in body.arguments], body.terminator.operand_types
        set_signature(function, inputs, results, argument_attrs(function), result_attrs(function))

    def require_equal(self, first: Formula | Value, second: Formula, message: str) -> None:
        """As in JAX's exports, this is checked when shapes are refined, before anything runs."""
        hlo, left = (
            self._sizes.stablehlo,
            first if isinstance(first, Value) else self._scalar(first),
        )
        attrs = {
            "call_target_name": "shape_assertion",
            "error_message": message,
            "has_side_effect": TRUE,
        }
        self._sizes.create(
            "stablehlo.custom_call", [hlo.compare(left, self._scalar(second), "EQ")], [], attrs
        )

    def finish(self) -> None:
        """Sizes are computed first of all, where every op can use them."""
        builder = Builder.at_start(self._function.body)
        for op in self._sizes.block.ops:
            builder.insert(op)

    def size_of(self, argument: int, axis: int) -> Value:
        hlo = self._sizes.stablehlo
        return hlo.convert(
            hlo.get_dimension_size(self._function.body.arguments[argument], axis), I64
        )

    def _scalar(self, formula: Formula) -> Value:
        if formula not in self._computed:
            self._computed[formula] = self._compute(formula)
        return self._computed[formula]

    def _compute(self, formula: Formula) -> Any:
        hlo = self._sizes.stablehlo
        if formula.operator == "number":
            return hlo.constant(formula.operands[0], I64)
        if formula.operator == "size":
            return self.size_of(*self._symbols[formula.operands[0]])
        first, second = map(self._scalar, formula.operands)
        if formula.operator == "<":
            return hlo.convert(hlo.compare(first, second, "LT"), I64)
        if formula.operator != "//":
            return getattr(hlo, _BINARY[formula.operator])(first, second)
        # StableHLO's division rounds towards zero.
        rest = hlo.remainder(hlo.add(hlo.remainder(first, second), second), second)
        return hlo.divide(hlo.subtract(first, rest), second)

    def _vector(self, formulas: Sequence[Formula]) -> Value:
        key, hlo = tuple(formulas), self._sizes.stablehlo
        if key in self._computed:
            return self._computed[key]
        if all(formula.operator == "number" for formula in formulas):
            made = hlo.constant([formula.operands[0] for formula in formulas], I64)
        elif len(formulas) == 1:
            made = hlo.reshape(self._scalar(formulas[0]), [1])
        else:
            made = hlo.concatenate([self._vector([formula]) for formula in formulas], 0)
        return self._computed.setdefault(key, made)

    def _changes(self, row: Row, types: dict[Value, Type]) -> Iterator[Callable[[], object]]:
        op = row[0]
        for at, operand in enumerate(op.operands):
            values = _operand(row, at)
            if is_constant(operand) and not _all_equal([v.op and v.op.attrs for v in values]):
                if op.parent is None or not (
                    op.parent is self._function or op.parent.record.control
                ):
                    raise NoFormulaError
                yield partial(_set_operand, op, at, self._constant(values))
        is_open = any(value in types for value in op.results)
        names = {name for twin in row for name in twin.attrs.entries}
        varying = {name for name in names if not _all_equal([twin.attrs.get(name) for twin in row])}
        kind = op.name.removeprefix("stablehlo.")
        if varying or (is_open and kind in _STATES_ITS_SHAPE):
            if not varying.issubset(_MAY_VARY.get(kind, "").split()) or kind == "custom_call":
                raise NoFormulaError
            build = getattr(self, f"_{kind}")(row)
            yield lambda: op.replace_with(build(Builder.before(op)))

    def _constant(self, values: list[Value]) -> Callable[[Builder], Value]:
        """It is a splat, a short list of sizes, or a row of evenly spaced numbers."""
        arrays = [np.asarray(constant_of(value)) for value in values]
        shape, type = _shape(self._solver, values), _open_type(values)
        element = element_type(type)
        if not all(array.size for array in arrays):
            raise NoFormulaError
        starts = [array.flat[0] for array in arrays]
        is_splat = all(v.op and v.op.attr("value", DenseAttr).is_splat for v in values)
        if is_splat and _all_equal([start.tobytes() for start in starts]):
            return lambda b: self._filled(b, b.stablehlo.constant(starts[0], element), shape, type)
        if is_splat:
            start = self._formula(starts)
            return lambda b: self._filled(
                b, b.stablehlo.convert(self._scalar(start), element), shape, type
            )
        if type is not values[0].type or arrays[0].size > _MOST_LISTED:
            return self._progression(arrays, shape, type)
        listed = [self._formula(column) for column in zip(*[a.flat for a in arrays], strict=True)]
        return lambda b: b.stablehlo.reshape(
            b.stablehlo.convert(self._vector(listed), element), type
        )

    def _progression(
        self, arrays: list[Array], shape: list[Formula], type: Type
    ) -> Callable[[Builder], Value]:
        longest = max(arrays, key=np.size)
        axis = int(np.argmax(longest.shape))
        steps = [a.flat[1] - a.flat[0] for a in arrays if a.size > 1]
        if longest.size != longest.shape[axis] or not _all_equal(steps):
            raise NoFormulaError
        if any((np.diff(array.ravel()) != steps[0]).any() for array in arrays):
            raise NoFormulaError
        step, start = (
            self._formula(steps[:1] * len(arrays)),
            self._formula([a.flat[0] for a in arrays]),
        )

        def build(b: Builder) -> Value:
            wide = tensor_type(getattr(type, "shape", ()), I64)
            made = b.stablehlo.dynamic_iota(self._vector(shape), axis, result_types=[wide])
            if step != number(1):
                made = b.stablehlo.multiply(made, self._filled(b, self._scalar(step), shape, wide))
            if start != number(0):
                made = b.stablehlo.add(made, self._filled(b, self._scalar(start), shape, wide))
            return b.stablehlo.convert(made, element_type(type))

        return build

    def _formula(self, numbers: Sequence[Any]) -> Formula:
        if not all(np.isreal(n) and np.isfinite(n) and n == int(n) for n in numbers):
            raise NoFormulaError
        return self._solver.formula(numbers)

    def _filled(self, b: Builder, scalar: Value, shape: list[Formula], type: Type) -> Value:
        if isinstance(type, TensorType) and type.element_count is not None:
            return b.stablehlo.broadcast_in_dim(scalar, type, []) if shape else scalar
        return b.stablehlo.dynamic_broadcast_in_dim(
            scalar, self._vector(shape), [], result_types=[type]
        )

    # Each of these reads a row, and returns what builds the dynamic form of its op.

    def _with_shape(self, row: Row, name: str, **attrs: Any) -> Callable[[Builder], Operation]:
        op, shape = row[0], _shape(self._solver, [twin.result for twin in row])
        return lambda b: b.create(
            name, [*op.operands, self._vector(shape)], op.result_types, attrs or op.attrs
        )

    def _reshape(self, row: Row) -> Any:
        return self._with_shape(row, "stablehlo.dynamic_reshape")

    def _iota(self, row: Row) -> Any:
        return self._with_shape(row, "stablehlo.dynamic_iota")

    def _broadcast_in_dim(self, row: Row) -> Any:
        return self._with_shape(row, "stablehlo.dynamic_broadcast_in_dim")

    def _broadcast(self, row: Row) -> Any:
        axes = range(len(_numbers(row, "broadcast_sizes")), len(_shapes([row[0].result])))
        name = "stablehlo.dynamic_broadcast_in_dim"
        return self._with_shape(row, name, broadcast_dimensions=DenseArrayAttr(list(axes), I64))

    def _with_attributes(self, row: Row, kind: str, name: str) -> Callable[[Builder], Operation]:
        """The dynamic op takes as operands what the static one has as attributes."""
        op, names = row[0], _MAY_VARY[kind].split()
        vectors = [_attribute(self._solver, row, attribute) for attribute in names]
        attrs = op.attrs.updated(dict.fromkeys(names))
        return lambda b: b.create(
            name, [*op.operands, *map(self._vector, vectors)], op.result_types, attrs
        )

    def _slice(self, row: Row) -> Any:
        return self._with_attributes(row, "slice", "stablehlo.real_dynamic_slice")

    def _pad(self, row: Row) -> Any:
        return self._with_attributes(row, "pad", "stablehlo.dynamic_pad")

    def _gather(self, row: Row) -> Any:
        return self._with_attributes(row, "gather", "stablehlo.dynamic_gather")

    def _dynamic_slice(self, row: Row) -> Any:
        """XLA knows this form, and makes a `dynamic_slice` of it again."""
        op, sizes = row[0], _attribute(self._solver, row, "slice_sizes")

        def build(b: Builder) -> Value:
            hlo, ones = b.stablehlo, self._vector([number(1)] * len(sizes))
            start = hlo.concatenate(
                [hlo.reshape(hlo.convert(at, I64), [1]) for at in op.operands[1:]], 0
            )
            limit = hlo.add(start, self._vector(sizes))
            return hlo.real_dynamic_slice(
                op.operands[0], start, limit, ones, result_types=op.result_types
            )

        return build

    def _paddings(self, row: Row) -> Callable[[Builder], Value]:
        ends = [end for *_, padding in _windows(self._solver, row) for end in padding]
        return lambda b: b.stablehlo.reshape(self._vector(ends), [len(ends) // 2, 2])

    def _convolution(self, row: Row) -> Any:
        op, padding, name = row[0], self._paddings(row), "stablehlo.dynamic_conv"
        attrs = op.attrs.updated({"padding": None})
        return lambda b: b.create(name, [*op.operands, padding(b)], op.result_types, attrs)

    def _reduce_window(self, row: Row) -> Any:
        """StableHLO has no dynamic form. This custom call is the one that JAX exports."""
        op, padding = row[0], self._paddings(row)
        ones = [1] * len(_shapes(op.operands[:1]))
        names = "window_dimensions", "window_strides", "base_dilations", "window_dilations"
        vectors = [_attribute(self._solver, row, name, ones) for name in names]

        def build(b: Builder) -> Operation:
            body, table = op.body, SymbolTables().around(op)
            body.append(create_return(body.terminator.operands, op))
            body.ops[-2].erase()
            for inner in body.ops:
                for at, value in enumerate(inner.operands):
                    if value.op is not None and value.block is not body:
                        inner.set_operand(
                            at, Builder.at_start(body).insert(value.op.clone()).result
                        )
            type = function_type(
                [value.type for value in body.arguments], body.terminator.operand_types
            )
            name = table.unique_name("reducer")
            table.insert(create_function(name, type, op.take_regions()[0], PRIVATE, op))
            attrs = {"called_computations": ArrayAttr([SymbolRef(name)])}
            operands = [*op.operands, *map(self._vector, vectors), padding(b)]
            return _dynamic_call(b, op, operands, attrs)

        return build

    def _rng_bit_generator(self, row: Row) -> Any:
        op, shape = row[0], _shape(self._solver, [twin.results[1] for twin in row])
        return lambda b: _dynamic_call(
            b, op, [*op.operands, self._vector(shape)], dict(op.attrs.entries)
        )


def _set_operand(op: Operation, at: int, build: Callable[[Builder], Value]) -> None:
    op.set_operand(at, build(Builder.before(op)))


def _dynamic_call(
    b: Builder, op: Operation, operands: list[Value], attrs: dict[str, Any]
) -> Operation:
    attrs["call_target_name"] = op.name.replace(".", ".dynamic_")
    return b.create("stablehlo.custom_call", operands, op.result_types, attrs)


_STATES_ITS_SHAPE = (
    "reshape",
    "iota",
    "broadcast",
    "broadcast_in_dim",
    "rng_bit_generator",
    "custom_call",
)
_MAY_VARY = {
    "broadcast": "broadcast_sizes",
    "slice": "start_indices limit_indices strides",
    "pad": "edge_padding_low edge_padding_high interior_padding",
    "gather": "slice_sizes",
    "dynamic_slice": "slice_sizes",
    "convolution": "padding",
    "reduce_window": "window_dimensions padding",
}


def _all_equal(items: Sequence[Any]) -> bool:
    return all(item is items[0] or item == items[0] for item in items)


def _open_type(values: Sequence[Value]) -> Type:
    sizes = [numbers[0] if _all_equal(numbers) else None for numbers in _shapes(values)]
    return tensor_type(sizes, element_type(values[0].type))


def _open_types(samples: Sequence[Sequence[Value]]) -> Iterator[tuple[Value, Type]]:
    for values in zip(*samples, strict=True):
        if not _all_equal([value.type for value in values]):
            yield values[0], _open_type(values)
