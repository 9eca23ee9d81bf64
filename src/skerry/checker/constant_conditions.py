"""Running the conditions that constants decide, as TensorFlow's `canonicalize` folds them."""

from __future__ import annotations

from skerry.checker.devices import PLACEMENT_ATTRIBUTES
from skerry.ir.builder import Builder
from skerry.ir.control import Branch
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr
from skerry.ir.functions import create_function, create_return
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import symbol_references
from skerry.ir.types import function_type

_ASSERT = "tf.Assert"
_DEPEND_ON_THE_RUN = ("tf.Placeholder", "tf.TPU", "tf.Xla")


def constant_conditions(module: Module) -> list[Operation]:
    """The conditionals and assertions whose first operand is computed from constants alone."""
    known = _constant_values(module)
    return [
        op
        for op in module.walk("tf.*")
        if (op.name == _ASSERT or isinstance(op.record.control, Branch)) and op.operands[0] in known
    ]


def decide_conditions(module: Module) -> int:
    """Make those operands constants, and drop the assertions that hold. Gives how many were run."""
    count = 0
    for op in constant_conditions(module):
        condition = op.operands[0]
        assert condition.op is not None
        is_stated = condition.op.record.has(CONSTANT)
        value = condition.op.attrs.get("value") if is_stated else _computed(condition)
        if not isinstance(value, DenseAttr) or value.type.shape != ():
            continue
        count += not is_stated
        if op.name == _ASSERT and value.numbers()[0]:
            op.erase()
        elif not is_stated:
            constant = Builder.before(op).create("tf.Const", (), [value.type], {"value": value})
            op.set_operand(0, constant.result)
    return count


def _constant_values(module: Module) -> set[Value]:
    known: set[Value] = set()
    for op in module.walk("tf.*"):
        is_pure = op.record.effects == () and not (op.regions or symbol_references(op.attrs))
        is_fixed = is_pure and op.operands and not op.name.startswith(_DEPEND_ON_THE_RUN)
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
