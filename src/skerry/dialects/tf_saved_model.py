"""The `tf_saved_model` dialect: the state of a SavedModel, and the rules for what it exports."""

from __future__ import annotations

import os
from typing import Final

from skerry.dialects.tf.tf_type import STRING, resource_type
from skerry.ir.attributes import (
    ArrayAttr,
    Attribute,
    DictAttr,
    IntegerAttr,
    StringAttr,
    SymbolRef,
    TypeAttr,
)
from skerry.ir.core import Module, Operation
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, signature_of
from skerry.ir.records import OpRecord, register
from skerry.ir.symbols import SymbolTable, SymbolTables, symbol_name, symbol_references, visibility
from skerry.ir.types import TensorType, Type, are_shapes_compatible, tensor_type
from skerry.syntax.custom import OpState

_EXPORTED_NAMES: Final = "tf_saved_model.exported_names"
BOUND_INPUT: Final = "tf_saved_model.bound_input"
INDEX_PATH: Final = "tf_saved_model.index_path"
FOLDER: Final = "skerry.saved_model_folder"
"""On a module: where its assets are."""
ORIGIN: Final = "skerry.saved_model_origin"
"""On a module: the SavedModel that it was read from."""
ORDERED: Final = "skerry.saved_model_ordered"
"""On a signature: its arguments stand in the order in which its author's function took them."""
UNORDERED: Final = "skerry.unordered_inputs"
"""On a function that was lowered from a signature whose order is unknown."""
INITIAL_VALUE: Final = "skerry.initial_value"
"""On an argument that was lowered from a variable: the value that the variable had."""
_RESOURCE_NAME: Final = "tf.resource_name"
_UNDER_CONSTRUCTION: Final = "tf_saved_model.under_construction"
_INITIALIZER: Final = "tf_saved_model.session_initializer"


def exported_names(op: Operation) -> list[str]:
    if _EXPORTED_NAMES not in op.attrs:
        return []
    listed = op.attr(_EXPORTED_NAMES, ArrayAttr).elements
    names = [item.value for item in listed if isinstance(item, StringAttr)]
    if len(names) != len(listed):
        raise op.error(f"'{_EXPORTED_NAMES}' must be an array of strings")
    return names


def asset_path(module: Module, asset: Operation) -> str:
    return os.path.join(module.string_attr(FOLDER) or "", asset.string_attr("filename") or "")


def has_input_order(function: Operation) -> bool:
    """Whether it can be called by position. TensorFlow lists a signature's keys in any order."""
    if ORDERED in function.attrs or not exported_names(function):
        return UNORDERED not in function.attrs
    inputs = [attrs for attrs in argument_attrs(function) if "skerry.weight" not in attrs]
    paths = [attrs.get(INDEX_PATH) for attrs in inputs]
    keys = [path.elements[0] for path in paths if isinstance(path, ArrayAttr) and path.elements]
    return sum(isinstance(key, StringAttr) for key in keys) < 2


def initializers(module: Module) -> list[Operation]:
    """The functions that a SavedModel runs when it is loaded."""
    table = SymbolTable(module)
    return [
        function
        for op in module.body.ops
        if op.name == _INITIALIZER
        for reference in op.attr("initializers", ArrayAttr).elements
        if isinstance(reference, SymbolRef) and (function := table.get(reference.name))
    ]


def verify_saved_model(module: Operation, tables: SymbolTables) -> None:
    """The rules for a module that has the attribute `tf_saved_model.semantics`."""
    dialects = {op.dialect for op in module.descendants()}
    if "tf" not in dialects and not dialects.isdisjoint(("mhlo", "stablehlo")):
        return  # Lowering leaves the mark behind, and no tool for HLO reads it.
    ops = module.body.ops
    _verify_distinct_names(ops)
    listings = [op for op in ops if op.name == _INITIALIZER]
    if len(listings) > 1:
        raise listings[1].error("there must be no more than one session_initializer op")
    functions = [op for op in ops if op.name == "func.func"]
    for function in functions:
        _verify_visibility(function)
        _verify_index_paths(function)
        if exported_names(function):
            _verify_exported_arguments(function, module)
            _verify_bindings(function, module, tables)
    _verify_not_referenced(
        module, {function for function in functions if exported_names(function)}, tables
    )


def _verify_distinct_names(ops: list[Operation]) -> None:
    seen: set[str] = set()
    for op in ops:
        for name in exported_names(op):
            if name in seen:
                raise op.error(f"duplicate exported name '{name}'")
            seen.add(name)


def _verify_visibility(function: Operation) -> None:
    name, is_public = symbol_name(function), visibility(function) == "public"
    if exported_names(function):
        if not is_public:
            raise function.error(f"exported function @{name} should be public")
    elif is_public:
        raise function.error(f"non-exported function @{name} should be private")
    elif any(BOUND_INPUT in attrs or INDEX_PATH in attrs for attrs in _all_attrs(function)):
        raise function.error(
            "can only apply 'tf_saved_model' argument attributes to exported functions"
        )


def _all_attrs(function: Operation) -> list[DictAttr]:
    return argument_attrs(function) + result_attrs(function)


