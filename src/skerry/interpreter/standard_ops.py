"""MLIR's own ops on scalars and tensors. XLA runs the StableHLO op that means the same."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from skerry.interpreter.runtime import Frame, Step, array_dtype
from skerry.interpreter.tasks import failure
from skerry.interpreter.xla_kernels import XlaKernels
from skerry.ir.attributes import Attribute
from skerry.ir.core import Block, Operation, create_op
from skerry.ir.types import I1, I64, INDEX, TensorType, Type, element_type, tensor_type
from skerry.syntax.file_parser import parse_attribute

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
