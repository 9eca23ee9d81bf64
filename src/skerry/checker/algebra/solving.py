"""Deciding elementwise formulas for every input: by trying them all, or with the solver Z3."""

from __future__ import annotations

import operator
from typing import Any, Final

import numpy as np

from skerry.checker.algebra import kernels
from skerry.checker.algebra.cuts import Cut
from skerry.checker.algebra.evaluation import Evaluator
from skerry.checker.algebra.nodes import BOOLEAN, CORRECTLY_ROUNDED, Element, Node, upstream
from skerry.checker.algebra.ranges import Bounds
from skerry.interpreter.runtime import Array

Counterexample = dict[Node, Array]
"""Values of the inputs on which the sides differ. It is empty if there are none."""

_MOST_BITS: Final = 17
_MOST_STEPS: Final = 30_000_000
"""A limit on the solver's work which, unlike one on its time, gives every machine one answer."""


def by_enumeration(cut: Cut) -> Counterexample | None:
    """None if there are too many inputs, or back ends may round some function otherwise."""
    bits = sum([node.element.bits * node.size for node in cut.inputs])
    is_exact = all(node.kind in CORRECTLY_ROUNDED for node in cut.nodes if node.rounds)
    if bits > _MOST_BITS or cut.work << bits > 1 << 24 or not is_exact:
        return None
    codes, inputs = np.arange(1 << bits)[:, None], {}
    for node in cut.inputs:
        element = node.element
        own = codes >> element.bits * np.arange(node.size) & (1 << element.bits) - 1
        codes = codes >> element.bits * node.size
        with np.errstate(invalid="ignore"):
            stored = own.astype(f"u{element.dtype.itemsize}").view(element.dtype)
            inputs[node] = np.clip(element.held(stored), *node.bounds)
    top = cut.top
    samples = Evaluator(cut.nodes).run(inputs, [operand.node for operand in top.operands])
    old, new = [
        kernels.flat(top, kernels.read(top, operand, sample.rounded))
        for operand, sample in zip(top.operands, samples, strict=True)
    ]
    is_same = ((old == new) & (np.signbit(old) == np.signbit(new))) | (
        np.isnan(old) & np.isnan(new)
    )
    lanes = np.flatnonzero(~is_same.all(-1))
    return {node: array[lanes[0]] for node, array in inputs.items()} if lanes.size else {}


def suits_solver(cut: Cut) -> bool:
    """Whether it is a formula over single integers and booleans."""
    return cut.top.size == 1 and all(
        not node.element.is_float
        and (node.work == 1 or not node.operands)
        and node.kind not in ("dot", "fold")
        and not any(operand.own for operand in node.operands)
        for node in cut.nodes
    )


def by_solver(cut: Cut) -> Counterexample | None:
    """None if the solver gives up."""
    import z3

    solver, values = z3.SolverFor("QF_BV"), dict[tuple[Node, int], Any]()
    solver.set("rlimit", _MOST_STEPS)
    for node in [*cut.nodes, cut.top]:
        for source, at, _, _ in node.operands:
            if source.load is not None:
                values[source, at] = z3.BitVecVal(int(source.load().flat[at]), source.element.bits)
            elif (source, at) not in values:
                values[source, at] = x = z3.BitVec(f"x{len(values)}", source.element.bits)
                solver.add(_within(z3, x, source.bounds, source.element))
        given = [values[operand.node, operand.offset] for operand in node.operands]
        if node is cut.top:
            solver.add(given[0] != given[1])
        elif given:
            values[node, 0] = _formula(z3, node, given)
    answer = solver.check()
    if answer != z3.sat:
        return {} if answer == z3.unsat else None
    found = {node: np.zeros(node.size, np.int64) for node in cut.inputs}
    for (node, at), value in values.items():
        if node in found:
            found[node][at] = solver.model().eval(value, model_completion=True).as_signed_long()
    return {node: node.element.rounded(array) for node, array in found.items()}


def inputs_for(goal: Node, bounds: Bounds) -> Counterexample:
    """A value for all the elements of some inputs, with which an integer may lie within `bounds`.

    This is only a search: it takes any node for one element, and what floats decide for free.
    """
    import z3

    solver, values = z3.SolverFor("QF_BV"), dict[Node, Any]()
    solver.set("rlimit", _MOST_STEPS // 100)
    for node in upstream([goal]):
        if node.element.is_float:
            continue
        given = [values.get(operand.node) for operand in node.operands]
        is_read = node.kind not in ("concatenate", "dot", "fold", "reduce")
        if node.load is not None:
            values[node] = z3.BitVecVal(
                int(node.element.held(node.load()).flat[0]), node.element.bits
            )
        elif given and is_read and all(one is not None for one in given):
            values[node] = _formula(z3, node, given)
        else:
            values[node] = z3.BitVec(f"x{len(values)}", node.element.bits)
            solver.add(_within(z3, values[node], node.bounds, node.element))
    solver.add(_within(z3, values[goal], bounds, goal.element))
    inputs = [node for node in values if node.kind == "input"]
    if not inputs or solver.check() != z3.sat:
        return {}
    found = [solver.model().eval(values[node], model_completion=True) for node in inputs]
    return {
        node: node.element.rounded(np.array([value.as_signed_long()]))
        for node, value in zip(inputs, found, strict=True)
    }


def _within(z3: Any, x: Any, bounds: Bounds, element: Element) -> Any:
    low, high = [z3.BitVecVal(int(end), x.size()) for end in bounds]
    return z3.Not(z3.Or(_less(z3, x, low, element), _less(z3, high, x, element)))


def _less(z3: Any, x: Any, y: Any, element: Element) -> Any:
    return x < y if element.low else z3.ULT(x, y)


def _formula(z3: Any, node: Node, given: list[Any]) -> Any:
    kind, source, bits = node.kind, node.operands[0].node.element, node.element.bits
    x, y = given[0], given[-1]
    one, zero = z3.BitVecVal(1, bits), z3.BitVecVal(0, bits)
    if kind in ("copy", "take"):
        return x
    if kind == "select":
        return z3.If(x == 1, given[1], y)
    if kind == "convert":
        if node.element is BOOLEAN:
            return z3.If(x != 0, one, zero)
        return z3.Extract(bits - 1, 0, (z3.SignExt if source.low else z3.ZeroExt)(64, x))
    is_less = _less(z3, x, y, source)
    if kind == "compare":
        tests = {"EQ": x == y, "LE": z3.Or(is_less, x == y), "LT": is_less, "NE": x != y}
        return z3.If(tests[node.detail], one, zero)
    is_negative = _less(z3, x, zero, source)
    rules = {
        "abs": lambda: z3.If(is_negative, -x, x),
        "divide": lambda: z3.If(y == 0, ~zero, x / y if source.low else z3.UDiv(x, y)),
        "maximum": lambda: z3.If(is_less, y, x),
        "minimum": lambda: z3.If(is_less, x, y),
        "negate": lambda: -x,
        "not": lambda: ~x,
        "remainder": lambda: (z3.SRem if source.low else z3.URem)(x, y),
        "shift_right_logical": lambda: z3.LShR(x, y),
        "sign": lambda: z3.If(is_negative, ~zero, z3.If(x == 0, zero, one)),
    }
    return rules[kind]() if kind in rules else _OPERATORS[kind](x, y)


_OPERATORS: Final = {
    "add": operator.add,
    "and": operator.and_,
    "multiply": operator.mul,
    "or": operator.or_,
    "shift_left": operator.lshift,
    "shift_right_arithmetic": operator.rshift,
    "subtract": operator.sub,
    "xor": operator.xor,
}
