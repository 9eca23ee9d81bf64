"""`--upgrade-to-stablehlo`."""

from __future__ import annotations

from typing import Final

from skerry.analysis.value_shardings import sharding_attrs
from skerry.build.builder import Builder
from skerry.dialects.hlo.conversion import stablehlo_attribute, stablehlo_form, stablehlo_type
from skerry.dialects.hlo.structs import dimension_list
from skerry.ir.attributes import Attribute, DenseArrayAttr, DictAttr, StringAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, dense_numbers
from skerry.ir.records import CONSTANT, record_for
from skerry.ir.schema import is_implied
from skerry.ir.type_faults import find_fault
from skerry.ir.types import (
    I1,
    I64,
    INDEX,
    IntegerType,
    TensorType,
    element_type,
    leaf_types,
    tensor_type,
)
from skerry.passes.hlo.flattening import CONDITIONALS, HLO_DIALECTS, capture_branch_operands
from skerry.passes.hlo.remove_tuples import remove_tuples
from skerry.passes.hlo.static_shapes import remove_shape_arithmetic
from skerry.rewrite.edits import move_body


def upgrade_to_stablehlo(module: Module) -> None:
    """Turn MHLO of any year into today's StableHLO.

    Tuples are flattened as by `--flatten-tuples`, the branches of an old `if` or `case` capture
    their operands, and names, attributes and types are converted. Where all shapes are static, the
    `shape` ops that TensorFlow's lowering put around broadcasts go, so that XLA can run the result.
    Old operands are repaired: implicit broadcasts, start indices, flat paddings, and shapes of
    unknown length.

    A `copy` is replaced by its operand, a `fusion` by its body, and `add_dependency` by an
    `optimization_barrier`. Ops that only CHLO has, such as `erf`, become CHLO. A `custom_call` has
    side effects only if it says so, as for XLA. Ops of other dialects stay, except constants that
    HLO ops use. An MHLO op without a StableHLO form is an error, and so is one whose types only
    MHLO allows, such as an `infeed` of a dynamic shape.
    """
    for op in module.walk("mhlo.*"):
        _require_stablehlo_form(op)
    remove_tuples(module)
    for op in module.walk(*CONDITIONALS):
        capture_branch_operands(op)
    for op in module.walk("mhlo.copy", "mhlo.fusion", "mhlo.add_dependency"):
        _replace_by_equivalent(op)
    upgraded = list(module.walk("mhlo.*", "arith.constant"))
    well_typed = [op for op in upgraded if find_fault(op)[0] is None]
    for op in module.descendants():
        _convert(op)
    for op in upgraded:
        if op.record.has(CONSTANT):
            repair_constant(op)
        elif op.dialect == "stablehlo":
            repair_operands(op)
    remove_shape_arithmetic(module)
    for op in well_typed:
        fault = None if op.is_erased else find_fault(op)[0]
        if fault is not None and not fault.is_outdated:
            raise Error(
                op.diagnostic(f"what MHLO allows here has no StableHLO form: {fault.message}")
            )


def _require_stablehlo_form(op: Operation) -> None:
    if stablehlo_form(op) is None and not _has_equivalent(op):
        raise op.error("has no StableHLO form")
    for type in leaf_types(op.result_types):
        element = element_type(type)
        is_index = element is INDEX and not op.record.has(CONSTANT)
        if is_index or (isinstance(element, IntegerType) and element.prefix == "si"):
            raise op.error(f"has no StableHLO form for {type.text}")
    for type in leaf_types(op.operand_types + op.result_types):
        if isinstance(type, TensorType) and type.shape is None:
            raise op.error(f"has no StableHLO form for the unranked {type.text}")


def _has_equivalent(op: Operation) -> bool:
    """Whether other ops can say all that `op` does."""
    if op.name == "mhlo.fusion":
        return not _carried_attrs(op) and op.body.terminator.operand_types == op.result_types
    # The barrier has two results, which one sharding would not fit.
    is_sharded = op.name == "mhlo.add_dependency" and sharding_attrs(op.result).entries
    if is_sharded or "cross_program_prefetch_index" in op.attrs:
        return False
    return op.name in ("mhlo.copy", "mhlo.add_dependency") and op.operands[0].type is op.result.type


def _carried_attrs(op: Operation) -> dict[str, Attribute]:
    """The attributes of `op`, but for what XLA's importer notes and XLA decides anew."""
    notes = ("fusion_kind", "minor_to_major", "name", "result_layout", "xla_shape")
    entries = op.attrs.entries.items()
    return {
        name: value for name, value in entries if name not in notes and not is_implied(op, name)
    }


def _replace_by_equivalent(op: Operation) -> None:
    if op.name == "mhlo.fusion":
        for argument, operand in zip(op.body.arguments, op.operands, strict=False):
            argument.replace_uses_with(operand)
        op.replace_with(move_body(op.body, op))
    elif op.name == "mhlo.copy":
        # A conversion to the same type does nothing, and can hold a sharding.
        attrs, builder = _carried_attrs(op), Builder.before(op)
        op.replace_with(
            builder.create("mhlo.convert", op.operands, op.result_types, attrs)
            if attrs
            else op.operands
        )
    else:
        barrier = Builder.before(op).create(
            "mhlo.optimization_barrier", op.operands, op.operand_types, op.attrs
        )
        op.replace_with(barrier.results[0])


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


