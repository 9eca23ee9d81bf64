"""HLO's structural rules, which hold for the forms of every year. Shapes are not inferred."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.func import require_function
from skerry.ir.attributes import IntegerAttr, SymbolRef
from skerry.ir.core import Block, Operation
from skerry.ir.diagnostics import TypeRuleError, clip
from skerry.ir.functions import signature_of
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import (
    I1,
    DialectType,
    TensorType,
    TupleType,
    Type,
    are_shapes_compatible,
    element_type,
    function_type,
    spell_types,
)


def _is_compatible(left: Type, right: Type) -> bool:
    """Whether the types can differ only in what is known of them, or in how they are quantized."""
    if left is right:
        return True
    if isinstance(left, TupleType) and isinstance(right, TupleType):
        return _are_compatible(left.elements, right.elements)
    if not isinstance(left, TensorType) or not isinstance(right, TensorType):
        return False
    is_quantized = isinstance(left.element, DialectType) or isinstance(right.element, DialectType)
    return (left.element is right.element or is_quantized) and are_shapes_compatible(left, right)


def _are_compatible(left: Sequence[Type], right: Sequence[Type]) -> bool:
    return len(left) == len(right) and all(map(_is_compatible, left, right))


def _require_types(
    op: Operation, what: str, actual: Sequence[Type], expected: Sequence[Type]
) -> None:
    if not _are_compatible(actual, expected):
        wanted, found = clip(spell_types(expected), 200), clip(spell_types(actual), 200)
        raise op.error(f"expects {what} to be compatible with ({wanted}), but found ({found})")


def _block(op: Operation, index: int) -> Block:
    blocks = op.regions[index].blocks
    if not blocks:
        raise op.error(f"expects region #{index} to have a block")
    return blocks[0]


def _argument_types(block: Block) -> list[Type]:
    return [argument.type for argument in block.arguments]


def verify_tuple(op: Operation) -> None:
    whole = op.result.type
    if not isinstance(whole, TupleType):
        raise op.error(f"must give a tuple, not {clip(whole.text)}")
    _require_types(op, "its operands", op.operand_types, whole.elements)


def verify_get_tuple_element(op: Operation) -> None:
    whole, index = op.operands[0].type, op.attr("index", IntegerAttr).value
    if not isinstance(whole, TupleType):
        raise op.error(f"must take a tuple, not {clip(whole.text)}")
    if not 0 <= index < len(whole.elements):
        raise op.error(f"index {index} is out of bounds of a tuple of size {len(whole.elements)}")
    _require_types(op, "its result", op.result_types, [whole.elements[index]])


def verify_while(op: Operation) -> None:
    carried, condition, body = op.operand_types, _block(op, 0), _block(op, 1)
    _require_types(op, "its results", op.result_types, carried)
    _require_types(op, "the condition's arguments", _argument_types(condition), carried)
    _require_types(op, "the body's arguments", _argument_types(body), carried)
    _require_types(op, "what the body returns", body.terminator.operand_types, carried)
    if [element_type(type) for type in condition.terminator.operand_types] != [I1]:
        raise op.error("expects the condition to return one tensor of i1")


def verify_branches(op: Operation) -> None:
    """`if` and `case`. Until 2021 each branch took one of the operands after the first."""
    if not op.regions:
        raise op.error("expects at least one branch")
    if len(op.operands) not in (1, 1 + len(op.regions)):
        raise op.error(f"expected 1 operand, but found {len(op.operands)}")
    passed = op.operand_types[1:]
    for index in range(len(op.regions)):
        branch = _block(op, index)
        taken, returned = _argument_types(branch), branch.terminator.operand_types
        _require_types(op, f"the arguments of branch {index}", taken, passed[index : index + 1])
        _require_types(op, f"what branch {index} returns", returned, op.result_types)


def _require_computations(op: Operation, arguments: int, results: int) -> None:
    """Until 2021 a computation returned several results as one tuple."""
    for index in range(len(op.regions)):
        block = _block(op, index)
        if len(block.arguments) != arguments:
            found = len(block.arguments)
            raise op.error(f"expects region #{index} to take {arguments} arguments, not {found}")
        returned = block.terminator.operands
        only = returned[0].type if len(returned) == 1 else None
        found = len(only.elements) if isinstance(only, TupleType) else len(returned)
        if found != results:
            raise op.error(f"expects region #{index} to return {results} values, not {found}")


def verify_reduction(op: Operation) -> None:
    count = len(op.operands)
    if not count or count % 2:
        raise op.error("expects inputs, and an initial value for each")
    _require_computations(op, count, count // 2)


def verify_scatter(op: Operation) -> None:
    count = len(op.operands) - 1
    if count < 2 or count % 2:
        raise op.error("expects inputs, indices, and updates for each input")
    _require_computations(op, count, count // 2)


def verify_sort(op: Operation) -> None:
    _require_computations(op, 2 * len(op.operands), 1)


def verify_map(op: Operation) -> None:
    _require_computations(op, len(op.operands), 1)


def verify_binary_computations(op: Operation) -> None:
    _require_computations(op, 2, 1)


def verify_decomposition(op: Operation, tables: SymbolTables) -> None:
    callee = signature_of(require_function(op, op.attr("decomposition", SymbolRef), tables))
    _require_types(op, "its operands", op.operand_types, callee.inputs)
    _require_types(op, "its results", op.result_types, callee.results)
    if (tuple(op.operand_types), tuple(op.result_types)) != (callee.inputs, callee.results):
        found = function_type(op.operand_types, op.result_types)
        raise TypeRuleError(
            f"needs the very types of its decomposition, {clip(callee.text, 200)}, "
            f"but has {clip(found.text, 200)}"
        )


def verify_called_computation(op: Operation, tables: SymbolTables) -> None:
    require_function(op, op.attr("called_computation", SymbolRef), tables)


def verify_two_factors(op: Operation) -> None:
    if len(op.operands) < 2:
        raise op.error(f"expected 2 operands, but found {len(op.operands)}")
