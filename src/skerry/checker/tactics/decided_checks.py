"""Taking out the conditions that constants or types decide, as TensorFlow's `canonicalize` does."""

from __future__ import annotations

from skerry.build.builder import Builder
from skerry.checker.semantics.placement import PLACEMENT_ATTRIBUTES
from skerry.ir.attributes import OpaqueAttr
from skerry.ir.control import Branch
from skerry.ir.core import Block, Module, Operation, Region, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr
from skerry.ir.functions import create_function, create_return
from skerry.ir.records import CONSTANT, NEVER_CONSTANT
from skerry.ir.symbols import symbol_references
from skerry.ir.types import TensorType, Type, element_type, function_type


def count(module: Module, may_run: bool) -> int:
    """How many conditions could be taken out. Those that constants decide take a run."""
    conditions = constant_conditions(module) if may_run else []
    return len(conditions) + len(redundant_shape_assertions(module))


def constant_conditions(module: Module) -> list[Operation]:
    """The conditionals and assertions whose first operand is computed from constants alone."""
    known = _constant_values(module)
    return [
        op
        for op in module.walk("tf.*")
        if (op.record.primitive == "assert" or isinstance(op.record.control, Branch))
        and op.operands[0] in known
    ]


def decide_conditions(module: Module) -> int:
    """Make those operands constants, and drop the assertions that hold. Gives how many were run."""
    runs = 0
    for op in constant_conditions(module):
        condition = op.operands[0]
        assert condition.op is not None
        is_stated = condition.op.record.has(CONSTANT)
        value = condition.op.attrs.get("value") if is_stated else _computed(condition)
        if not isinstance(value, DenseAttr) or value.type.shape != ():
            continue
        runs += not is_stated
        if op.record.primitive == "assert" and value.numbers()[0]:
            op.erase()
        elif not is_stated:
            constant = Builder.before(op).create("tf.Const", (), [value.type], {"value": value})
            op.set_operand(0, constant.result)
    return runs


def _constant_values(module: Module) -> set[Value]:
    known: set[Value] = set()
    for op in module.walk("tf.*"):
        is_pure = op.record.effects == () and not (op.regions or symbol_references(op.attrs))
        is_fixed = is_pure and op.operands and not op.record.has(NEVER_CONSTANT)
        if op.record.has(CONSTANT) or (is_fixed and known.issuperset(op.operands)):
            known.update(op.results)
    return known


def _computed(value: Value) -> object:
    from skerry.interpreter.execution import execute
    from skerry.ir.arrays import from_array

    body = Block()
    copies: dict[Value, Value] = {}
    waiting = [value]
    while waiting:
        op = waiting[-1].op
        assert op is not None
        missing = [operand for operand in op.operands if operand not in copies]
        if missing:
            waiting += missing
        elif waiting.pop() not in copies:
            copy = op.clone(copies)
            copy.attrs = copy.attrs.updated(dict.fromkeys(PLACEMENT_ATTRIBUTES))
            body.append(copy)
            copies.update(zip(op.results, copy.results, strict=True))
    body.append(create_return([copies[value]], None))
    program = Module()
    program.add_region(Region(Block()))
    program.body.append(create_function("main", function_type([], [value.type]), Region(body)))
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