# Operands that MHLO allows or once allowed, and StableHLO does not.


_FIRST_INDEX: Final = {"dynamic_slice": 1, "dynamic_update_slice": 2}
_ONCE_BROADCASTING: Final = frozenset(
    """
    add and atan2 compare complex divide maximum minimum multiply or power remainder shift_left
    shift_right_arithmetic shift_right_logical subtract xor
    """.split()  # noqa: SIM905
)


def repair_operands(op: Operation) -> None:
    """Make the operands of a StableHLO op that was just an MHLO op such as StableHLO allows."""
    name = op.name.partition(".")[2]
    if name == "while":
        _make_scalar(op.body.terminator)
    elif name in ("if", "case", "select"):
        _make_scalar(op)
    elif op.record.shape_operands and name != "dynamic_conv":
        _state_ranks(op, op.record.shape_operands[0])
    elif name in _FIRST_INDEX:
        _separate_indices(op, _FIRST_INDEX[name])
    elif name in _ONCE_BROADCASTING:
        _broadcast_operands(op)
    elif name == "dynamic_conv":
        _pair_padding(op)
    elif name == "unary_einsum":
        _make_binary(op)
        return
    if name.endswith("broadcast_in_dim") and "broadcast_dimensions" not in op.attrs:
        op.set_attr("broadcast_dimensions", DenseArrayAttr(()))
    groups = op.attrs.get("replica_groups")
    if isinstance(groups, DenseAttr) and groups.type.shape == (0,):
        op.set_attr("replica_groups", dense_numbers(tensor_type((0, 0), I64), []))


def repair_constant(op: Operation) -> None:
    """Only `arith` has constants of `index`, and only StableHLO has unsigned ones."""
    type = op.result.type
    if not isinstance(type, TensorType):
        return
    is_unsigned = isinstance(type.element, IntegerType) and type.element.prefix == "ui"
    if type.element is INDEX:
        _rename(op, "arith.constant")
    elif is_unsigned or any(user.dialect == "stablehlo" for user in op.result.users):
        _rename(op, "stablehlo.constant")


def _rename(op: Operation, name: str) -> None:
    if op.name != name:
        op.replace_with(Builder.before(op).create(name, (), op.result_types, op.attrs))


def _shape_of(value: Value) -> tuple[int | None, ...]:
    return value.type.shape or () if isinstance(value.type, TensorType) else ()


def _state_ranks(op: Operation, first: int) -> None:
    """A shape operand must have a static length, which a rank gives."""
    rank = len(_shape_of(op.operands[0] if op.name.endswith("gather") else op.result))
    for index, operand in enumerate(op.operands[first:], first):
        if _shape_of(operand) == (None,):
            type = tensor_type([rank], element_type(operand.type))
            op.set_operand(
                index, Builder.before(op).create("tensor.cast", [operand], [type]).result
            )


def _pair_padding(op: Operation) -> None:
    """MHLO lists the low and high padding of all spatial dimensions in one vector."""
    padding = op.operands[2]
    if len(_shape_of(padding)) == 1:
        type = tensor_type([len(_shape_of(op.operands[0])) - 2, 2], element_type(padding.type))
        op.set_operand(2, Builder.before(op).create("stablehlo.reshape", [padding], [type]).result)


def _separate_indices(op: Operation, first: int) -> None:
    """Start indices were once one vector, and then scalars of any mix of types."""
    builder, indices = Builder.before(op), list(op.operands[first:])
    if len(indices) == 1 and _shape_of(indices[0]):
        vector, element = indices.pop(), element_type(op.operands[first].type)
        for at in range(len(_shape_of(op.operands[0]))):
            bounds = {"start_indices": at, "limit_indices": at + 1, "strides": 1}
            attrs = {name: DenseArrayAttr([bound]) for name, bound in bounds.items()}
            one = builder.create("stablehlo.slice", [vector], [tensor_type([1], element)], attrs)
            indices += builder.create(
                "stablehlo.reshape", one.results, [tensor_type((), element)]
            ).results
    if len({index.type for index in indices}) > 1:
        wide = [tensor_type((), I64)]
        indices = [builder.create("stablehlo.convert", [index], wide).result for index in indices]
    op.set_operands([*op.operands[:first], *indices])


def _broadcast_operands(op: Operation) -> None:
    """Until 2020 a binary op broadcast its operands itself."""
    shape, stated = _shape_of(op.result), op.attrs.get("broadcast_dimensions")
    for index, operand in enumerate(op.operands):
        own = _shape_of(operand)
        is_stretched = any(a == 1 and b not in (1, None) for a, b in zip(own, shape, strict=False))
        if len(own) == len(shape) and not is_stretched:
            continue
        if None in shape:
            raise op.error("broadcasts to a dynamic shape, for which StableHLO has no form")
        listed = dimension_list(stated) if stated and len(own) < len(shape) else None
        dimensions = DenseArrayAttr(listed or range(len(shape) - len(own), len(shape)))
        type = tensor_type(shape, element_type(operand.type))
        broadcast = Builder.before(op).create(
            "stablehlo.broadcast_in_dim", [operand], [type], {"broadcast_dimensions": dimensions}
        )
        op.set_operand(index, broadcast.result)
    op.set_attr("broadcast_dimensions", None)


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
