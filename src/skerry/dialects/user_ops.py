"""Records for users' own ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from skerry.dialects.func import require_function
from skerry.ir.control import OPERANDS, Branch, Call, Control, Loop
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import signature_of
from skerry.ir.records import (
    PURE,
    TERMINATOR,
    UNREGISTERED,
    Effect,
    OpRecord,
    always,
    record_for,
    register,
    same_position,
)
from skerry.ir.symbols import SymbolTables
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
    control: Control | None = None,
    forwards: bool = False,
    owns_state: bool = False,
) -> Callable[[Verifier], Verifier]:
    """Tell Skerry about the op `name`, before loading a module that has it.

    `syntax` is a format description of its custom form. `operands`, `results` and `regions` are
    exact counts. The op is `pure`, or `reads` and `writes` the resources at these operand
    positions, or else may do anything. Used as a decorator, this makes the function the op's
    verifier, which raises `op.error(...)`.

    With `control`, a `Call`, `Once`, `Branch`, `Loop` or `CountedLoop`, it has the effects of what
    it runs. If it `forwards`, each result is the operand at its place. If it `owns_state`, it is
    never copied or merged.
    """
    if not isinstance(name, str) or "." not in name:
        raise Error('register_op needs a name with a dialect, as in register_op("vendor.gelu")')
    if name not in _registered_here and not record_for(name).has(UNREGISTERED):
        raise Error(f"'{name}' is a built-in op")
    if syntax is not None:
        check_description(syntax)
        syntax = " " + syntax.lstrip() if not syntax.startswith(("(", "$attrs")) else syntax
    if control is not None and not isinstance(control, Control):
        raise Error("the control of an op is a Call, Once, Branch, Loop or CountedLoop")
    if control is not None and control.callees and len(control.callees) != _callee_count(control):
        raise Error(f"a {type(control).__name__} cannot run the functions {control.callees}")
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
        regions=regions or _region_count(control),
        attributes=[properties] if isinstance(properties, str) else properties,
        control=control,
        forwards=same_position if forwards else None,
        owns_state=always if owns_state else None,
        effects=effects or (PURE if pure or terminator or control or forwards else None),
        verify_symbols=None if control is None else partial(_verify_flow, control),
        syntax=None if syntax is None else format_syntax(syntax),
    )
    register(record)
    _registered_here.add(name)

    def set_verifier(verify: Verifier) -> Verifier:
        record.verify_structure = partial(_run_verifier, verify)
        return verify

    return set_verifier


def _callee_count(control: Control) -> int:
    if isinstance(control, (Branch, Call)):
        return len(control.callees)
    return 2 if isinstance(control, Loop) else 0


def _region_count(control: Control | None) -> int | None:
    if control is None or control.callees:
        return 0
    return None if isinstance(control, Branch) else 2 if isinstance(control, Loop) else 1


def _verify_flow(control: Control, op: Operation, tables: SymbolTables) -> None:
    """Passes rely on `control`, so each value that it speaks of must be there, with one type."""
    references = control.references(op)
    if len(references) < len(control.callees):
        raise op.error(f"must name functions in {', '.join(control.callees)}")
    given, taken = {OPERANDS: op.operand_types}, []
    for body, reference in enumerate(references):
        signature = signature_of(require_function(op, reference, tables))
        given[body] = list(signature.results)
        taken.append(list(signature.inputs))
    for body, region in enumerate(() if references else op.regions):
        given[body] = region.entry.terminator.operand_types if region.blocks else []
        taken.append([argument.type for block in region.blocks[:1] for argument in block.arguments])
    if isinstance(control, Call) and (given[OPERANDS], op.result_types) != (taken[0], given[0]):
        raise op.error(f"must have the types of {references[0].text}")
    flows = [
        (f"argument {index} of body {body}", type, control.argument_sources(op, body, index))
        for body, types in enumerate(taken)
        for index, type in enumerate(types)
    ]
    flows += [
        (f"result {index}", type, control.result_sources(op, index))
        for index, type in enumerate(op.result_types)
    ]
    for what, type, ports in flows:
        for port in ports:
            if given.get(port.body, [])[port.index : port.index + 1] != [type]:
                raise op.error(f"gives {what} no value of its type '{type.text}'")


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
