"""The few ops on buffers that lowered shape computations use. Their effects count as unknown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skerry.ir.core import Operation
from skerry.ir.records import OpRecord, record_for, register
from skerry.ir.types import ShapedType, TensorType, tensor_type
from skerry.syntax.custom import OpState
from skerry.syntax.directives import Directive
from skerry.syntax.op_names import register_op_names
from skerry.syntax.segments import OPERAND_SEGMENTS, operand_groups, set_operand_segments
from skerry.syntax.standard_forms import standard_op

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser
    from skerry.syntax.printer import Printer


def _sizes() -> Directive:
    """The dynamic sizes of an allocation, and then in brackets the symbols of its layout."""

    def parse(parser: Parser, state: OpState) -> None:
        sizes = parser.bracketed_uses()
        symbols = parser.bracketed_uses("[", "]") if parser.at("[") else []
        state.uses = sizes + symbols
        set_operand_segments(state, (len(sizes), len(symbols)))

    def print(printer: Printer, op: Operation) -> None:
        sizes, symbols = operand_groups(op, 2)
        printer.write(f"({printer.names(sizes)})")
        printer.write(f"[{printer.names(symbols)}]" if symbols else "")

    return Directive(
        parse, print, shows=(OPERAND_SEGMENTS,), fits=lambda op: bool(operand_groups(op, 2))
    )


def _tensor_result() -> Directive:
    """` to tensor<...>`, which was implied until 2024."""

    def parse(parser: Parser, state: OpState) -> None:
        buffer = state.operand_types[0]
        if isinstance(buffer, ShapedType) and not parser.at_keyword("to"):
            state.result_types = [tensor_type(buffer.shape, buffer.element)]
        else:
            parser.expect_keyword("to")
            state.result_types = [parser.type()]

    return Directive(parse, lambda printer, op: printer.write(f" to {op.result.type.text}"))


def _upgrade_dim(state: OpState) -> None:
    """In TensorFlow 2.5 and 2.6, `memref.dim` measured tensors too."""
    if state.operands and isinstance(state.operands[0].type, TensorType):
        state.record = record_for("tensor.dim")


def _dim() -> OpRecord:
    record = standard_op(
        "memref.dim", "$attrs $operands : $type(same+index, index)", 2, names=("dim",)
    )
    record.upgrade = _upgrade_dim
    return record


register(
    *[
        standard_op(
            f"memref.{name}",
            "$sizes$attrs : $type(index*, same)",
            None,
            ("alignment", OPERAND_SEGMENTS),
            effects=None,
            names=(name,),
            directives={"sizes": _sizes},
        )
        for name in ("alloc", "alloca")
    ],
    standard_op("memref.dealloc", " $operand$attrs : $operand_type", 1, results=0, effects=None),
    standard_op(
        "memref.load",
        " $operand[$operands(1)]$attrs : $type(same+index*, element)",
        None,
        effects=None,
    ),
    standard_op(
        "memref.store",
        " $operand, $operand(1)[$operands(2)]$attrs : $type(element+same+index*)",
        None,
        results=0,
        effects=None,
    ),
    standard_op(
        "memref.cast", " $operand$attrs : $operand_type to $result_types", 1, names=("cast",)
    ),
    _dim(),
    standard_op(
        "bufferization.to_tensor",
        " $operand(? restrict$unit(restrict)?)(? writable$unit(writable)?)"
        "$attrs : $operand_type$tensor",
        1,
        ("restrict", "writable"),
        effects=None,
        directives={"tensor": _tensor_result},
    ),
)
register_op_names({"memref.tensor_load": "bufferization.to_tensor"})
