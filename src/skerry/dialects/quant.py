"""The `quant` dialect: quantized element types, and the casts to and from them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from skerry.dialects.hlo.rules.quantized import check_quantized_type
from skerry.ir.dialect import Dialect, describe_dialect
from skerry.ir.records import register
from skerry.ir.types import F64, FloatType, Type, dialect_type
from skerry.syntax.attribute_parser import register_type_reader
from skerry.syntax.constant_parser import number_value
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.attribute_parser import AttributeParser


def _read_type(parser: AttributeParser, name: str) -> Type | None:
    """A quantized type is held as text, spelled as MLIR prints it so that equal types are one."""
    read = {"quant.uniform": _uniform, "quant.any": _any, "quant.calibrated": _calibrated}.get(name)
    if read is None:
        return None
    parser.expect("<")
    body = read(parser)
    parser.expect(">")
    return dialect_type(name, f"<{body}>")


def _uniform(parser: AttributeParser) -> str:
    text = _storage(parser)
    parser.expect(":")
    text += ":" + _expressed(parser)
    separator = ","
    if parser.accept(":"):
        separator = ", " if parser.at("{") else ","
        text += ":" + (_block_sizes(parser) if parser.at("{") else str(parser.integer()))
    parser.expect(",")
    return f"{text}, {_scales(parser, separator)}"


def _any(parser: AttributeParser) -> str:
    return _storage(parser) + (":" + _expressed(parser) if parser.accept(":") else "")


def _calibrated(parser: AttributeParser) -> str:
    expressed = _expressed(parser)
    parser.expect("<")
    lowest = _real(parser)
    parser.expect(":")
    highest = _real(parser)
    parser.expect(">")
    return f"{expressed}<{lowest}:{highest}>"


def _storage(parser: AttributeParser) -> str:
    """The stored type, with its range unless that is all that the type holds."""
    integer = re.fullmatch(r"(?:s?i|ui?)([1-9][0-9]?)", parser.peek_identifier())
    if integer is None:
        return parser.type().text + parser.optional_body()
    # `ui8` is `u8`, as the MLIR of MHLO's own tests prints it.
    text, count = parser.identifier().replace("ui", "u"), 1 << int(integer[1])
    if not parser.accept("<"):
        return text
    start = parser.position
    lowest = parser.integer()
    parser.expect(":")
    highest = parser.integer()
    parser.expect(">")
    least = 0 if text.startswith("u") else -count // 2
    if not least <= lowest < highest < least + count:
        raise parser.error(f"{lowest}:{highest} is not a range within '{text}'", start)
    return text if highest - lowest == count - 1 else f"{text}<{lowest}:{highest}>"


def _expressed(parser: AttributeParser) -> str:
    start = parser.position
    type = parser.type()
    if not isinstance(type, FloatType):
        raise parser.error("expected a float type", start)
    return type.text


def _block_sizes(parser: AttributeParser) -> str:
    sizes = []
    more = parser.list_starts("{", "}")
    while more:
        axis = parser.integer()
        parser.expect(":")
        sizes.append(f"{axis}:{parser.integer()}")
        more = parser.list_continues("}")
    return "{" + ", ".join(sizes) + "}"


def _scales(parser: AttributeParser, separator: str) -> str:
    """A scale with its zero point, or lists of those in braces."""
    if not parser.at("{"):
        scale = _real(parser)
        zero_point = parser.integer() if parser.accept(":") else 0
        return f"{scale}:{zero_point}" if zero_point else scale
    parser.enter()
    items = []
    more = parser.list_starts("{", "}")
    while more:
        items.append(_scales(parser, separator))
        more = parser.list_continues("}")
    parser.leave()
    return "{" + separator.join(items) + "}"


def _real(parser: AttributeParser) -> str:
    start = parser.position
    return F64.format.spell(number_value(parser, parser.number(), F64, start))


register_type_reader("quant", _read_type)
describe_dialect("quant", Dialect(check_type=check_quantized_type))
register(
    *[
        standard_op(f"quant.{name}", " $operand$attrs : $operand_type to $result_types", 1)
        for name in ("dcast", "qcast", "scast")
    ]
)
