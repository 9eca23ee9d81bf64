"""Ops that work on each element by itself."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.quantized import expressed_type, quantization
from skerry.dialects.hlo.rules.sizes import (
    check_at_least,
    common_shape,
    element_count,
    shapes_differ,
    spell,
)
from skerry.dialects.hlo.rules.type_classes import bit_width, element_kind
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, ranked_shape, rule
from skerry.ir.diagnostics import Error
from skerry.ir.types import I1, ComplexType, TensorType, Type, complex_type, tensor_type

_INEXACT = "float|complex|quantized"
_PLAIN = "bool|int|float|complex"
_NUMBER = f"int|{_INEXACT}"


def mapped(op: TypedOp, element: Type, operands: Sequence[Type] | None = None) -> Type:
    """A tensor of `element`s in the shape that the operands share."""
    if op.dialect == "mhlo" and "broadcast_dimensions" in op.attrs:
        raise OldFormError("broadcasts its operands itself")
    types = op.operands if operands is None else operands
    ranked = [type for type in types if isinstance(type, TensorType) and type.shape is not None]
    if not ranked:
        return tensor_type(None, element)
    if ranked[0].element is element and ranked.count(ranked[0]) == len(ranked):
        return ranked[0]
    return op.tensor(common_shape("operands", list(map(ranked_shape, ranked))), element)


def real_part(element: Type) -> Type:
    return element.element if isinstance(element, ComplexType) else element


@rule("ceil floor round_nearest_afz round_nearest_even", "float|quantized -> float|quantized")
@rule("count_leading_zeros popcnt", "int -> int")
@rule("not", "bool|int -> bool|int")
@rule("negate", f"{_NUMBER} -> {_NUMBER}")
@rule("sign", f"signed|{_INEXACT} -> signed|{_INEXACT}")
@rule("and or xor", "bool|int bool|int -> bool|int")
@rule("shift_left shift_right_arithmetic shift_right_logical mhlo.mulhi", "int int -> int")
@rule("maximum minimum multiply", "tensor tensor -> tensor")
@rule("divide power remainder subtract", f"{_NUMBER} {_NUMBER} -> {_NUMBER}")
@rule("atan2", f"{_INEXACT} {_INEXACT} -> {_INEXACT}")
@rule("fma", "float float float -> float")
@rule("mhlo.erf", "float -> float")
@rule("mhlo.acos mhlo.acosh mhlo.asin mhlo.asinh mhlo.atanh", f"{_INEXACT} -> {_INEXACT}")
@rule("mhlo.cosh mhlo.sinh", f"{_INEXACT} -> {_INEXACT}")
def same_type(op: TypedOp) -> Type:
    return mapped(op, op.common_element("operands", range(len(op.operands))))


@rule(
    "cbrt cosine exp2 exponential exponential_minus_one log log2 log_plus_one logistic rsqrt "
    "sine sqrt tan tanh",
    f"{_INEXACT} -> {_INEXACT}",
)
def _approximated(op: TypedOp) -> Type:
    if "result_accuracy" in op.attrs:
        accuracy = op.struct("result_accuracy", "result_accuracy")
        tolerances = [accuracy[field] for field in ("atol", "rtol", "ulps")]
        check_at_least("tolerances", tolerances, 0)
        if any(tolerances) != ("TOLERANCE" in accuracy["mode"].text):
            raise Error("needs a tolerance in result_accuracy if and only if its mode is TOLERANCE")
    return same_type(op)


@rule("add", "any any -> any")
def _add(op: TypedOp) -> Type:
    left, right = quantization(op.element(0)), quantization(op.element(1))
    if left is None or right is None or left.axis is right.axis is None:
        return same_type(op)
    if left.axis is None:
        raise Error("needs its per-axis quantized operand first")
    element = op.result_element(op.element(0))
    out = quantization(element)
    found = f"but has {op.element(0)}, {op.element(1)} and {element}"
    if out is None or len({(q.stored_type, q.expressed) for q in (left, right, out)}) > 1:
        raise Error(f"needs operands and a result of one storage and expressed type, {found}")
    if {left.axis, right.axis} - {None} != {out.axis} - {None}:
        raise Error(f"needs its result quantized along the same axis as its operands, {found}")
    return mapped(op, element)


@rule("abs", f"signed|{_INEXACT} -> signed|float|quantized")
@rule("imag real", "float|complex -> float")
def _real(op: TypedOp) -> Type:
    return mapped(op, real_part(op.element(0)))


@rule("is_finite", "float|quantized -> bool")
def predicate(op: TypedOp) -> Type:
    return mapped(op, I1)


@rule("complex", "float float -> complex")
def _complex(op: TypedOp) -> Type:
    return mapped(op, complex_type(op.common_element("operands", (0, 1))))


@rule("compare", "tensor tensor -> bool")
def _compare(op: TypedOp) -> Type:
    op.common_element("operands", (0, 1))
    return mapped(op, I1)


@rule("select", "bool tensor tensor -> tensor")
def _select(op: TypedOp) -> Type:
    element = op.common_element("choices", (1, 2))
    if op.dialect != "mhlo" or element_count(op.shape(0)) != 1:  # as old MHLO had it
        _check_scalar_or_like("its predicate", op.operands[0], op.operands[1])
    return mapped(op, element, op.operands[1:])


@rule("clamp", "tensor tensor tensor -> tensor")
def _clamp(op: TypedOp) -> Type:
    op.common_element("operands", (0, 1, 2))
    _check_scalar_or_like("min", op.operands[0], op.operands[1])
    _check_scalar_or_like("max", op.operands[2], op.operands[1])
    return op.operands[1]


def _check_scalar_or_like(what: str, type: Type, model: Type) -> None:
    shape, wanted = ranked_shape(type), ranked_shape(model)
    if shape and shapes_differ(shape, wanted):
        either = f"a scalar or {spell(wanted)}" if wanted else "a scalar"
        raise Error(f"needs {what} to be {either}, but has {spell(shape)}")


@rule("mhlo.convert", "tensor -> tensor")
@rule("convert", f"{_PLAIN} -> {_PLAIN}")
@rule("mhlo.stochastic_convert", "float unsigned -> tensor")
def _convert(op: TypedOp) -> Type:
    if len(op.operands) == 2 and bit_width(op.element(0)) != bit_width(op.element(1)):
        raise Error(f"needs random bits as wide as {op.element(0)}, but has {op.element(1)}")
    return mapped(op, op.result_element())


@rule("bitcast_convert", "any -> any")
def _bitcast_convert(op: TypedOp) -> Type:
    source, target = op.element(0), op.result_element()
    if (element_kind(source) == "complex") != (element_kind(target) == "complex"):
        raise Error(f"cannot cast between real and complex types: {source} to {target}")
    shape, old, new = op.shape(0), bit_width(source), bit_width(target)
    if not new or max(old, new) % min(old, new):
        raise Error(f"cannot cast {source} to {target}: neither width divides the other")
    if old >= new:
        return op.tensor(shape if old == new else [*shape, old // new], target)
    if shapes_differ(shape[-1:], [new // old]):
        raise Error(
            f"needs a last dimension of {new // old} to cast {source} to {target}, "
            f"but has {spell(shape)}"
        )
    return op.tensor(shape[:-1], target)


@rule("reduce_precision", "float|quantized -> float|quantized")
def _reduce_precision(op: TypedOp) -> Type:
    check_at_least("exponent_bits", [op.integer("exponent_bits")], 1)
    check_at_least("mantissa_bits", [op.integer("mantissa_bits")], 0)
    return op.operands[0]


@rule("uniform_quantize", "float|quantized|per-axis -> quantized|per-axis")
def _uniform_quantize(op: TypedOp) -> Type:
    source, target = op.element(0), op.result_element()
    if expressed_type(source) is not expressed_type(target):
        raise Error(f"needs a result that expresses {expressed_type(source)}, but has {target}")
    return mapped(op, target)


@rule("uniform_dequantize", "quantized|per-axis -> float")
def _uniform_dequantize(op: TypedOp) -> Type:
    return mapped(op, expressed_type(op.element(0)))
