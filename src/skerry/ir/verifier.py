"""The verifier. It reports each op that breaks one of these, and does not look inside that op.

1. An op has the operand, result and region counts, and the parent, that its record gives.
2. A definition dominates its uses, except in graph regions and unreachable blocks.
3. No value is used across the boundary of an isolated op.
4. A terminator is last in its block, and a block ends in one unless its op needs none.
5. Successors are in the same region, and the entry block is nobody's successor.
6. The symbols of a table have distinct names.
7. Regions nest no deeper than the parser reads.
8. The record's own checks hold: `verify`, `verify_structure`, then `verify_symbols`.

On the same walk it collects the ops that break their type rule, `record.infer`. Those are errors
only if the caller asks for that.
"""

from __future__ import annotations

from typing import Final, final

from skerry.ir.core import VERIFIED_ALONE, Block, Operation, Region, Value
from skerry.ir.diagnostics import Diagnostic, Error, TypeRuleError
from skerry.ir.dominance import Dominance
from skerry.ir.gc_pause import GcPause
from skerry.ir.inference import count_message
from skerry.ir.limits import MAX_NESTING
from skerry.ir.records import (
    GRAPH_REGIONS,
    ISOLATED,
    NO_TERMINATOR,
    SINGLE_BLOCK,
    SYMBOL_TABLE,
    TERMINATOR,
    UNREGISTERED,
)
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.type_faults import TypeFault, find_fault, find_signature_fault, warn_of

_MOST_ERRORS: Final = 20


def verify(op: Operation, *, strict: bool = False) -> None:
    """Raise `Error`, with a diagnostic for each fault, unless `op` and all inside it are valid.

    An op that breaks its type rule gives a `TypeWarning`, or with `strict` is an error too.
    """
    faults = verify_structure(op)
    if strict and faults:
        raise Error([fault.diagnostic() for fault in faults])
    warn_of(faults)


def verify_structure(op: Operation) -> list[TypeFault]:
    """As `verify`, but returns the type faults, and says nothing of them."""
    with GcPause():
        op.require_alive()
        verifier = _Verifier()
        verifier.visit(op)
        if not verifier.faults:
            verifier.check_symbol_uses()
    if verifier.faults:
        raise Error(verifier.faults)
    return verifier.type_faults


def type_faults(op: Operation) -> list[TypeFault]:
    """The type faults inside `op`, whose structure need not be valid."""
    verifier = _Verifier()
    for inner in op.descendants():
        form = inner.form
        if inner.has_regions or (
            inner.record.infer is not None and (form is None or not form.verified)
        ):
            try:
                verifier.check_form_and_types(inner)
            except Error:
                continue
        if inner.record.infer is not None and inner.record.verify_symbols is not None:
            verifier.check_symbols_of(inner)
    return verifier.type_faults


def check_form(op: Operation) -> TypeFault | None:
    """The checks that depend only on the op's name, attributes and types, once for each form.

    The type rule of an op with regions depends on more, and is left out.
    """
    form = op.form
    if form is not None and form.verified:
        return None
    record = op.record
    _check_count(op, "operand", len(op.operands), record.operands)
    _check_count(op, "result", len(op.results), record.results)
    _check_count(op, "region", len(op.regions), record.regions)
    if record.verify is not None:
        record.verify(op)
    if record.infer is not None and not op.regions:
        fault, is_form_right = find_fault(op)
        if not is_form_right:
            return fault
    if form is None:
        op.form = VERIFIED_ALONE
    else:
        form.verified = True
    return None


def _shares_form(op: Operation) -> bool:
    return op.form is not None and op.form is not VERIFIED_ALONE


