"""`--upgrade-to-stablehlo`."""

from __future__ import annotations

from skerry.analysis.structure import HLO_DIALECTS
from skerry.dialects.hlo.conversion import stablehlo_attribute, stablehlo_form, stablehlo_type
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation
from skerry.ir.elements import dense_numbers
from skerry.ir.records import record_for
from skerry.ir.types import I1, TensorType, element_type, tensor_type
from skerry.passes.hlo.flatten_tuples import flatten_tuples
from skerry.passes.hlo.support.flattening import CONDITIONALS, capture_branch_operands
from skerry.passes.hlo.support.static_shapes import remove_shape_arithmetic
from skerry.rewrite.tuples import leaf_types


def upgrade_to_stablehlo(module: Module) -> None:
    """Turn MHLO of any year into today's StableHLO.

    Tuples are flattened as by `--flatten-tuples`, the branches of an old `if` or `case` capture
    their operands, and names, attributes and types are converted. Where all shapes are static, the
    `shape` ops that TensorFlow's lowering put around broadcasts go, so that XLA can run the result.
    Ops of other dialects stay. An op that StableHLO has no form for is an error, even one
    that CHLO has.
    """
    for op in module.walk("mhlo.*"):
        _require_stablehlo_form(op)
    flatten_tuples(module)
    for op in module.walk(*CONDITIONALS):
        capture_branch_operands(op)
    unary_einsums = list(module.walk("mhlo.unary_einsum"))
    for op in module.descendants():
        _convert(op)
    for loop in module.walk("stablehlo.while"):
        _make_scalar(loop.body.terminator)
    for conditional in module.walk("stablehlo.if", "stablehlo.case"):
        _make_scalar(conditional)
    for einsum in unary_einsums:
        _make_binary(einsum)
    remove_shape_arithmetic(module)


def _require_stablehlo_form(op: Operation) -> None:
    form = stablehlo_form(op)
    if form is None or not form[0].startswith("stablehlo."):
        nearest = f"; CHLO has '{form[0]}'" if form else ""
        raise op.error(f"has no StableHLO form{nearest}")
    for type in leaf_types(op.operand_types + op.result_types):
        if isinstance(type, TensorType) and type.shape is None:
            raise op.error(f"has no StableHLO form for the unranked {type.text}")


def _convert(op: Operation) -> None:
    form = stablehlo_form(op) if op.dialect in HLO_DIALECTS else None
    if form is None:
        attrs = stablehlo_attribute(op.attrs)
        assert isinstance(attrs, DictAttr)
    else:
        op.record, attrs = record_for(form[0]), form[1]
    if form is not None or attrs is not op.attrs:
        op.attrs = attrs
    values = list(op.results)
    for region in op.regions:
        for block in region.blocks:
            values += block.arguments
    for value in values:
        type = stablehlo_type(value.type)
        if type is not value.type:
            value.type = type


def _make_scalar(user: Operation) -> None:
    """A condition was once any tensor with one element."""
    condition = user.operands[0]
    type = condition.type
    if isinstance(type, TensorType) and type.shape and type.element_count == 1:
        scalar = tensor_type((), type.element)
        reshape = Builder.before(user).create("stablehlo.reshape", [condition], [scalar])
        user.set_operand(0, reshape.result)


def _make_binary(einsum: Operation) -> None:
    """XLA no longer takes an einsum of one operand, so the other is the scalar 1."""
    builder, operand = Builder.before(einsum), einsum.operands[0]
    scalar = tensor_type((), I1)
    true = builder.create("stablehlo.constant", (), [scalar], {"value": dense_numbers(scalar, [1])})
    one = builder.create(
        "stablehlo.convert", true.results, [tensor_type((), element_type(operand.type))]
    )
    config = StringAttr("," + einsum.attr("einsum_config", StringAttr).value)
    attrs = einsum.attrs.updated({"einsum_config": config})
    einsum.replace_with(
        builder.create("stablehlo.einsum", [one.result, operand], einsum.result_types, attrs)
    )
