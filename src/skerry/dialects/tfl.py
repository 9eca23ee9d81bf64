"""The custom forms that TensorFlow prints for TensorFlow Lite's ops. Their meaning is unknown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skerry.ir.attributes import DictAttr
from skerry.ir.core import Block, Region
from skerry.ir.records import UNREGISTERED, OpRecord, Syntax, register_factory
from skerry.ir.types import dialect_type
from skerry.syntax.custom import OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser


def _parse_elementwise(parser: Parser, state: OpState) -> None:
    """`%a, %b {attrs} : type` if all types are one, and else `(%a, %b) <{attrs}> : signature`."""
    has_one_type = not parser.at("(")
    state.uses = parser.uses() if has_one_type else parser.bracketed_uses()
    if parser.accept("<"):
        properties = parser.dictionary()
        state.attrs = DictAttr(properties.entries, tuple(properties.entries))
        parser.expect(">")
    parser.optional_attrs(state)
    parser.expect(":")
    if has_one_type:
        state.result_types = [parser.type()]
        state.operand_types = state.result_types * len(state.uses)
    else:
        parser.signature(state)


def _parse_control_node(parser: Parser, state: OpState) -> None:
    """`(%controls) controls "op"(...)`, or with a region in place of the op."""
    control = dialect_type("tfl.control")
    state.uses = parser.bracketed_uses() if parser.at("(") else []
    state.operand_types = [control] * len(state.uses)
    if parser.accept_keyword("controls"):
        body = Block()
        state.regions.append(Region(body))
        state.implicit_op(body, "tfl.yield", list(parser.inline_op(state, body).results), [])
    else:
        state.regions.append(parser.region())
    state.result_types = [*state.regions[0].entry.terminator.operand_types, control]
    parser.optional_attrs(state)


def _record(name: str) -> OpRecord:
    """These ops are printed in generic form, which tools without the dialect read too."""
    parse = _parse_control_node if name == "tfl.control_node" else _parse_elementwise
    syntax = Syntax(parse, lambda printer, op: None, lambda op: False)
    return OpRecord(name, traits=UNREGISTERED, regions=None, syntax=syntax)


register_factory("tfl", _record)