@final
class _Verifier:
    def __init__(self) -> None:
        self.faults: list[Diagnostic] = []
        self.type_faults: list[TypeFault] = []
        self._symbol_users: list[Operation] = []
        self._dominance: dict[Region, Dominance] = {}
        self._tables = SymbolTables()
        self._well_typed: set[object] = set()
        self._depth = 0

    def visit(self, op: Operation) -> None:
        depth = self._depth
        try:
            self._check(op)
        except Error as error:
            self._depth = depth
            self._report(op, error)

    def check_symbol_uses(self) -> None:
        for op in self._symbol_users:
            if len(self.faults) < _MOST_ERRORS:
                self.check_symbols_of(op)

    def check_symbols_of(self, op: Operation) -> None:
        check = op.record.verify_symbols
        try:
            if check is not None:
                check(op, self._tables)
        except TypeRuleError as error:
            self.type_faults.append(TypeFault(op, error.diagnostics[0].message))
        except Error as error:
            self._report(op, error)

    def check_form_and_types(self, op: Operation) -> None:
        fault = check_form(op)
        if op.record.infer is not None and op.has_regions:
            fault = self._fault_with_regions(op)
        elif op.record.traits & ISOLATED:
            fault = find_signature_fault(op)
        if fault is not None:
            self.type_faults.append(fault)

    def _fault_with_regions(self, op: Operation) -> TypeFault | None:
        """A dump's reductions are alike by the hundred, and their forms show that quickly."""
        region = op.only_region
        body = None if region is None else region.only_block
        first, last = (None, None) if body is None else (body.first, body.last)
        if first is None or last is None or not (_shares_form(op) and _shares_form(last)):
            return find_fault(op)[0]
        key: object = (op.form, first.record, first.next is last, last.form)
        if key in self._well_typed:
            return None
        fault, is_form_right = find_fault(op)
        if is_form_right:
            self._well_typed.add(key)
        return fault

    def _report(self, op: Operation, error: Error) -> None:
        for fault in error.diagnostics:
            self.faults.append(fault if fault.file else op.diagnostic(fault.message))

    def _check(self, op: Operation) -> None:
        record = op.record
        self.check_form_and_types(op)
        if record.parents:
            _check_parent(op)
        if op.successors or record.traits & TERMINATOR:
            _check_terminator(op)
        block = op.block
        for index in range(op.operand_count):
            operand = op.operand_at(index)
            definer = operand.op
            # Nearly always the definition is earlier in the same block.
            if definer is None or definer.block is not block or definer.order >= op.order:
                self._check_use(op, operand)
        if op.has_regions:
            if self._depth > MAX_NESTING:
                raise op.error(f"is nested more than {MAX_NESTING} deep, which cannot be read back")
            known_faults = len(self.faults)
            self._depth += 1
            only = op.only_region
            if only is not None:
                self._check_region(op, only)
            else:
                for region in op.regions:
                    self._check_region(op, region)
            self._depth -= 1
            if len(self.faults) > known_faults:
                return
            if record.traits & SYMBOL_TABLE:
                _check_symbol_names(op)
        if record.verify_structure is not None:
            record.verify_structure(op)
        if record.verify_symbols is not None:
            self._symbol_users.append(op)

    def _check_region(self, parent: Operation, region: Region) -> None:
        traits, only = parent.record.traits, region.only_block
        if only is not None:
            self._check_block(parent, only, not traits & (NO_TERMINATOR | UNREGISTERED))
            return
        if region.blocks and traits & (SINGLE_BLOCK | GRAPH_REGIONS):
            raise parent.error(
                f"expects region #{parent.regions.index(region)} to have 0 or 1 blocks"
            )
        for block in region.blocks:
            self._check_block(parent, block, True)

    def _check_block(self, parent: Operation, block: Block, needs_terminator: bool) -> None:
        if needs_terminator:
            _check_ends_in_terminator(parent, block)
        op = block.first
        while op is not None and len(self.faults) < _MOST_ERRORS:
            self.visit(op)
            op = op.next

    def _check_use(self, user: Operation, value: Value) -> None:
        home = value.block
        ancestor = user
        while home is not None:
            block = ancestor.block
            region = None if block is None else block.region
            if block is home or (region is not None and region is home.region):
                if self._dominates(value, home, ancestor):
                    return
                break
            parent = None if region is None else region.parent
            if parent is None:
                break
            if parent.record.traits & ISOLATED:
                raise user.error("using value defined outside the region")
            ancestor = parent
        index = user.operands.index(value)
        raise Error(user.diagnostic(f"operand #{index} does not dominate this use"))

    def _dominates(self, value: Value, home: Block, user: Operation) -> bool:
        """Whether `value`, defined in `home`, reaches `user`, an op of the same region."""
        block, region, definer = user.block, home.region, value.op
        if block is home and (definer is None or definer.order < user.order):
            return True
        if block is None or region is None:
            return False
        if region.only_block is not None:
            parent = region.parent
            return parent is not None and parent.record.has(GRAPH_REGIONS | UNREGISTERED)
        dominance = self._dominance.get(region)
        if dominance is None:
            dominance = self._dominance[region] = Dominance(region)
        if block is home:
            return not dominance.is_reachable(block)
        return dominance.dominates(home, block)


def _check_count(op: Operation, what: str, actual: int, expected: int | None) -> None:
    if expected is not None and actual != expected:
        raise op.error(count_message(what, actual, expected))


def _check_parent(op: Operation) -> None:
    parent, allowed = op.parent, op.record.parents
    if parent is None or parent.record.name not in allowed:
        choice = "to be one of " if len(allowed) > 1 else ""
        raise op.error(f"expects parent op {choice}'{', '.join(allowed)}'")


def _check_terminator(op: Operation) -> None:
    if op.next is not None:
        raise op.error("must be the last operation in the parent block")
    region = None if op.block is None else op.block.region
    for successor in op.successors:
        if region is None or successor.region is not region:
            raise op.error("branches to a block of a different region")
        if successor is region.first:
            raise op.error("branches to the entry block, which may not have predecessors")


def _check_ends_in_terminator(parent: Operation, block: Block) -> None:
    last = block.last
    if last is None:
        raise parent.error("has an empty block: expect at least a terminator")
    if not last.record.traits & (TERMINATOR | UNREGISTERED):
        raise Error(last.diagnostic(f"block with no terminator, has '{last.name}' last"))


def _check_symbol_names(table: Operation) -> None:
    seen: dict[str, Operation] = {}
    for block in table.regions[0].blocks:
        for op in block.ops:
            name = symbol_name(op)
            if name is not None and seen.setdefault(name, op) is not op:
                raise Error(op.diagnostic(f"redefinition of symbol named '{name}'"))
