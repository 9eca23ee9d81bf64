"""What the custom forms of MLIR's standard dialects share: implied types, flags and keywords."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import Attribute, IntegerAttr, OpaqueAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.records import PURE, Effect, OpRecord, Syntax
from skerry.ir.types import (
    I1,
    I32,
    I64,
    INDEX,
    NONE,
    ComplexType,
    IntegerType,
    ShapedType,
    TensorType,
    Type,
    are_types_compatible,
    dialect_type,
    intern,
    spell_signature,
    tensor_type,
)
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive, attribute_directive
from skerry.syntax.formats import DirectiveTable, format_syntax

if TYPE_CHECKING:
    from skerry.syntax.attribute_parser import AttributeParser
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def standard_op(
    name: str,
    description: str,
    operands: int | None,
    inherent: Iterable[str] = (),
    *,
    traits: int = 0,
    results: int | None = 1,
    regions: int = 0,
    effects: Sequence[Effect] | None = PURE,
    names: Sequence[str] = (),
    directives: DirectiveTable | None = None,
) -> OpRecord:
    """An op that is valid if `description` can show it. `names` are those of its results."""
    syntax = format_syntax(description, {**_DIRECTIVES, **(directives or {})})
    flags = [word for word in _FLAGS if f"$flags({word})" in description]
    return OpRecord(
        name,
        traits=traits,
        operands=operands,
        results=results,
        regions=regions,
        attributes=[*inherent, *[_FLAGS[word][0] for word in flags]],
        effects=effects,
        syntax=syntax,
        upgrade=partial(_default_flags, flags[0]) if flags else None,
        result_names=(lambda op: list(enumerate(names))) if names else None,
        verify=partial(_require_fit, syntax, "$same_type" in description),
    )


def _require_fit(syntax: Syntax, has_one_type: bool, op: Operation) -> None:
    if syntax.applies is None or syntax.applies(op):
        return
    # Where the custom form has one type, the generic form may have several compatible ones.
    pairs = list(combinations({*op.operand_types, *op.result_types}, 2))
    if has_one_type and pairs and all(are_types_compatible(*pair) for pair in pairs):
        return
    signature = spell_signature(op.operand_types, op.result_types)
    raise op.error(f"lacks an attribute that it needs, or cannot have the type {signature}")


# Implied types


def mask_type(type: Type) -> Type:
    """`type` with `i1` elements."""
    if isinstance(type, TensorType):
        return tensor_type(type.shape, I1, type.encoding)
    if isinstance(type, ShapedType):
        text = type.text.removesuffix(f"{type.element.text}>") + "i1>"
        return intern(ShapedType(text, type.shape, I1))
    return I1


_TYPE_RULES: Final[dict[str, Callable[[Type], Type | None]]] = {
    "same": lambda type: type,
    "mask": mask_type,
    "element": lambda type: type.element if isinstance(type, (ShapedType, ComplexType)) else None,
    "i1": lambda type: I1,
    "index": lambda type: INDEX,
    "shape": lambda type: dialect_type("shape.shape"),
    "size": lambda type: dialect_type("shape.size"),
    "witness": lambda type: dialect_type("shape.witness"),
    "value_shape": lambda type: dialect_type("shape.value_shape"),
    "token": lambda type: dialect_type("ml_program.token"),
}


def _implied_types(operand_rules: str, result_rules: str = "-") -> Directive:
    """One written type, or none, from which the rules give the types of operands and results.

    Rules are joined by `+`, and a last one with `*` stands for any number. `same` marks the type
    that is written, and `-` a value whose type another directive reads.
    """
    is_written = "same" in operand_rules + result_rules

    def rules_and_types(op: Operation) -> list[tuple[str, Type]]:
        return [
            *zip(_expand(operand_rules, len(op.operands)), op.operand_types, strict=False),
            *zip(result_rules.split("+"), op.result_types, strict=False),
        ]

    def written_type(op: Operation) -> Type:
        return next((type for rule, type in rules_and_types(op) if rule == "same"), NONE)

    def parse(parser: Parser, state: OpState) -> None:
        start = parser.position
        written = parser.type() if is_written else NONE
        for rules, types in (
            (_expand(operand_rules, len(state.uses)), state.operand_types),
            (result_rules.split("+"), state.result_types),
        ):
            for rule in rules:
                implied = None if rule == "-" else _TYPE_RULES[rule](written)
                if implied is not None:
                    types.append(implied)
                elif rule != "-":
                    raise parser.error(f"'{clip(written.text)}' has no element type", start)

    def fits(op: Operation) -> bool:
        written = written_type(op)
        return all(
            rule == "-" or _TYPE_RULES[rule](written) is type for rule, type in rules_and_types(op)
        )

    return Directive(
        parse,
        lambda printer, op: printer.write(written_type(op).text if is_written else ""),
        fits=fits,
    )


def _last_result_type() -> Directive:
    return Directive(
        lambda parser, state: state.result_types.append(parser.type()),
        lambda printer, op: printer.write(op.results[-1].type.text),
    )


def _expand(rules: str, count: int) -> list[str]:
    *fixed, last = rules.split("+")
    return fixed + ([last[:-1]] * (count - len(fixed)) if last.endswith("*") else [last])


# Flags such as `fastmath<nnan,ninf>`

_FLAGS: Final = {
    "fastmath": ("fastmath", ",", ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")),
    "overflow": ("overflowFlags", ", ", ("nsw", "nuw")),
}
"""For each keyword: its attribute, what MLIR prints between its flags, and the flags in order."""


def _default_flags(keyword: str, state: OpState) -> None:
    name = _FLAGS[keyword][0]
    if name not in state.attrs:
        state.set_attr(name, OpaqueAttr(f"arith.{keyword}", "<none>"))


def read_flags_attribute(parser: AttributeParser, name: str) -> Attribute | None:
    """The attribute reader of `arith`."""
    keyword = name.partition(".")[2]
    return _read_flags(parser, keyword) if keyword in _FLAGS else None


def _read_flags(parser: AttributeParser, keyword: str) -> OpaqueAttr:
    _, separator, known = _FLAGS[keyword]
    groups: dict[str, Sequence[str]] = {"none": (), **{flag: (flag,) for flag in known}}
    if keyword == "fastmath":
        groups["fast"] = known
    chosen: set[str] = set()
    more = parser.list_starts("<", ">")
    while more:
        if parser.peek_identifier() not in groups:
            raise parser.expected("one of " + ", ".join(groups))
        chosen.update(groups[parser.identifier()])
        more = parser.list_continues(">")
    listed = separator.join([flag for flag in known if flag in chosen]) or "none"
    is_fast = "fast" in groups and len(chosen) == len(known)
    return OpaqueAttr(f"arith.{keyword}", "<fast>" if is_fast else f"<{listed}>")


def _flags(keyword: str, has_default: bool = True) -> Directive:
    name = _FLAGS[keyword][0]

    def parse(parser: Parser, state: OpState) -> None:
        if parser.accept_keyword(keyword):
            state.set_attr(name, _read_flags(parser, keyword))

    def print(printer: Printer, op: Operation) -> None:
        flags = op.attrs.get(name)
        if isinstance(flags, OpaqueAttr) and not (has_default and flags.body == "<none>"):
            printer.write(f" {keyword}{flags.body}")

    def fits(op: Operation) -> bool:
        flags = op.attrs.get(name)
        return flags is None or (isinstance(flags, OpaqueAttr) and flags.name == f"arith.{keyword}")

    return Directive(parse, print, shows=(name,), fits=fits)


# Keywords that stand for integers


def keyword_directive(name: str, keywords: Sequence[str], type: IntegerType = I64) -> Directive:
    """The integer attribute `name`, as one of `keywords`. Old text has the keyword in quotes."""

    def read(parser: Parser) -> Attribute:
        start = parser.position
        word = parser.name_or_string(f"a {name}")
        if word not in keywords:
            raise parser.error(f"the {name} must be one of {', '.join(keywords)}", start)
        return IntegerAttr(keywords.index(word), type)

    def spell(value: Attribute) -> str | None:
        if isinstance(value, IntegerAttr) and 0 <= value.value < len(keywords):
            return keywords[value.value]
        return None

    return attribute_directive(
        name, read, spell, lambda parser: parser.peek_identifier() in keywords
    )


_ROUNDING: Final = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")

_DIRECTIVES: Final[DirectiveTable] = {
    "type": _implied_types,
    "last_result_type": _last_result_type,
    "flags": _flags,
    "optional_flags": partial(_flags, has_default=False),
    "rounding": partial(keyword_directive, "roundingmode", _ROUNDING, I32),
}
