"""`--upgrade-to-stablehlo`."""

from __future__ import annotations

from skerry.analysis.value_shardings import sharding_attrs
from skerry.build.builder import Builder
from skerry.dialects.hlo.conversion import stablehlo_attribute, stablehlo_form, stablehlo_type
from skerry.ir.attributes import Attribute, DictAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import CONSTANT, record_for
from skerry.ir.schema import is_implied
from skerry.ir.type_faults import find_fault
from skerry.ir.types import INDEX, IntegerType, TensorType, element_type, leaf_types
from skerry.passes.hlo.remove_tuples import remove_tuples
from skerry.passes.hlo.support.flattening import CONDITIONALS, HLO_DIALECTS, capture_branch_operands
from skerry.passes.hlo.support.old_operands import repair_constant, repair_operands
from skerry.passes.hlo.support.static_shapes import remove_shape_arithmetic
from skerry.rewrite.edits import move_body


def upgrade_to_stablehlo(module: Module) -> None:
    """Turn MHLO of any year into today's StableHLO.

    Tuples are flattened as by `--flatten-tuples`, the branches of an old `if` or `case` capture
    their operands, and names, attributes and types are converted. Where all shapes are static, the
    `shape` ops that TensorFlow's lowering put around broadcasts go, so that XLA can run the result.
    Old operands are repaired: implicit broadcasts, start indices, flat paddings, and shapes of
    unknown length.

    A `copy` gives way to its operand, a `fusion` to its body, and `add_dependency` to an
    `optimization_barrier`. Ops that only CHLO has, such as `erf`, become CHLO. A `custom_call` has
    side effects only if it says so, as for XLA. Ops of other dialects stay, but for constants that
    HLO ops use. Any other op without a form is an error, as is one whose types only MHLO allows,
    such as an `infeed` of a dynamic shape.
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
