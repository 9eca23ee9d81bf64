"""The builder that passes and users make ops with."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from skerry.build.insertion_point import InsertionPoint
from skerry.ir.core import ACTIVE_BUILDERS, Block, Operation, Value
from skerry.ir.primitives import Primitive

if TYPE_CHECKING:
    from skerry.build.op_stubs import ChloOps, StablehloOps, TfOps


class Builder(InsertionPoint):
    """An insertion point with a typed function for each op.

    Inside `with builder:`, it also gets the ops of Python's operators on values. They are of
    `dialect`, or while that is empty, of the dialect around.
    """

    @staticmethod
    def before(op: Operation) -> Builder:
        return Builder(_block_of(op), op, op)

    @staticmethod
    def after(op: Operation) -> Builder:
        return Builder(_block_of(op), op.next, op)

    @staticmethod
    def at_start(block: Block, origin: Operation | None = None) -> Builder:
        return Builder(block, block.first, origin or block.parent)

    @staticmethod
    def at_end(block: Block, origin: Operation | None = None) -> Builder:
        return Builder(block, None, origin or block.parent)

    @property
    def stablehlo(self) -> StablehloOps:
        """A function for each op, such as `transpose(x, [1, 0])`."""
        return self._functions("stablehlo")  # type: ignore[no-any-return]

    @property
    def mhlo(self) -> StablehloOps:
        return self._functions("mhlo")  # type: ignore[no-any-return]

    @property
    def chlo(self) -> ChloOps:
        return self._functions("chlo")  # type: ignore[no-any-return]

    @property
    def tf(self) -> TfOps:
        return self._functions("tf")  # type: ignore[no-any-return]

    def apply_operator(self, primitive: Primitive, operands: list[Any]) -> Value:
        from skerry.build.op_functions import apply_operator

        return apply_operator(self, primitive, operands)

    def _functions(self, dialect: str) -> Any:
        from skerry.build.op_functions import functions_of

        return functions_of(self, dialect)

    def __enter__(self) -> Builder:
        ACTIVE_BUILDERS.set([*ACTIVE_BUILDERS.get([]), self])
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        ACTIVE_BUILDERS.set(ACTIVE_BUILDERS.get()[:-1])

    def __repr__(self) -> str:
        place = "at the end of a block" if self.following is None else f"before {self.following!r}"
        return f"<Builder {place}>"


def _block_of(op: Operation) -> Block:
    if op.block is None:
        raise op.error("was erased, and cannot be used" if op.is_erased else "is in no block")
    return op.block
