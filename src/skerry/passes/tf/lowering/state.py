"""The variables and captured tensors of a function: constants, or arguments that keep a value."""

from __future__ import annotations

from functools import partial
from typing import Any

from skerry.build.builder import Builder
from skerry.build.standalone import function_returning
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import resource_type
from skerry.dialects.tf_saved_model import (
    BOUND_INPUT,
    INDEX_PATH,
    INITIAL_VALUE,
    ORDERED,
    has_input_order,
    initializers,
)
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.signatures import CAPTURED, OUTPUT_KEY
from skerry.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictAttr,
    IntegerAttr,
    StringAttr,
    SymbolRef,
    TypeAttr,
)
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.roles import is_resource
from skerry.ir.symbols import SymbolTable, symbol_name
from skerry.ir.types import I32, tensor_type
from skerry.passes.partition.targets import TARGET
from skerry.passes.tf.lowering.decompositions.registry import decompositions, rewrite
from skerry.passes.tf.lowering.freezing import bound_values
from skerry.rewrite.edits import cast, change_signature, create_constant, without
from skerry.rewrite.outline import PRIVATE

UPDATED = "tf.aliasing_output"
NAME = "tf._user_specified_name"
LOWERED = {**PRIVATE, TARGET: StringAttr("stablehlo")}
"""The attributes of a StableHLO function that `tf` ops call."""

_NUMBER = "skerry.state"
_READS = ("tf.ReadVariableOp", "tf.ResourceGather", "tf.ResourceGatherNd", "tf.VariableShape")


class State:
    """The values of the state of `entry`. It marks those arguments, to know them again."""

    def __init__(self, module: Module, entry: Operation, freeze: bool | None) -> None:
        attrs = argument_attrs(entry)
        # A live function's variables may still change, and its caller has them.
        is_live = any(CAPTURED in own for own in attrs) and not freeze
        self._values = {} if is_live else bound_values(module, entry)
        self._is_frozen = freeze is not False
        for function in initializers(module):
            for handle, own in zip(function.body.arguments, argument_attrs(function), strict=True):
                is_shared = any(own.get(BOUND_INPUT) == other.get(BOUND_INPUT) for other in attrs)
                if is_shared and is_resource(handle.type) and not _is_only_read(handle):
                    raise function.error(
                        "writes a variable when the model is loaded, so its value is not the saved "
                        "one: load the model in TensorFlow, and lower its concrete function"
                    )
        for at in self._values:
            attrs[at] = attrs[at].updated(
                {_NUMBER: IntegerAttr(at, I32), NAME: _name(attrs[at], at)}
            )
        _set_argument_attrs(entry, attrs)

    def freeze_reads(self, program: Module) -> None:
        """Before lowering, so that a value may also decide a shape."""
        frozen = []
        for argument, _, value in self._arguments(program) if self._is_frozen else ():
            if is_resource(argument.type) and not _is_only_read(argument):
                continue
            for op in argument.users:
                if op.name.startswith("tf.ResourceGather"):
                    rewrite(op, decompositions()[op.name])
            builder = Builder.at_start(
                entry_function(program).body, next(iter(argument.users), None)
            )
            constant = create_constant(builder, value, TENSORFLOW)
            for op in argument.users if is_resource(argument.type) else ():
                rewrite(op, partial(_read, constant))
            if not is_resource(argument.type):
                argument.replace_uses_with(cast(builder, constant, argument.type, TENSORFLOW))
            frozen.append(argument)
        _drop(entry_function(program), frozen)

    def keep_values(self, program: Module) -> None:
        """After lowering, which has found out what is updated."""
        main = entry_function(program)
        attrs, frozen = argument_attrs(main), []
        for argument, own, value in self._arguments(program):
            if self._is_frozen and UPDATED not in own:
                builder = Builder.at_start(main.body)
                argument.replace_uses_with(builder.stablehlo.constant(value))
                frozen.append(argument)
            attrs[argument.index] = own.updated({_NUMBER: None, INITIAL_VALUE: value})
        _set_argument_attrs(main, attrs)
        _drop(main, frozen)

    def unmark(self, program: Module) -> None:
        main = entry_function(program)
        _set_argument_attrs(main, [own.updated({_NUMBER: None}) for own in argument_attrs(main)])

    def _arguments(self, program: Module) -> list[tuple[Value, DictAttr, ElementsAttr]]:
        main = entry_function(program)
        return [
            (argument, own, self._values[number.value])
            for argument, own in zip(main.body.arguments, argument_attrs(main), strict=True)
            if isinstance(number := own.get(_NUMBER), IntegerAttr)
        ]


