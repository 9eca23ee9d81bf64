"""Batch normalization, linear algebra, Fourier transforms and random numbers."""

from __future__ import annotations

from skerry.dialects.hlo.rules.elementwise_rules import real_part
from skerry.dialects.hlo.rules.shape_rules import shape_from_operand
from skerry.dialects.hlo.rules.sizes import (
    check_at_least,
    check_dimension,
    common_shape,
    differ,
    shapes_differ,
    spell,
)
from skerry.dialects.hlo.rules.type_classes import element_kind
from skerry.dialects.hlo.rules.typed_op import TypedOp, rule
from skerry.ir.diagnostics import Error
from skerry.ir.types import F32, F64, Type, complex_type

_REAL = "float|quantized"
_FEATURES = f"{_REAL}[1]"
_MATRICES = "float|complex|quantized"


@rule("batch_norm_inference", f"{_REAL} {_FEATURES}* -> {_REAL}")
def _batch_norm_inference(op: TypedOp) -> Type:
    return _batch_norm(op, [0], [1, 2, 3, 4])[0]


@rule("batch_norm_training", f"{_REAL} {_FEATURES}* -> {_REAL} {_FEATURES} {_FEATURES}")
def _batch_norm_training(op: TypedOp) -> list[Type]:
    return _batch_norm(op, [0], [1, 2])


@rule("batch_norm_grad", f"{_REAL} {_FEATURES}* {_REAL} -> {_REAL} {_FEATURES} {_FEATURES}")
def _batch_norm_grad(op: TypedOp) -> list[Type]:
    return _batch_norm(op, [0, 4], [1, 2, 3])


def _batch_norm(op: TypedOp, full: list[int], per_feature: list[int]) -> list[Type]:
    element = op.common_element("operands", full + per_feature)
    shape = common_shape("an operand and a gradient", [op.shape(at) for at in full])
    vector = common_shape("statistics, scales and offsets", [op.shape(at) for at in per_feature])
    feature = check_dimension("feature_index", op.integer("feature_index"), shape)
    if differ(shape[feature], vector[0]):
        raise Error(f"has {vector[0]} scales for dimension {feature} of {spell(shape)}")
    statistic = op.tensor([shape[feature]], element)
    return [op.operands[0], statistic, statistic]


@rule("cholesky", f"{_MATRICES} -> {_MATRICES}")
def _cholesky(op: TypedOp) -> Type:
    shape = op.shape(0)
    if len(shape) < 2 or differ(shape[-2], shape[-1]):
        raise Error(f"needs square matrices, but has {spell(shape)}")
    return op.operands[0]


@rule("triangular_solve", "float|complex float|complex -> float|complex")
def _triangular_solve(op: TypedOp) -> Type:
    _cholesky(op)
    op.common_element("operands", (0, 1))
    a, b = op.shapes()
    if len(a) != len(b) or shapes_differ(a[:-2], b[:-2]):
        raise Error(f"needs matrices with the same batch, but has {spell(a)} and {spell(b)}")
    shared = len(b) - (2 if op.integer("left_side") else 1)
    if differ(a[-1], b[shared]):
        raise Error(f"solves {spell(a)} for dimension {shared} of {spell(b)}")
    if op.enum("transpose_a") == "TRANSPOSE_INVALID":
        raise Error("cannot have TRANSPOSE_INVALID as transpose_a")
    return op.operands[1]


@rule("fft", "float|complex -> float|complex")
def _fft(op: TypedOp) -> Type:
    shape, element = op.shape(0), op.element(0)
    kind, lengths = op.enum("fft_type"), op.integers("fft_length")
    if not 1 <= len(lengths) <= min(3, len(shape)):
        raise Error(f"needs 1 to 3 dimensions of {spell(shape)} in fft_length, but has {lengths}")
    check_at_least("fft_length", lengths, 0)
    if (element not in (F32, F64)) if kind == "RFFT" else (element_kind(element) != "complex"):
        wanted = "f32 or f64" if kind == "RFFT" else "complex numbers"
        raise Error(f"needs {wanted} for {kind}, but has {element}")
    if kind in ("FFT", "IFFT"):
        return op.operands[0]
    halved = [*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1]
    taken, given = (lengths, halved) if kind == "RFFT" else (halved, lengths)
    if shapes_differ(shape[-len(lengths) :], taken):
        raise Error(
            f"needs an operand that ends in {spell(taken)} for fft_length {lengths}, but has "
            f"{spell(shape)}"
        )
    result = complex_type(element) if kind == "RFFT" else real_part(element)
    return op.tensor([*shape[:-1], given[-1]], result)


@rule("rng", "bool|int|float[0] bool|int|float[0] index|int[1,static] -> bool|int|float")
def _rng(op: TypedOp) -> Type:
    element = op.common_element("bounds", (0, 1))
    if op.enum("rng_distribution") == "NORMAL" and element_kind(element) != "float":
        raise Error(f"needs floats for a normal distribution, but has {element}")
    return op.tensor(shape_from_operand(op, 2, checks_rank=True), element)


@rule("rng_bit_generator", "int|float -> int|float int|float[static]")
def _rng_bit_generator(op: TypedOp) -> list[Type]:
    return [op.operands[0], op.result(1)]
