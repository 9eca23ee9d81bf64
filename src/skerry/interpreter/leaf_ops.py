"""Decides who runs an op that has no body: a rule of ours, XLA or TensorFlow.

Our rules only move values, or stand in for devices that a CPU does not have.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from skerry.interpreter import device_ops, expectations
from skerry.interpreter.runtime import Frame, Step, Variable, array_dtype
from skerry.interpreter.tasks import Task, failure
from skerry.interpreter.tf_kernels import TensorFlowKernels, tf_refusal
from skerry.interpreter.xla_kernels import XLA_DIALECTS, XlaKernels, hlo_kind, refusal
from skerry.ir.arrays import to_array
from skerry.ir.attributes import Attribute, DenseArrayAttr, FloatAttr, IntegerAttr
from skerry.ir.core import Block, Module, Operation, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, ElementsAttr
from skerry.ir.records import CONSTANT
from skerry.ir.roles import is_ref
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I1, I64, INDEX, TensorType, Type, element_type, tensor_type
from skerry.syntax.file_parser import parse_attribute
from skerry.syntax.segments import operand_groups

Rule = Callable[[Step], list[Any] | Task[list[Any]]]


class LeafOps:
    def __init__(self, module: Module, tables: SymbolTables) -> None:
        self.xla = XlaKernels(module, tables)
        self.tensorflow = TensorFlowKernels(tables)
        self._rules: dict[Operation, Rule] = {}

    def run(self, step: Step) -> list[Any] | Task[list[Any]]:
        rule = self._rules.get(step.op)
        if rule is None:
            rule = self._rules[step.op] = self._rule_for(step.op)
        return rule(step)

    def _rule_for(self, op: Operation) -> Rule:
        record, kind = op.record, hlo_kind(op)
        if record.has(CONSTANT):
            value = constant_value(op)
            return lambda step: [value]
        if any(map(is_ref, op.result_types)):
            raise op.error("cannot run: reference variables need a session of TensorFlow 1")
        forwards = record.forwards
        if forwards and tuple(forwards(op, result.index) for result in op.results) == op.operands:
            return _same_values
        if expectations.is_expectation(op):
            return expectations.check
        if record.opens:
            return _open_variable
        own = _RULES.get(kind or op.name) or device_ops.RULES.get(op.name)
        if own is not None:
            return own
        reason = refusal(op) or tf_refusal(op)
        if reason:
            raise op.error(f"cannot run: {reason}")
        if op.dialect in XLA_DIALECTS:
            return self.xla.run
        if op.dialect == "tf":
            return self.tensorflow.run
        return rule_for(op, self.xla)


def constant_value(op: Operation) -> Any:
    value = op.attrs.get("value")
    if isinstance(value, IntegerAttr | FloatAttr):
        return np.array(value.value).astype(array_dtype(op.result.type))
    if not isinstance(value, ElementsAttr):
        raise op.error("cannot run: its value was elided, or is not a tensor of numbers")
    try:
        return to_array(value)
    except Error as error:
        raise op.error(f"cannot run: {error.diagnostics[0].message}") from None


def jump_of(op: Operation, operands: list[Any]) -> tuple[Block, list[Any]]:
    """The block that a branch of the `cf` dialect goes to, and its arguments."""
    if op.name == "cf.br":
        return op.successors[0], operands
    if op.name == "cf.cond_br":
        sizes = [len(group) for group in operand_groups(op, 3)[1:]]
        target = 0 if operands[0] else 1
    elif op.name == "cf.switch":
        has_cases = "case_values" in op.attrs
        cases = op.attr("case_values", DenseAttr).integers() if has_cases else []
        sizes = [len(operand_groups(op, 3)[1])]
        sizes += op.attr("case_operand_segments", DenseArrayAttr).values
        target = cases.index(int(operands[0])) + 1 if int(operands[0]) in cases else 0
    else:
        raise op.error("cannot run: nothing says which block it goes to")
    start = 1 + sum(sizes[:target])
    return op.successors[target], operands[start : start + sizes[target]]


def _same_values(step: Step) -> list[Any]:
    return list(step.operands)


def _no_data(step: Step) -> list[Any]:
    return [None] * len(step.op.results)


def _open_variable(step: Step) -> list[Any]:
    assert step.op.record.opens is not None
    name = step.op.record.opens(step.op)
    return [step.session.variables.setdefault(name, Variable()) if name else Variable()]


def _variable(step: Step) -> Variable:
    if not isinstance(step.operands[0], Variable):
        raise step.op.error("cannot run: its resource is not a variable")
    return step.operands[0]


def _read_variable(step: Step) -> list[Any]:
    value = step.context.read(_variable(step))
    if value is None:
        raise step.op.error("cannot run: it reads a variable that has no value yet")
    return [value]


def _assign_variable(step: Step) -> list[Any]:
    step.context.write(_variable(step), step.operands[1])
    return []


def _assert_shapes(step: Step) -> list[Any]:
    if not step.operands[0]:
        message = step.op.string_attr("error_message") or "the shapes of the arguments do not fit"
        for index, value in enumerate(step.operands[1:]):
            message = message.replace(f"{{{index}}}", str(value))
        raise failure(step.op, f"failed: {message}")
    return []


def _assert(step: Step) -> list[Any]:
    if not step.operands[0]:
        raise failure(step.op, f"failed: {step.op.string_attr('msg')}")
    return []


_RULES: dict[str, Rule] = {
    "tuple": lambda step: [tuple(step.operands)],
    "get_tuple_element": lambda step: [step.operands[0][step.op.int_attr("index")]],
    "after_all": _no_data,
    "create_token": _no_data,
    "optimization_barrier": _same_values,
    "@Sharding": _same_values,
    "@shape_assertion": _assert_shapes,
    "builtin.unrealized_conversion_cast": _same_values,
    "cf.assert": _assert,
    "interpreter.print": _no_data,
    "interpreter.probe": _same_values,
    "sdy.sharding_group": _no_data,
    "tensor.cast": _same_values,
    "tf.AssignVariableOp": _assign_variable,
    "tf.VarIsInitializedOp": lambda s: [np.array(s.context.read(_variable(s)) is not None)],
    "tf.NoOp": _no_data,
    "tf.ReadVariableOp": _read_variable,
}


# MLIR's own ops on scalars and tensors. XLA runs the StableHLO op that means the same.


_SAME_IN_HLO = {
    f"{dialect}.{name}": twin
    for dialect, twins in {
        "arith": {
            "add": "addi addf",
            "and": "andi",
            "convert": "extf fptosi index_cast sitofp truncf",
            "divide": "divf divsi",
            "maximum": "maximumf maxsi",
            "minimum": "minimumf minsi",
            "multiply": "mulf muli",
            "negate": "negf",
            "or": "ori",
            "remainder": "remf remsi",
            "select": "select",
            "subtract": "subf subi",
            "xor": "xori",
        },
        "math": {
            **{name: name for name in ("ceil", "floor", "log", "rsqrt", "sqrt", "tanh")},
            "abs": "absf absi",
            "cosine": "cos",
            "exponential": "exp",
            "sine": "sin",
        },
    }.items()
    for twin, names in twins.items()
    for name in names.split()
}
_DIRECTIONS = {
    "arith.cmpi": dict(enumerate(("EQ", "NE", "LT", "LE", "GT", "GE"))),
    "arith.cmpf": {1: "EQ", 2: "GT", 3: "GE", 4: "LT", 5: "LE", 13: "NE"},
}


def rule_for(op: Operation, xla: XlaKernels) -> Callable[[Step], list[Any]]:
    if op.name in _SHAPE_RULES:
        return _SHAPE_RULES[op.name]
    name = _SAME_IN_HLO.get(op.name)
    attrs: dict[str, Attribute] = {}
    direction = _DIRECTIONS.get(op.name, {}).get(op.int_attr("predicate") or 0)
    if direction:
        name = "compare"
        attrs["comparison_direction"] = parse_attribute(
            f"#stablehlo<comparison_direction {direction}>"
        )
    # To `arith` an i1 is a number that may be -1, and to XLA it is a boolean.
    is_logical = name in ("and", "or", "xor", "select") or direction in ("EQ", "NE")
    types = op.operand_types + (op.result_types if name == "convert" else [])
    if name is None or (not is_logical and I1 in map(element_type, types)):
        raise op.error("cannot run: neither XLA nor TensorFlow has it; give `execute` a runner")
    operands = Block(map(_as_tensor, op.operand_types)).arguments
    twin = create_op(f"stablehlo.{name}", operands, [_as_tensor(op.result.type)], attrs, origin=op)
    return lambda step: xla.run_alone(step._replace(op=twin, frame=Frame(step.context)))


def _as_tensor(type: Type) -> Type:
    element = element_type(type)
    shape = type.shape if isinstance(type, TensorType) else ()
    return tensor_type(shape, I64 if element is INDEX else element)


def _extract(step: Step) -> list[Any]:
    tensor, index = step.operands[0], tuple(map(int, step.operands[1:]))
    if not all(0 <= at < size for at, size in zip(index, tensor.shape, strict=True)):
        raise failure(step.op, f"reads at {list(index)}, outside the shape {tensor.shape}")
    return [np.asarray(tensor[index], tensor.dtype)]


def _from_elements(step: Step) -> list[Any]:
    type = step.op.result.type
    assert isinstance(type, TensorType)
    shape = [size or 0 for size in type.shape or ()]
    return [np.array(step.operands, array_dtype(type)).reshape(shape)]


_SHAPE_RULES: dict[str, Callable[[Step], list[Any]]] = {
    "shape.shape_of": lambda step: [np.array(step.operands[0].shape, np.int64)],
    "tensor.dim": lambda step: [np.array(step.operands[0].shape[int(step.operands[1])], np.int64)],
    "tensor.extract": _extract,
    "tensor.from_elements": _from_elements,
}
