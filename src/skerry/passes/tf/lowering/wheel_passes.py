"""Running TensorFlow's passes on the `@main` of a program, whose weights stay behind."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from skerry.analysis.calls import CallGraph
from skerry.build.builder import Builder
from skerry.frameworks.borrowing import borrow
from skerry.frameworks.entry_choice import entry_function
from skerry.ir.attributes import Attribute, DictAttr, IntegerAttr
from skerry.ir.core import Module, Operation, Value, create_op
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.records import record_for
from skerry.ir.types import I32, FloatType, IntegerType
from skerry.rewrite.edits import change_signature
from skerry.rewrite.lifting import ConstantLifting
from skerry.syntax.file_parser import parse_attribute

SIMPLIFY = ("tf-shape-inference", "canonicalize")
# Shapes decide constants and constants decide shapes, so each takes several turns.
INFER = (*SIMPLIFY, "sccp", *SIMPLIFY, "tf-shape-inference")

_WEIGHT = "skerry.lifted_weight"
# Smaller constants may decide shapes, so the passes must see them.
_LEAST_FLOATS, _LEAST_INTEGERS = 16, 1024


def run_passes(program: Module, passes: Sequence[str], constant: str = "tf.Const") -> None:
    """The passes take only text, so weights go as arguments. They return as `constant` ops."""
    _state_defaults(program)
    weights = _lift_weights(program)
    try:
        borrow(program, "tensorflow", passes)
    except BaseException:
        _restore_weights(program, weights, "tf.Const")
        raise
    _restore_weights(program, weights, constant)


def _state_defaults(program: Module) -> None:
    """TensorFlow infers no shape for an op that leaves an attribute to its default."""
    for op in program.walk("tf.*"):
        missing = {name: value for name, value in _defaults(op.name) if name not in op.attrs}
        if missing:
            op.attrs = op.attrs.updated(missing)


@cache
def _defaults(name: str) -> list[tuple[str, Attribute]]:
    specs = [spec for spec in record_for(name).attributes.values() if not spec.derived]
    return [(spec.name, parse_attribute(spec.default)) for spec in specs if spec.default]


def _is_weight(op: Operation) -> bool:
    value = op.attrs.get("value")
    if not isinstance(value, ElementsAttr) or value.is_splat or value.type is not op.result.type:
        return False
    if isinstance(value.type.element, FloatType):
        return value.count >= _LEAST_FLOATS
    return isinstance(value.type.element, IntegerType) and value.count >= _LEAST_INTEGERS


def _lift_weights(program: Module) -> list[Operation]:
    main = entry_function(program)
    weights: list[Operation] = []

    def add_arguments(function: Operation, ops: list[Operation]) -> list[Value]:
        type, types = signature_of(function), [op.result.type for op in ops]
        marks = [DictAttr({_WEIGHT: IntegerAttr(at, I32)}) for at in range(len(ops))]
        attrs = argument_attrs(function) + (
            marks if function is main else [DictAttr({})] * len(ops)
        )
        set_signature(function, [*type.inputs, *types], type.results, attrs, result_attrs(function))
        if function is main:
            weights.extend(op.clone() for op in ops)
        return function.body.add_arguments(types)

    if found := list(filter(_is_weight, main.walk("tf.Const", "stablehlo.constant"))):
        lifting = ConstantLifting(CallGraph(program))
        lifting.lift([op for op in found if lifting.can_lift(op)], add_arguments)
    return weights


def _restore_weights(program: Module, weights: list[Operation], name: str) -> None:
    main = entry_function(program)
    builder, lifted = Builder.at_start(main.body), []
    for argument, attrs in zip(main.body.arguments, argument_attrs(main), strict=True):
        if isinstance(number := attrs.get(_WEIGHT), IntegerAttr):
            lifted.append(argument)
            if argument.is_used:
                old = weights[number.value]
                value = {"value": old.attr("value", ElementsAttr)}
                new = builder.insert(create_op(name, (), old.result_types, value, origin=old))
                argument.replace_uses_with(new.result)
    change_signature(main, drop_inputs={argument.index for argument in lifted})
    main.body.erase_arguments(lifted)