def bind_state(module: Module) -> None:
    """Make variables again of the arguments of a lowered `@main` that have a first value.

    The new `@main` reads them, calls the old one, and writes them, as a signature that serves.
    """
    found = [
        f
        for f in public_functions(module)
        if any(INITIAL_VALUE in own for own in argument_attrs(f))
    ]
    if len(found) != 1:
        return
    (lowered,), table = found, SymbolTable(module)
    type, attrs, body = signature_of(lowered), argument_attrs(lowered), Block()
    builder = Builder.at_end(body, lowered)
    operands, ports, updates = [], [], {}
    for at, (port, own) in enumerate(zip(type.inputs, attrs, strict=True)):
        if isinstance(value := own.get(INITIAL_VALUE), ElementsAttr):
            (handle,) = body.add_arguments([tensor_type((), resource_type(port))])
            operands.append(builder.create("tf.ReadVariableOp", [handle], [port]).result)
            ports.append(DictAttr({BOUND_INPUT: _add_variable(module, _name(own, at), value)}))
            if isinstance(result := own.get(UPDATED), IntegerAttr):
                updates[result.value] = handle
        else:
            operands += body.add_arguments([port])
            ports.append(
                DictAttr({INDEX_PATH: ArrayAttr([own.get(NAME) or StringAttr(f"input_{at}")])})
            )
    name, inner = symbol_name(lowered) or "", table.unique_name("lowered")
    call = builder.create("func.call", operands, type.results, {"callee": SymbolRef(inner)})
    for at, handle in updates.items():
        builder.create("tf.AssignVariableOp", [handle, call.results[at]], [])
    results = without(call.results, updates)
    keys = [
        own.get(OUTPUT_KEY) or StringAttr(f"output_{at}")
        for at, own in enumerate(result_attrs(lowered))
    ]
    main = function_returning(body, results, name, origin=lowered)
    set_signature(
        main,
        signature_of(main).inputs,
        signature_of(main).results,
        ports,
        [DictAttr({INDEX_PATH: ArrayAttr([key])}) for key in without(keys, updates)],
    )
    main.attributes["tf_saved_model.exported_names"] = ["serving_default"]
    main.set_attr(ORDERED, UNIT if has_input_order(lowered) else None)
    lowered.attrs = lowered.attrs.updated(
        {"sym_name": StringAttr(inner), "arg_attrs": None, **LOWERED}
    )
    module.body.append(main)
    module.set_attr("tf_saved_model.semantics", UNIT)


def bind_captures(module: Module, entry: Operation) -> None:
    """Put what a concrete function captured into its module, as a SavedModel has its state."""
    attrs, tensors = argument_attrs(entry), []
    for at, value in bound_values(module, entry).items():
        argument = entry.body.arguments[at]
        if CAPTURED not in attrs[at]:
            continue
        if is_resource(argument.type):
            attrs[at] = DictAttr({BOUND_INPUT: _add_variable(module, _name(attrs[at], at), value)})
        else:
            argument.replace_uses_with(
                create_constant(Builder.at_start(entry.body), value, TENSORFLOW)
            )
            tensors.append(argument)
    _set_argument_attrs(entry, attrs)
    _drop(entry, tensors)


def _name(attrs: DictAttr, place: int) -> Attribute:
    """That of a variable in a SavedModel. Those of captured ones may repeat."""
    symbol = attrs.get(BOUND_INPUT)
    if isinstance(symbol, SymbolRef):
        return StringAttr(symbol.name)
    return (
        StringAttr(f"capture_{place}")
        if CAPTURED in attrs or NAME not in attrs
        else attrs.entries[NAME]
    )


def _add_variable(module: Module, name: Attribute, value: ElementsAttr) -> SymbolRef:
    attrs = {"sym_name": name, "type": TypeAttr(value.type), "value": value, "is_mutable": UNIT}
    variable = Builder.at_start(module.body).create("tf_saved_model.global_tensor", [], [], attrs)
    return SymbolRef(symbol_name(variable) or "")


def _is_only_read(handle: Value) -> bool:
    return all(user.name in _READS for user in handle.users)


def _read(value: Value, op: Operation, tf: Any) -> Any:
    return tf.Shape(value) if op.name == "tf.VariableShape" else value


def _set_argument_attrs(function: Operation, attrs: list[DictAttr]) -> None:
    type = signature_of(function)
    set_signature(function, type.inputs, type.results, attrs, result_attrs(function))


def _drop(function: Operation, arguments: list[Value]) -> None:
    change_signature(function, drop_inputs={argument.index for argument in arguments})
    function.body.erase_arguments(arguments)
