"""What TensorFlow's verifier asks of the `tf` ops that hold regions or call functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Final

from skerry.dialects.tf.tf_type import are_cast_compatible
from skerry.ir.attributes import ArrayAttr, Attribute, IntegerAttr, SymbolRef
from skerry.ir.core import Operation, Region
from skerry.ir.functions import signature_of
from skerry.ir.records import OpRecord
from skerry.ir.symbols import SymbolTables, symbol_references
from skerry.ir.types import I1, I32, FunctionType, TensorType, Type, tensor_type
from skerry.syntax.implicit_terminator import require_terminator

_Types = tuple[str, Sequence[Type]]
"""A list of types, with what to call one of them in an error."""

_PREDICATE: Final = tensor_type((), I1)
_YIELD_PARENTS: Final = (
    "tf.CaseRegion",
    "tf.IfRegion",
    "tf.WhileRegion",
    "tf.GeneratorDatasetRegion",
)


def add_rules(record: OpRecord) -> None:
    """Give `record` the checks of its op, if it has any."""
    name = record.name
    record.verify = _FORM_CHECKS.get(name)
    record.verify_symbols = _SYMBOL_CHECKS.get(name)
    if name in _REGION_CHECKS:
        record.regions, record.verify_structure = _REGION_CHECKS[name]
    if name == "tf.Yield":
        record.parents = _YIELD_PARENTS


def _require_compatible(op: Operation, first: _Types, second: _Types) -> None:
    (name, types), (other_name, other_types) = first, second
    if len(types) != len(other_types):
        raise op.error(
            f"{name}s (size = {len(types)}) should have the same number of values as "
            f"{other_name}s (size = {len(other_types)})"
        )
    for index, type in enumerate(types):
        if not are_cast_compatible(type, other_types[index]):
            raise op.error(
                f"{name} type {type.text} is incompatible with {other_name} type "
                f"{other_types[index].text} at index {index}"
            )


# Attributes and operands


def _callees(op: Operation) -> list[SymbolRef]:
    """The functions that `op` runs, each of which it must name."""
    control = op.record.control
    assert control is not None
    if op.name != "tf.Case":
        return [op.attr(name, SymbolRef) for name in control.callees]
    references = control.references(op)
    if not references or len(references) != len(op.attr("branches", ArrayAttr).elements):
        raise op.error("attribute 'branches' must list one or more functions")
    return references


def _verify_constant(op: Operation) -> None:
    op.attr("value", Attribute)


def _verify_call(op: Operation) -> None:
    _callees(op)


def _verify_control_flow(op: Operation) -> None:
    _callees(op)
    op.attr("is_stateless", IntegerAttr)


def _verify_conditional(op: Operation) -> None:
    _verify_control_flow(op)
    selector = op.operands[0].type if op.operands else None
    if not isinstance(selector, TensorType):
        raise op.error("needs a tensor to branch on")
    if op.name == "tf.IfRegion" and selector is not _PREDICATE:
        raise op.error(f"operand #0 must be 0D tensor of i1 values, but got '{selector.text}'")
    if op.name.startswith("tf.Case") and (selector.shape or selector.element is not I32):
        raise op.error(f"expects 'branch_index' to be a scalar of i32, but got '{selector.text}'")


# Functions


def _callee_type(op: Operation, reference: SymbolRef, tables: SymbolTables) -> FunctionType:
    function = tables.resolve(op, reference)
    if function is None or function.name != "func.func":
        raise op.error(f"refers to an undefined function: {reference.text}")
    return signature_of(function)


def _verify_callee(op: Operation, tables: SymbolTables) -> None:
    """Only the number of arguments has to match: TensorFlow converts the rest as it calls."""
    (reference,) = _callees(op)
    expected = len(_callee_type(op, reference, tables).inputs)
    # The last operand of a TPU call picks the core.
    given = len(op.operands) - (1 if op.name == "tf.TPUPartitionedCall" else 0)
    if given != expected:
        raise op.error(
            f"argument count mismatch: 'args' has {given} argument(s), "
            f"but '{reference.text}' expects {expected}"
        )


def _verify_functions_exist(op: Operation, tables: SymbolTables) -> None:
    listed = op.attrs.get("function_list" if op.name == "tf.XlaCallModule" else "f")
    for reference in [] if listed is None else symbol_references(listed):
        _callee_type(op, reference, tables)


def _verify_branch_functions(op: Operation, tables: SymbolTables) -> None:
    inputs: dict[FunctionType, _Types] = {}
    for index, reference in enumerate(_callees(op)):
        name = (
            f"branch #{index}"
            if op.name == "tf.Case"
            else ("'then_branch'", "'else_branch'")[index]
        )
        type = _callee_type(op, reference, tables)
        inputs[type] = (f"{name} input", type.inputs)
        _require_compatible(op, inputs[type], ("input", op.operand_types[1:]))
        _require_compatible(op, (f"{name} result", type.results), ("result", op.result_types))
    for first, second in combinations(inputs.values(), 2):
        _require_compatible(op, first, second)


def _verify_loop_functions(op: Operation, tables: SymbolTables) -> None:
    condition, body = [_callee_type(op, reference, tables) for reference in _callees(op)]
    if len(condition.results) != 1:
        raise op.error("requires cond function to have exactly one result")
    _verify_loop_types(op, condition.inputs, body.inputs, body.results)


def _verify_loop_types(
    op: Operation, condition: Sequence[Type], body: Sequence[Type], yielded: Sequence[Type]
) -> None:
    """Two lists must be compatible if values pass between them, or reach both from one source."""
    inputs, results = ("input", op.operand_types), ("result", op.result_types)
    inner = [("body result", yielded), ("condition input", condition), ("body input", body)]
    if "shape_invariant" not in op.attrs:
        _require_compatible(op, inputs, results)
    for types in inner[1:]:
        _require_compatible(op, inputs, types)
    for first, second in combinations([results, *inner], 2):
        _require_compatible(op, first, second)


# Regions


def _yielded(op: Operation, region: Region) -> list[Type]:
    return require_terminator(op, region, "tf.Yield").operand_types


def _verify_branch_regions(op: Operation) -> None:
    if not op.regions:
        raise op.error("expects to have at least 1 region")
    for index, region in enumerate(op.regions):
        name = ("then", "else")[index] if op.name == "tf.IfRegion" else f"branch #{index}"
        yielded = _yielded(op, region)
        if region.entry.arguments:
            raise op.error(f"region #{index} should have no arguments")
        _require_compatible(op, (f"{name} result", yielded), ("result", op.result_types))


def _verify_loop_regions(op: Operation) -> None:
    verdict, yielded = [_yielded(op, region) for region in op.regions]
    condition, body = [
        [argument.type for argument in region.entry.arguments] for region in op.regions
    ]
    # After its verdict, the condition may pass on all the loop's values.
    if len(verdict) not in (1, 1 + len(op.operands)) or verdict[0] is not _PREDICATE:
        raise op.error("condition should yield a tensor<i1> and forward the arguments")
    if op.body.terminator.operands[1:] not in ((), op.body.arguments):
        raise op.error("arguments on condition block aren't forwarded to yield")
    _verify_loop_types(op, condition, body, yielded)


def _verify_generator_regions(op: Operation) -> None:
    for region in op.regions:
        _yielded(op, region)


_CALLS: Final = (
    "tf.PartitionedCall",
    "tf.StatefulPartitionedCall",
    "tf.TPUPartitionedCall",
    "tf.LegacyCall",
)
_FORM_CHECKS: Final[dict[str, Callable[[Operation], None]]] = {
    "tf.Const": _verify_constant,
    **dict.fromkeys(_CALLS, _verify_call),
    **dict.fromkeys(("tf.If", "tf.IfRegion", "tf.Case", "tf.CaseRegion"), _verify_conditional),
    **dict.fromkeys(("tf.While", "tf.WhileRegion"), _verify_control_flow),
}
_SYMBOL_CHECKS: Final[dict[str, Callable[[Operation, SymbolTables], None]]] = {
    **dict.fromkeys(_CALLS, _verify_callee),
    "tf.BatchFunction": _verify_functions_exist,
    "tf.XlaCallModule": _verify_functions_exist,
    "tf.If": _verify_branch_functions,
    "tf.Case": _verify_branch_functions,
    "tf.While": _verify_loop_functions,
}
_REGION_CHECKS: Final[dict[str, tuple[int | None, Callable[[Operation], None]]]] = {
    "tf.IfRegion": (2, _verify_branch_regions),
    "tf.CaseRegion": (None, _verify_branch_regions),
    "tf.WhileRegion": (2, _verify_loop_regions),
    "tf.GeneratorDatasetRegion": (3, _verify_generator_regions),
}
