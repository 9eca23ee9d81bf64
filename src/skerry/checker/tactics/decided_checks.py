"""Taking out the conditions that constants or types decide, as TensorFlow's `canonicalize` does."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.build.standalone import copy_ops, function_returning, standalone_module
from skerry.checker.semantics.placement import PLACEMENT_ATTRIBUTES
from skerry.ir.attributes import OpaqueAttr
from skerry.ir.constants import Constants, is_function_of_inputs
from skerry.ir.control import Branch
from skerry.ir.core import Block, Module, Operation, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr
from skerry.ir.records import CONSTANT
from skerry.ir.types import TensorType, Type, element_type


def count(module: Module, may_run: bool) -> int:
    """How many conditions could be taken out. Those that constants decide take a run."""
    conditions = constant_conditions(module) if may_run else []
    return len(conditions) + len(redundant_shape_assertions(module))


def constant_conditions(module: Module) -> list[Operation]:
    """The conditionals and assertions whose first operand is computed from constants alone."""
    constants = _constants(module)
    return [
        op
        for op in module.walk("tf.*")
        if (op.record.primitive == "assert" or isinstance(op.record.control, Branch))
        and constants.of(op.operands[0])
    ]


def decide_conditions(module: Module) -> int:
    """Make those operands constants, and drop the assertions that hold. Gives how many were run."""
    runs, constants = 0, _constants(module)
    for op in constant_conditions(module):
        condition = op.operands[0]
        assert condition.op is not None
        is_stated = condition.op.record.has(CONSTANT)
        value = condition.op.attrs.get("value") if is_stated else _computed(condition, constants)
        if not isinstance(value, DenseAttr) or value.type.shape != ():
            continue
        runs += not is_stated
        if op.record.primitive == "assert" and value.numbers()[0]:
            op.erase()
        elif not is_stated:
            constant = Builder.before(op).create("tf.Const", (), [value.type], {"value": value})
            op.set_operand(0, constant.result)
    return runs


def _constants(module: Module) -> Constants[bool]:
    def is_constant(op: Operation, inputs: list[bool]) -> bool | None:
        is_computed = bool(inputs) and not op.regions and is_function_of_inputs(op)
        return op.record.has(CONSTANT) or is_computed or None

    constants = Constants(is_constant)
    constants.add(module.walk("tf.*"))
    return constants


def _computed(value: Value, constants: Constants[bool]) -> object:
    from skerry.interpreter.execution import execute
    from skerry.ir.arrays import from_array

    body, copies = Block(), dict[Value, Value]()
    copy_ops(constants.ops_for([value]), body, copies)
    for op in body:
        op.attrs = op.attrs.updated(dict.fromkeys(PLACEMENT_ATTRIBUTES))
    program = standalone_module(function_returning(body, [copies[value]]))
    try:
        return from_array(execute(program, (), None, None, None)[0])
    except Error:
        return None  # The condition stays, so its loss is still a difference.


# TensorFlow's run-time checks of shapes, where the types show that they cannot fail.


def redundant_shape_assertions(module: Module) -> list[Operation]:
    return [
        op for op in module.walk("tf.EnsureShape", "tf.Equal", "tf.NotEqual") if _is_redundant(op)
    ]


def drop_redundant_shape_assertions(module: Module) -> None:
    """As TensorFlow's `canonicalize` does."""
    for op in redundant_shape_assertions(module):
        if op.name == "tf.EnsureShape":
            attrs = op.attrs.updated({"shape": None})
            identity = create_op("tf.Identity", op.operands, op.result_types, attrs, (), op)
            op.replace_with(Builder.before(op).insert(identity))
        else:
            op.set_attr("incompatible_shape_error", None)


def _is_redundant(op: Operation) -> bool:
    if op.name == "tf.EnsureShape":
        wanted = op.attrs.get("shape")
        return isinstance(wanted, OpaqueAttr) and _surely_has(op.operands[0], wanted.body[1:-1])
    if op.int_attr("incompatible_shape_error") != 0:
        return False
    # Without the error, shapes that do not broadcast give a scalar.
    return bool(_shape(op.result.type)) or any(_shape(type) == () for type in op.operand_types)


def _surely_has(value: Value, wanted: str) -> bool:
    """Whether the type of `value`, or of what it is a copy of, has the sizes in `wanted`."""
    sizes = wanted.split("x") if wanted else []
    while wanted != "*":
        shape = _shape(value.type)
        if shape is not None and _fits(shape, sizes):
            return True
        op = value.op
        forwards = None if op is None else op.record.forwards
        source = None if op is None or forwards is None else forwards(op, value.index)
        if source is None or element_type(source.type) is not element_type(value.type):
            return False
        value = source
    return True


def _fits(shape: tuple[int | None, ...], sizes: list[str]) -> bool:
    return len(shape) == len(sizes) and all(
        size in ("?", str(shape[axis])) for axis, size in enumerate(sizes)
    )


def _shape(type: Type) -> tuple[int | None, ...] | None:
    return type.shape if isinstance(type, TensorType) else None
