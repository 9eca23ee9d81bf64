"""`--tf-functional-control-flow-to-regions`."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.analysis.annotations import placement_of
from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.attributes import ArrayAttr, Attribute, IntegerAttr, StringAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.functions import signature_of
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I1, tensor_type
from skerry.passes.tf.control_flow.control_flow_forms import (
    FUNCTIONAL_FORMS,
    REGION_SUFFIX,
    carried_attrs,
    function_attributes,
)
from skerry.rewrite.edits import cast


def control_flow_to_regions(module: Module, *, allow_passthrough_args: bool = False) -> None:
    """Turn `tf.If`, `tf.Case`, `tf.While` and `tf.GeneratorDataset` into their region forms.

    Each region holds a `func.call` of the old function, which `--inline` then removes. A condition
    that is no `tensor<i1>` goes through `tf.ToBool`. Besides its own attributes the new op keeps
    `device` and those that start with an underscore.

    With `allow-passthrough-args` the condition of a loop yields its arguments after its result.
    """
    tables = SymbolTables()
    work = [(op, _functions_of(op, tables)) for op in module.walk(*FUNCTIONAL_FORMS)]
    for op, functions in work:
        if op.name == "tf.While":
            _convert_while(op, functions[0], functions[1], allow_passthrough_args)
        elif op.name == "tf.GeneratorDataset":
            _replace(op, op.operands, [_calling_region(op, function) for function in functions], {})
        else:
            _convert_conditional(op, functions)


def _functions_of(op: Operation, tables: SymbolTables) -> list[Operation]:
    """The function for each region."""
    references: list[Attribute | None] = []
    for name in function_attributes(op.name):
        value = op.attrs.get(name)
        references += value.elements if isinstance(value, ArrayAttr) else [value]
    functions = []
    for reference in references:
        if not isinstance(reference, SymbolRef):
            raise op.error("failed to convert to region form: it does not name its functions")
        function = tables.resolve(op, reference) if len(reference.path) == 1 else None
        if function is None or function.name != "func.func":
            raise op.error(
                f"failed to convert to region form: {reference.text} is no function of its module"
            )
        functions.append(function)
    return functions


def _convert_conditional(op: Operation, branches: list[Operation]) -> None:
    selector, *inputs = op.operands
    names: dict[str, Attribute] = {}
    if op.name == "tf.If":
        selector = _to_boolean(Builder.before(op), selector, placement_of(op))
        names["_then_func_name"] = branches[0].attr("sym_name", StringAttr)
        names["_else_func_name"] = branches[1].attr("sym_name", StringAttr)
    _replace(op, [selector], [_calling_region(op, branch, inputs) for branch in branches], names)


def _convert_while(op: Operation, cond: Operation, body: Operation, passthrough: bool) -> None:
    regions = [_calling_region(op, cond), _calling_region(op, body)]
    block = regions[0].entry
    end = block.terminator
    condition = _to_boolean(Builder.before(end), end.operands[0], {})
    end.set_operands([condition, *(block.arguments if passthrough else ())])
    iterations = op.attrs.get("parallel_iterations") or IntegerAttr(10)
    _replace(op, op.operands, regions, {"parallel_iterations": iterations})


def _calling_region(
    op: Operation, function: Operation, inputs: Sequence[Value] | None = None
) -> Region:
    """A region that yields what `function` returns for `inputs`, or else for its own arguments."""
    signature = signature_of(function)
    block = Block(signature.inputs if inputs is None else ())
    builder = Builder.at_end(block, op)
    given = block.arguments if inputs is None else inputs
    operands = [
        cast(builder, value, signature.inputs[at], TENSORFLOW) for at, value in enumerate(given)
    ]
    callee = SymbolRef(function.attr("sym_name", StringAttr).value)
    call = builder.create("func.call", operands, signature.results, {"callee": callee})
    builder.create("tf.Yield", call.results)
    return Region(block)


def _to_boolean(builder: Builder, value: Value, placement: dict[str, Attribute]) -> Value:
    boolean = tensor_type((), I1)
    if value.type is boolean:
        return value
    return builder.create("tf.ToBool", [value], [boolean], placement).result


def _replace(
    op: Operation, operands: Sequence[Value], regions: list[Region], added: dict[str, Attribute]
) -> None:
    name, attrs = op.name + REGION_SUFFIX, {**carried_attrs(op), **added}
    op.replace_with(Builder.before(op).create(name, operands, op.result_types, attrs, regions))
