"""The words on a node."""

from __future__ import annotations

import re

from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.layer_names import layer_name
from skerry.ir.nodes import is_control
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import symbol_name, symbol_references
from skerry.tools.excerpts import brief
from skerry.tools.view.picture import Node, applied_op

_WIDTH = 36
_MOST_LISTED = 3


def title(node: Node) -> str:
    if node.op is None:
        return _argument_name(node.values[0])
    return clip(node.op.name, 2 * _WIDTH)


def details(node: Node) -> list[str]:
    """Short lines on what the node gives, what it calls, and the operands that have no node."""
    op, values = node.op, [value for value in node.values if not is_control(value)]
    lines = [_results(values, is_named=op is not None)] if values else []
    if op is not None:
        lines += _subjects(op)
        lines += [_end_of(name) for name in [layer_name(op)] if name]
    operands = [
        (f"#{index} = " if op else "initially ") + _operand_text(operand)
        for index, operand in sorted(node.folded.items())
    ]
    lines += _listed(operands, "operands")
    if node.hidden_neighbours:
        lines.append(f"+ {node.hidden_neighbours} not shown")
    return [clip(line, _WIDTH) for line in lines]


def _end_of(layer: str) -> str:
    """The innermost layers tell the most."""
    return layer if len(layer) <= _WIDTH else "..." + layer[3 - _WIDTH :]


def _operand_text(operand: Operation | Value) -> str:
    return _argument_name(operand) if isinstance(operand, Value) else _constant_text(operand)


def _argument_name(argument: Value) -> str:
    return argument.name or f"argument {argument.index}"


def _constant_text(op: Operation) -> str:
    value = op.attrs.get("value")
    if value is None:
        return op.name
    if value.bulky and isinstance(value, ElementsAttr):
        return f"const {_short_type(value.type.text)}"
    text = brief(value, 10 * _WIDTH).partition(" : ")[0]
    if text.startswith("dense<"):
        text = text.removeprefix("dense<").removesuffix(">")
    if '"' not in text:
        text = re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda number: f"{float(number[0]):g}", text)
    return text


def _results(values: list[Value], is_named: bool) -> str:
    name = values[0].name.partition("#")[0] if is_named else ""
    types = _short_type(values[0].type.text) if len(values) == 1 else f"{len(values)} results"
    return f"{name} : {types}" if name else types


def _subjects(op: Operation) -> list[str]:
    """What tells `op` from others of its name."""
    applied, name = applied_op(op), symbol_name(op)
    lines = [f"of {applied.name}"] if applied else []
    if name is not None:
        lines.append(f"@{name}")
    if op.record.has(CONSTANT):
        lines.append(f"= {_constant_text(op)}")
    return lines + _listed([reference.text for reference in symbol_references(op.attrs)], "symbols")


def _listed(lines: list[str], noun: str) -> list[str]:
    if len(lines) <= _MOST_LISTED:
        return lines
    return [*lines[: _MOST_LISTED - 1], f"and {len(lines) - _MOST_LISTED + 1} more {noun}"]


def _short_type(text: str) -> str:
    inner = text[len("tensor<") : -1] if text.startswith("tensor<") else text
    return re.sub(r"x?!tf_type\.(\w+).*", r" \1", inner).strip()
