"""The `tensor` dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import DenseArrayAttr
from skerry.ir.core import Operation
from skerry.ir.records import TERMINATOR, OpRecord, register, same_position
from skerry.ir.types import ShapedType
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive
from skerry.syntax.segments import OPERAND_SEGMENTS, set_operand_segments, upgrade_segments
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer

_DYNAMIC: Final = -(1 << 63)
"""In a list of sizes, stands for the next operand."""

_CAST: Final = " $operand$attrs : $operand_type to $result_types"
_WINDOW: Final = ("static_offsets", "static_sizes", "static_strides")
_SLICE: Final = "$mixed(static_offsets) $mixed(static_sizes) $mixed(static_strides)$attrs : "
_INDEX_LISTS: Final = {
    "tensor.expand_shape": ("static_output_shape",),
    "tensor.extract_slice": _WINDOW,
    "tensor.insert_slice": _WINDOW,
    "tensor.pad": ("static_low", "static_high"),
}
"""The lists whose dynamic entries are an op's last operands, in that order."""

# Each op's operand count, the name of its result, its form, and its attributes.
_OPS: Final[dict[str, tuple[int | None, str, str, tuple[str, ...]]]] = {
    "bitcast": (1, "", _CAST, ()),
    "cast": (1, "cast", _CAST, ()),
    "collapse_shape": (
        1,
        "collapsed",
        " $operand $attr(reassociation)$attrs : $operand_type into $result_types",
        ("reassociation",),
    ),
    "concat": (None, "concat", " dim($int(dim)) $operands$attrs : $signature", ("dim",)),
    "dim": (2, "dim", "$attrs $operands : $type(same+index, index)", ()),
    "empty": (None, "", "($operands)$attrs : $type(index*, same)", ()),
    "extract": (
        None,
        "extracted",
        " $operand[$operands(1)]$attrs : $type(same+index*, element)",
        (),
    ),
    "from_elements": (None, "from_elements", " $elements$attrs : $type(element*, same)", ()),
    "gather": (
        2,
        "gather",
        " $operand[$operand(1)] gather_dims($ints(gather_dims))"
        "(? unique$unit(unique)?)$attrs : $signature",
        ("gather_dims", "unique"),
    ),
    "generate": (None, "generated", " $operands $region$attrs : $type(index*, same)", ()),
    "insert": (
        None,
        "inserted",
        " $operand into $operand(1)[$operands(2)]$attrs : $type(element+same+index*, same)",
        (),
    ),
    "rank": (1, "rank", " $operand$attrs : $type(same, index)", ()),
    "reshape": (2, "reshape", " $operand(0)($operand(1))$attrs : $signature", ()),
    "scatter": (
        3,
        "scatter",
        " $operand into $operand(1)[$operand(2)] scatter_dims($ints(scatter_dims))"
        "(? unique$unit(unique)?)$attrs : $signature",
        ("scatter_dims", "unique"),
    ),
    "splat": (None, "splat", " $operand(?[$operands(1)]?)$attrs : $type(element+index*, same)", ()),
    "expand_shape": (
        None,
        "expanded",
        " $operand $attr(reassociation)(? output_shape $mixed(static_output_shape)?)"
        "$attrs : $type(same+index*) into $result_types",
        ("reassociation",),
    ),
    "extract_slice": (
        None,
        "extracted_slice",
        f" $operand{_SLICE}$type(same+index*) to $result_types",
        (OPERAND_SEGMENTS,),
    ),
    "insert_slice": (
        None,
        "inserted_slice",
        f" $operand into $operand(1){_SLICE}$operand_type into $type(-+same+index*, same)",
        (OPERAND_SEGMENTS,),
    ),
    "pad": (
        None,
        "padded",
        " $operand(? nofold$unit(nofold)?) low$mixed(static_low) high$mixed(static_high)"
        " $region$attrs : $type(same+index*) to $result_types",
        ("nofold", OPERAND_SEGMENTS),
    ),
}


def _dynamic_counts(op: Operation | OpState) -> list[int]:
    lists = [op.attrs.get(name) for name in _INDEX_LISTS[op.record.name]]
    return [
        items.values.count(_DYNAMIC) if isinstance(items, DenseArrayAttr) else 0 for items in lists
    ]


def _tensor_count(op: Operation | OpState) -> int:
    return 2 if op.record.name == "tensor.insert_slice" else 1


def _mixed(name: str) -> Directive:
    """A list of constants and operands, such as `[0, %i]`."""

    def parse(parser: Parser, state: OpState) -> None:
        entries = []
        more = parser.list_starts("[", "]")
        while more:
            if parser.at("%"):
                state.uses.append(parser.use())
                entries.append(_DYNAMIC)
            else:
                entries.append(parser.integer())
            more = parser.list_continues("]")
        state.set_attr(name, DenseArrayAttr(entries))

    def print(printer: Printer, op: Operation) -> None:
        earlier = _dynamic_counts(op)[: _INDEX_LISTS[op.name].index(name)]
        operands = iter(op.operands[_tensor_count(op) + sum(earlier) :])
        entries = [
            printer.name(next(operands)) if entry == _DYNAMIC else str(entry)
            for entry in op.attr(name, DenseArrayAttr).values
        ]
        printer.write(f"[{', '.join(entries)}]")

    def fits(op: Operation) -> bool:
        is_list = isinstance(op.attrs.get(name), DenseArrayAttr)
        return is_list and len(op.operands) == _tensor_count(op) + sum(_dynamic_counts(op))

    # Old text may leave a list out, but an op never lacks one.
    return Directive(
        parse, print, shows=(name, OPERAND_SEGMENTS), fits=fits, present=lambda op: True
    )


def _elements() -> Directive:
    """The operands, which were in parentheses until 2020."""

    def parse(parser: Parser, state: OpState) -> None:
        state.uses = parser.bracketed_uses() if parser.at("(") else parser.uses()

    return Directive(parse, lambda printer, op: printer.write(printer.names(op.operands)))


def _complete_lists(state: OpState) -> None:
    """Add what the custom forms leave out: group sizes, and until 2024 an expanded shape."""
    upgrade_segments(state)
    if OPERAND_SEGMENTS in state.record.inherent:
        set_operand_segments(state, [1] * _tensor_count(state) + _dynamic_counts(state))
    elif "static_output_shape" not in state.attrs and state.result_types:
        result = state.result_types[0]
        if isinstance(result, ShapedType) and result.element_count is not None:
            sizes = [size or 0 for size in result.shape or ()]
            state.set_attr("static_output_shape", DenseArrayAttr(sizes))


def _record(short_name: str) -> OpRecord:
    name = f"tensor.{short_name}"
    operands, result_name, description, inherent = _OPS[short_name]
    record = standard_op(
        name,
        description,
        operands,
        inherent + _INDEX_LISTS.get(name, ()),
        regions=description.count("$region"),
        names=(result_name,),
        directives={"mixed": _mixed, "elements": _elements},
    )
    if short_name == "cast":
        record.forwards = same_position
    if name in _INDEX_LISTS:
        record.upgrade = _complete_lists
    return record


register(
    *[_record(name) for name in _OPS],
    standard_op("tensor.yield", " $operand$attrs : $operand_type", 1, traits=TERMINATOR, results=0),
)
