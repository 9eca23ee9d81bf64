"""The ops of CHLO, which broadcast as NumPy does, and those that MHLO took from it."""

from __future__ import annotations

from functools import reduce

from skerry.dialects.hlo.rules.elementwise_rules import mapped, predicate, same_type
from skerry.dialects.hlo.rules.sizes import (
    Shape,
    Size,
    check_at_least,
    check_dimension,
    check_dimensions,
    check_one_each,
    common_shape,
    differ,
    limit_of,
    spell,
    widen_size,
    without,
)
from skerry.dialects.hlo.rules.type_classes import check_types
from skerry.dialects.hlo.rules.typed_op import TypedOp, ranked_shape, rule
from skerry.ir.attributes import FloatAttr, IntegerAttr, OpaqueAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.types import I1, I32, Type, complex_type, element_type


def _chlo(names: str, prefix: str = "") -> str:
    return " ".join([f"chlo.{prefix}{name}" for name in names.split()])


_INEXACT = "float|complex"
_UNARY = "acos acosh asin asinh atan atanh bessel_i1e conj cosh sinh square tan"

rule(_chlo(_UNARY), f"{_INEXACT} -> {_INEXACT}")(same_type)
rule(_chlo("digamma erf erf_inv erfc lgamma"), "float -> float")(same_type)
rule(_chlo("next_after polygamma zeta"), "float float -> float")(same_type)
rule(_chlo("_asin_acos_kernel"), "complex -> complex")(same_type)
rule(_chlo("mulhi"), "int int -> int")(same_type)
rule(_chlo("is_inf is_neg_inf is_pos_inf"), "float -> bool")(predicate)


@rule(_chlo("and or xor", "broadcast_"), "bool|int bool|int -> bool|int")
@rule(_chlo("zeta", "broadcast_"), "float float -> float")
@rule(
    _chlo(
        "add atan2 divide maximum minimum multiply next_after polygamma power remainder "
        "shift_left shift_right_arithmetic shift_right_logical subtract",
        "broadcast_",
    ),
    "any any -> any",
)
def _broadcast_binary(op: TypedOp) -> Type:
    element = op.common_element("operands", (0, 1))
    return op.tensor(_broadcast_operands(op), element)


@rule("chlo.broadcast_compare", "any any -> bool")
def _broadcast_compare(op: TypedOp) -> Type:
    op.common_element("operands", (0, 1))
    return op.tensor(_broadcast_operands(op), I1)


@rule("chlo.broadcast_complex", "float float -> complex")
def _broadcast_complex(op: TypedOp) -> Type:
    element = op.common_element("operands", (0, 1))
    return op.tensor(_broadcast_operands(op), complex_type(element))


@rule("chlo.broadcast_select", "bool any any -> any")
def _broadcast_select(op: TypedOp) -> Type:
    element = op.common_element("choices", (1, 2))
    return op.tensor(reduce(_broadcast, op.shapes()), element)


def _broadcast_operands(op: TypedOp) -> Shape:
    small, large = sorted(op.shapes(), key=len)
    if "broadcast_dimensions" not in op.attrs or len(small) == len(large):
        return _broadcast(op.shape(0), op.shape(1))
    dimensions = op.integers("broadcast_dimensions")
    check_one_each("broadcast_dimensions", dimensions, small)
    check_dimensions("broadcast_dimensions", dimensions, large)
    placed = dict(zip(dimensions, small, strict=True))
    return _broadcast([placed.get(at, 1) for at in range(len(large))], large)


def _broadcast(first: Shape, second: Shape) -> Shape:
    rank = max(len(first), len(second))
    padded = [[*[1] * (rank - len(shape)), *shape] for shape in (first, second)]
    sizes: list[Size] = []
    for one, other in zip(*padded, strict=True):
        if 1 in (one, other):
            sizes.append(other if one == 1 else one)
        elif differ(one, other):
            raise Error(f"cannot broadcast {spell(first)} with {spell(second)}")
        else:
            static = [size for size in (one, other) if isinstance(size, int)]
            sizes.append(static[0] if static else widen_size(one, other))
    return sizes


@rule("chlo.constant_like", "any -> any")
def _constant_like(op: TypedOp) -> Type:
    value = op.attrs["value"]
    if not isinstance(value, (IntegerAttr, FloatAttr, OpaqueAttr)) or value.type is None:
        raise Error(f"needs a number as its value, but has {clip(value.text)}")
    return mapped(op, value.type)


@rule("chlo.top_k mhlo.topk", "any -> any signed")
def _top_k(op: TypedOp) -> list[Type]:
    shape, k = op.shape(0), op.integer("k")
    check_at_least("k", [k], 0)
    limit = limit_of(shape[-1]) if shape else -1
    if limit is not None and limit < k:
        raise Error(f"takes the top {k} along the last dimension of {spell(shape)}")
    return [op.tensor([*shape[:-1], k], element) for element in (op.element(0), I32)]


@rule("chlo.scan mhlo.scan", "any* -> any*")
def _scan(op: TypedOp) -> list[Type]:
    body, dimension = op.body(), op.integer("dimension")
    segments = op.integers("operandSegmentSizes")
    if len(segments) != 2 or min(segments) < 0 or sum(segments) != len(op.operands):
        raise Error(f"cannot split {len(op.operands)} operands as operandSegmentSizes {segments}")
    count, outputs = segments[0], len(body.results) - segments[1]
    if outputs < 0 or not count + outputs:
        raise Error("needs an input or an output, and a body that returns each carried value")
    if op.query.results is not None and op.integers("resultSegmentSizes") != [outputs, segments[1]]:
        raise Error(f"needs resultSegmentSizes to be {[outputs, segments[1]]}")
    shapes, carried = op.shapes(0, count), op.operands[count:]
    lengths = [[shape[check_dimension("dimension", dimension, shape)]] for shape in shapes]
    if "scan_dim_size" in op.attrs:
        lengths.append([op.integer("scan_dim_size")])
    if not lengths:
        whole = op.result_shape()
        lengths.append([whole[check_dimension("dimension", dimension, whole)]])
    (length,) = common_shape("scanned dimensions", lengths)
    slices = [
        op.tensor(without(shape, [dimension]), op.element(at)) for at, shape in enumerate(shapes)
    ]
    check_types("the arguments of its body", body.arguments, [*slices, *carried])
    check_types("what its body carries on", body.results[outputs:], carried)
    results: list[Type] = []
    for type in body.results[:outputs]:
        shape = ranked_shape(type)
        stacked = [*shape[:dimension], length, *shape[dimension:]]
        check_dimension("dimension", dimension, stacked)
        results.append(op.tensor(stacked, element_type(type)))
    return results + body.results[outputs:]
