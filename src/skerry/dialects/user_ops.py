"""Records for users' own ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import (
    PURE,
    TERMINATOR,
    UNREGISTERED,
    Effect,
    OpRecord,
    record_for,
    register,
)
from skerry.syntax.formats import check_description, format_syntax

Verifier = Callable[[Operation], None]

_registered_here: set[str] = set()


def register_op(
    name: str,
    *,
    syntax: str | None = None,
    operands: int | None = None,
    results: int | None = None,
    regions: int = 0,
    properties: Iterable[str] = (),
    pure: bool = False,
    reads: Iterable[int] = (),
    writes: Iterable[int] = (),
    terminator: bool = False,
) -> Callable[[Verifier], Verifier]:
    """Tell Skerry about the op `name`, before loading a module that has it.

    `syntax` is a format description of its custom form. `operands`, `results` and `regions` are
    exact counts. The op is `pure`, or `reads` and `writes` the resources at these operand
    positions, or else may do anything. Used as a decorator, this makes the function the op's
    verifier, which raises `op.error(...)`.
    """
    if not isinstance(name, str) or "." not in name:
        raise Error('register_op needs a name with a dialect, as in register_op("vendor.gelu")')
    if name not in _registered_here and not record_for(name).has(UNREGISTERED):
        raise Error(f"'{name}' is a built-in op")
    if syntax is not None:
        check_description(syntax)
        syntax = " " + syntax.lstrip() if not syntax.startswith(("(", "$attrs")) else syntax
    effects = [
        Effect(action, "Variable", slice(index, index + 1))
        for action, indices in (("read", reads), ("write", writes))
        for index in indices
    ]
    record = OpRecord(
        name,
        traits=TERMINATOR if terminator else 0,
        operands=operands,
        results=results,
        regions=regions,
        inherent=[properties] if isinstance(properties, str) else properties,
        effects=effects or (PURE if pure or terminator else None),
        syntax=None if syntax is None else format_syntax(syntax),
    )
    register(record)
    _registered_here.add(name)

    def set_verifier(verify: Verifier) -> Verifier:
        record.verify_structure = partial(_run_verifier, verify)
        return verify

    return set_verifier


def _run_verifier(verify: Verifier, op: Operation) -> None:
    """A mistake in a user's verifier is reported as theirs, at the op that showed it."""
    try:
        verify(op)
    except Error:
        raise
    except Exception as error:
        import traceback

        lines = traceback.format_exception(error)
        del lines[1]  # this frame
        raise op.error(
            f"made its verifier raise an exception\n{''.join(lines).rstrip()}"
        ) from error
