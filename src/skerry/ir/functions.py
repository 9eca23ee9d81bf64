"""Functions of any dialect: their signatures, and making plain ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from skerry.ir.attributes import NO_ATTRIBUTES, ArrayAttr, Attribute, DictAttr, StringAttr, TypeAttr
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.forms import share_form
from skerry.ir.locations import resolve_location
from skerry.ir.types import FunctionType, Type, function_type

FUNCTION_ATTRIBUTES: Final = (
    "arg_attrs",
    "function_type",
    "res_attrs",
    "sym_name",
    "sym_visibility",
)


def signature_of(function: Operation) -> FunctionType:
    type = function.attr("function_type", TypeAttr).value
    if not isinstance(type, FunctionType):
        raise function.error("attribute 'function_type' must be a function type")
    return type


def argument_attrs(function: Operation) -> list[DictAttr]:
    """A dictionary for each argument."""
    return _dictionaries(function, "arg_attrs", len(signature_of(function).inputs))


def result_attrs(function: Operation) -> list[DictAttr]:
    """A dictionary for each result."""
    return _dictionaries(function, "res_attrs", len(signature_of(function).results))


def dictionary_array(dictionaries: Sequence[DictAttr]) -> ArrayAttr | None:
    """The value for `arg_attrs` or `res_attrs`: None if there is nothing to say."""
    return ArrayAttr(dictionaries) if any(attrs.entries for attrs in dictionaries) else None


def _dictionaries(function: Operation, name: str, count: int) -> list[DictAttr]:
    if name not in function.attrs:
        return [NO_ATTRIBUTES] * count
    elements = function.attr(name, ArrayAttr).elements
    dictionaries = [element for element in elements if isinstance(element, DictAttr)]
    if len(elements) != count or len(dictionaries) != count:
        raise function.error(f"attribute '{name}' must hold {count} dictionaries")
    return dictionaries


def is_function(op: Operation) -> bool:
    is_typed = op.only_region is not None and isinstance(op.attrs.get("function_type"), TypeAttr)
    return is_typed and "sym_name" in op.attrs


def has_body(function: Operation) -> bool:
    return function.regions[0].first is not None


def enclosing_function(op: Operation) -> Operation | None:
    parent = op.parent
    while parent is not None and not is_function(parent):
        parent = parent.parent
    return parent


def create_function(
    name: str,
    type: FunctionType,
    body: Region,
    attrs: Mapping[str, Attribute] | None = None,
    origin: Operation | None = None,
) -> Operation:
    """A detached `func.func`."""
    own = {"sym_name": StringAttr(name), "function_type": TypeAttr(type)}
    return create_op("func.func", (), (), {**(attrs or {}), **own}, [body], origin)


def set_signature(
    function: Operation,
    inputs: Iterable[Type],
    results: Iterable[Type],
    input_attrs: Sequence[DictAttr],
    output_attrs: Sequence[DictAttr],
) -> None:
    """Change the stated type of `function`, and not its body."""
    function.attrs = function.attrs.updated(
        {
            "function_type": TypeAttr(function_type(inputs, results)),
            "arg_attrs": dictionary_array(input_attrs),
            "res_attrs": dictionary_array(output_attrs),
        }
    )


def is_plain_function(op: Operation) -> bool:
    """Whether `op` is of the kind that `create_function` makes."""
    return op.record.name == "func.func"


def create_return(values: Iterable[Value], origin: Operation | None) -> Operation:
    """A detached op that leaves a plain function."""
    return share_form(create_op("func.return", values, origin=origin))


def is_return(op: Operation) -> bool:
    return op.record.name == "func.return"


def create_jump(target: Block, values: Iterable[Value], origin: Operation) -> Operation:
    """A detached op that always goes on at `target`."""
    jump = create_op("cf.br", values, origin=origin)
    jump.successors = (target,)
    return jump


def is_jump(op: Operation) -> bool:
    return op.record.name == "cf.br"


def argument_name(function: Operation, index: int) -> str | None:
    """The name that the location of a function's argument gives it."""
    from skerry.ir.layer_names import location_name

    body = function.body
    written = (body.argument_locations or {}).get(body.arguments[index])
    location = resolve_location(written, function.source)
    return (location_name(location) or None) if location is not None else None