def _verify_index_paths(function: Operation) -> None:
    for attrs in _all_attrs(function):
        path = attrs.get(INDEX_PATH)
        if path is not None and not (
            isinstance(path, ArrayAttr)
            and all(isinstance(step, (StringAttr, IntegerAttr)) for step in path.elements)
        ):
            raise function.error(f"'{INDEX_PATH}' must be an array of strings and integers")


def _verify_exported_arguments(function: Operation, module: Operation) -> None:
    follows_bound_input = False
    for attrs in argument_attrs(function):
        if BOUND_INPUT in attrs:
            follows_bound_input = True
        elif INDEX_PATH in attrs:
            if follows_bound_input:
                raise function.error(
                    f"all '{INDEX_PATH}' arg attributes should precede all "
                    f"'{BOUND_INPUT}' arg attributes"
                )
        elif _RESOURCE_NAME not in attrs:
            raise function.error(
                f"all arguments should have '{INDEX_PATH}', '{BOUND_INPUT}' or "
                f"'{_RESOURCE_NAME}' attributes"
            )
        elif _UNDER_CONSTRUCTION not in module.attrs:
            raise function.error(
                f"'{_RESOURCE_NAME}' is allowed only in a model under construction"
            )
    if not all(INDEX_PATH in attrs for attrs in result_attrs(function)):
        raise function.error(f"all results should have '{INDEX_PATH}' attributes")


def _verify_bindings(function: Operation, module: Operation, tables: SymbolTables) -> None:
    bound: set[Attribute] = set()
    for index, attrs in enumerate(argument_attrs(function)):
        reference = attrs.get(BOUND_INPUT)
        if reference is None:
            continue
        symbol = tables.resolve(function, reference) if isinstance(reference, SymbolRef) else None
        if symbol is None:
            raise function.error(f"'{BOUND_INPUT}' must reference a valid symbol, not {reference}")
        if reference in bound and _UNDER_CONSTRUCTION not in module.attrs:
            raise function.error(f"duplicate '{BOUND_INPUT}' binding")
        bound.add(reference)
        actual, expected = signature_of(function).inputs[index], _bound_type(symbol)
        if expected is not None and actual is not expected:
            raise function.error(
                f"bound input with type '{actual.text}' expected to have type '{expected.text}'"
            )


def _bound_type(symbol: Operation) -> Type | None:
    if symbol.name == "tf_saved_model.global_tensor":
        return tensor_type((), resource_type(symbol.attr("type", TypeAttr).value))
    return tensor_type((), STRING) if symbol.name == "tf_saved_model.asset" else None


def _verify_not_referenced(
    module: Operation, exported: set[Operation], tables: SymbolTables
) -> None:
    for op in module.descendants():
        for reference in symbol_references(op.attrs):
            if op.name != _INITIALIZER and tables.resolve(op, reference) in exported:
                raise op.error(f"exported function cannot be internally referenced: {reference}")


def _verify_global_tensor(op: Operation) -> None:
    op.attr("sym_name", StringAttr)
    type, value = op.attr("type", TypeAttr).value, op.attrs.get("value")
    if not isinstance(type, TensorType):
        raise op.error("attribute 'type' must be a tensor type")
    if isinstance(value, ElementsAttr) and not are_shapes_compatible(type, value.type):
        raise op.error("'type' and 'value' attributes should have compatible tensor types")
    if "is_mutable" not in op.attrs and type.element_count is None:
        raise op.error(f"'type' attribute for immutable '{op.name}' should have a static shape")


def _verify_asset(op: Operation) -> None:
    op.attr("sym_name", StringAttr)
    op.attr("filename", StringAttr)


def _verify_initializers(op: Operation, tables: SymbolTables) -> None:
    for reference in op.attr("initializers", ArrayAttr).elements:
        function = tables.resolve(op, reference) if isinstance(reference, SymbolRef) else None
        if function is None or function.name != "func.func":
            raise op.error(f"the initializer function does not exist: {reference}")
        if signature_of(function).results:
            raise op.error("the initializer function should have no output")
        if not exported_names(function):
            raise op.error("the initializer function should be exported")
        if len(exported_names(function)) > 1:
            raise op.error("the initializer function should have only one exported name")


def _upgrade_initializer(state: OpState) -> None:
    """Until TensorFlow 2.5 a model had one initializer."""
    only = state.attrs.get("initializer")
    if only is not None and "initializers" not in state.attrs:
        state.attrs = state.attrs.updated({"initializer": None, "initializers": ArrayAttr([only])})


register(
    OpRecord(
        "tf_saved_model.global_tensor",
        operands=0,
        results=0,
        attributes=("is_mutable", "sym_name", "sym_visibility", "type", "value"),
        verify=_verify_global_tensor,
    ),
    OpRecord(
        "tf_saved_model.asset",
        operands=0,
        results=0,
        attributes=("filename", "sym_name", "sym_visibility"),
        verify=_verify_asset,
    ),
    OpRecord(
        _INITIALIZER,
        primitive="initializer",
        operands=0,
        results=0,
        attributes=("initializers",),
        upgrade=_upgrade_initializer,
        verify_symbols=_verify_initializers,
    ),
)
