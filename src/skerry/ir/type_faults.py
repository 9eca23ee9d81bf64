"""Ops that break their type rule. Such IR still loads, prints and goes through passes."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Final, final

from skerry.ir.attributes import TypeAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Diagnostic, Error, TypeWarning, clip
from skerry.ir.dialect import STANDARD, dialect_named, dialect_of
from skerry.ir.inference import TypeQuery, query_of
from skerry.ir.locations import Source
from skerry.ir.records import CONSTANT
from skerry.ir.types import FunctionType, TensorType, Type, element_type, leaf_types, spell_results

_MOST_WARNINGS: Final = 5
_MOST_KEYS: Final = 20_000
_LONGEST_KEY: Final = 2_000

_well_typed: Final[set[tuple[object, ...]]] = set()
"""Forms that passed. An op that a pass makes or changes seldom has a form never seen before."""


@final
class TypeFault:
    """What is wrong with `op`. One that `is_outdated` was right in its year."""

    def __init__(self, op: Operation, message: str, is_outdated: bool = False) -> None:
        self.op = op
        self.message = f"'{op.name}' op {message}"
        self.is_outdated = is_outdated

    def diagnostic(self, severity: str = "error") -> Diagnostic:
        return self.op.diagnostic(self.message, severity)


def find_fault(op: Operation) -> tuple[TypeFault | None, bool]:
    """How `op` breaks its rule, if it does, and whether all ops of its form are then right."""
    key = _typing_key(op)
    if key is not None and key in _well_typed:
        return None, True
    query = query_of(op)
    fault = _ask_rule(op, query)
    is_form_right = fault is None and not query.reads_values
    if is_form_right and key is not None:
        if len(_well_typed) >= _MOST_KEYS:
            _well_typed.clear()
        _well_typed.add(key)
    return fault, is_form_right


def _ask_rule(op: Operation, query: TypeQuery) -> TypeFault | None:
    rule = op.record.infer
    try:
        inferred = None if rule is None else rule(query)
    except Error as error:
        return TypeFault(op, error.diagnostics[0].message)
    written = op.result_types
    if inferred is not None and inferred != written:
        mismatch = _mismatch(op, written, inferred, query.is_exact)
        if mismatch:
            return TypeFault(op, mismatch)
    return TypeFault(op, query.outdated, True) if query.outdated else None


def find_signature_fault(op: Operation) -> TypeFault | None:
    """Whether a function takes or gives a type that its dialect refuses. No op need use it."""
    stated = op.attrs.get("function_type")
    signature = stated.value if isinstance(stated, TypeAttr) else None
    if not isinstance(signature, FunctionType) or not _has_dialect_parts(signature):
        return None
    try:
        for type in leaf_types(list(dict.fromkeys(signature.inputs + signature.results))):
            _check_type(type)
    except Error as error:
        return TypeFault(op, error.diagnostics[0].message)
    return None


def _has_dialect_parts(type: Type) -> bool:
    return "!" in type.text or "#" in type.text


def _check_type(type: Type) -> None:
    """Ask the dialects of its element type and of its encoding."""
    for owned in (element_type(type).text, type.encoding if isinstance(type, TensorType) else ""):
        if owned.startswith(("#", "!")):
            check = dialect_named(owned[1:].partition(".")[0]).check_type
            if check is not None:
                check(type)


def _typing_key(op: Operation) -> tuple[object, ...] | None:
    """All that the rule of `op` depends on, or None if asking the rule costs less than that."""
    if op.record.has(CONSTANT) or op.attrs.bulky or len(op.attrs.text) > _LONGEST_KEY:
        return None
    key: list[object] = [op.record, op.attrs.text, tuple(op.operand_types), tuple(op.result_types)]
    for region in op.regions:
        only = region.only_block
        blocks = region.blocks if only is None else [only]
        key.append(len(blocks))
        for block in blocks:
            key.append(tuple([argument.type for argument in block.arguments]))
            first, last = block.first, block.last
            if first is not None and last is not None:
                key += [first.record, first.next is last, tuple(last.operand_types)]
    return tuple(key)


def _mismatch(op: Operation, written: list[Type], inferred: list[Type], is_exact: bool) -> str:
    if len(written) != len(inferred):
        return f"has {len(written)} results, but should give {clip(spell_results(inferred), 200)}"
    agree = dialect_of(op).agree
    for index, type in enumerate(written):
        if type is not inferred[index] and (is_exact or not agree(type, inferred[index])):
            result = "its result" if len(written) == 1 else f"result #{index}"
            found, wanted = clip(type.text, 200), clip(inferred[index].text, 200)
            return f"has {found} as {result}, but its operands and attributes give {wanted}"
    return ""


def warn_of(faults: Sequence[TypeFault]) -> None:
    """Warn of the first few faults. Each is told once, however often its module is verified."""
    untold = [fault for fault in faults if not fault.is_outdated and _is_untold(fault)]
    for index, fault in enumerate(untold[:_MOST_WARNINGS]):
        if index == _MOST_WARNINGS - 1 and len(untold) > _MOST_WARNINGS:
            more = len(untold) - _MOST_WARNINGS
            message = f"{fault.message} (and {more} more: `skerry verify` lists them)"
            diagnostic = fault.op.diagnostic(message, "warning")
        else:
            diagnostic = fault.diagnostic("warning")
        warnings.warn(TypeWarning(diagnostic), stacklevel=4)


def _is_untold(fault: TypeFault) -> bool:
    source = fault.op.source
    if source is None:
        return True
    is_new = fault.op.offset not in source.warned_at
    source.warned_at.add(fault.op.offset)
    return is_new


@final
class KnownFaults:
    """The `faults` that `module` has before a change, to tell them from those that it brings in.

    An op that is moved, copied or rebuilt keeps its place in the input. One that is printed and
    read again keeps its message. An outdated form may also be inherited, from another such form or
    from an op of another dialect, where it was right.
    """

    def __init__(self, module: Operation, faults: Sequence[TypeFault]) -> None:
        records = {op.record for op in module.descendants()}
        # Dialects that build with the same ops, as StableHLO and CHLO do, count as one.
        self._families = {dialect_named(record.dialect).cast.name for record in records}
        self._families.discard(STANDARD.cast.name)
        self._has_outdated = any(fault.is_outdated for fault in faults)
        self._messages: set[str] = set()
        self._places: set[tuple[Source, int]] = set()
        self._add(faults)

    def refuse_others(self, faults: Sequence[TypeFault]) -> None:
        """Raise `Error` if any of `faults` is new. Otherwise they are all known from now on."""
        new = [fault for fault in faults if not self._has(fault)]
        if new:
            raise Error([fault.diagnostic() for fault in new[:_MOST_WARNINGS]])
        self._add(faults)

    def _add(self, faults: Sequence[TypeFault]) -> None:
        for fault in faults:
            self._messages.add(fault.message)
            if fault.op.source is not None and not fault.is_outdated:
                self._places.add((fault.op.source, fault.op.offset))

    def _has(self, fault: TypeFault) -> bool:
        op, source = fault.op, fault.op.source
        if fault.is_outdated and (
            self._has_outdated or self._families - {dialect_of(op).cast.name}
        ):
            return True
        is_at_known_place = source is not None and (source, op.offset) in self._places
        return is_at_known_place or fault.message in self._messages
