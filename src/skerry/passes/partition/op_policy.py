"""The ops that a back end supports: names and globs, with conditions if they come from TOML."""

from __future__ import annotations

import difflib
import os
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase

from skerry.ir.core import VERIFIED_ALONE, Form, Module, Operation
from skerry.ir.diagnostics import Diagnostic, PassWarning, clip
from skerry.ir.records import UNREGISTERED, known_op_names
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.passes.partition.op_conditions import CALL_TARGET, OpRule, read_rules
from skerry.passes.partition.op_lists import (
    file_named,
    is_listed,
    patterns_in,
    read_list_file,
)
from skerry.rewrite.composites import composite_name

Listed = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class ListPolicy:
    """A policy for partitioning. With nothing `supported`, all is but the `unsupported`."""

    def __init__(self, supported: Listed = (), unsupported: Listed = ()) -> None:
        self._allowed = _read(supported) if supported else [OpRule("*")]
        self._refused = _read(unsupported)
        if not self._allowed:
            _warn("the list of supported ops names none")
        self._by_name: dict[str, tuple[list[OpRule], list[OpRule]]] = {}
        self._by_form: dict[Form, bool] = {}
        self._composites: set[str] = set()
        self._opening: set[Operation] = set()

    def __call__(self, op: Operation) -> bool:
        form = None if op.form is VERIFIED_ALONE else op.form
        if form is not None and form in self._by_form:
            return self._by_form[form]
        name = composite_name(op)
        if name is not None:
            self._composites.add(name)
            return self._takes_composite(op, name)
        verdict = self._takes(op)
        if form is not None and not op.record.shape_operands:
            self._by_form[form] = verdict
        return verdict

    def reason(self, op: Operation) -> str:
        """Why the list does not take `op`."""
        self._takes(op)
        allowed, refused = self._by_name[op.name]
        if _any_holds(refused, op):
            return "listed as unsupported"
        return allowed[0].objection(op) if allowed else "not in the list"

    def names_composite(self, name: str) -> bool:
        return bool(_naming_composite(self._allowed, name))

    def warn_of_unknown_names(self, module: Module) -> None:
        """A misspelt op or attribute would quietly leave its ops on the host."""
        ops = module.descendants()
        used = {record.name for record in {op.record for op in ops}} | self._composites
        rules = [rule for rule in (*self._allowed, *self._refused) if not rule.is_composite]
        for rule in rules:
            if rule.attributes or rule.targets is not None:
                names = {name for name in used if _matches(name, rule.pattern)}
                _warn_of_unknown_attributes(rule, [op for op in ops if op.name in names])
        used.update(filter(None, [composite_name(op) for op in ops if op.record.call]))
        patterns = dict.fromkeys([rule.pattern for rule in rules if rule.pattern != "*"])
        unseen = [pattern for pattern in patterns if not _is_known(pattern, used)]
        if unseen:
            near = used.union(known_op_names({name.partition(".")[0] for name in used}))
            for pattern in unseen:
                if not _is_known(pattern, near):
                    _warn_of_unknown_op(pattern, near)

    def _takes(self, op: Operation) -> bool:
        def naming(rules: list[OpRule]) -> list[OpRule]:
            return [r for r in rules if not r.is_composite and _matches(op.name, r.pattern)]

        if op.name not in self._by_name:
            self._by_name[op.name] = (naming(self._allowed), naming(self._refused))
        allowed, refused = self._by_name[op.name]
        return _any_holds(allowed, op) and not _any_holds(refused, op)

    def _takes_composite(self, op: Operation, name: str) -> bool:
        """By its own name, or else like a call: if the list has that op and all that it runs."""
        if _any_holds(_naming_composite(self._refused, name), op):
            return False
        if self.names_composite(name):
            return _any_holds(_naming_composite(self._allowed, name), op)
        if not self._takes(op) or op in self._opening:
            return False
        self._opening.add(op)
        functions = reachable_symbols([op], SymbolTables())
        ops = [inner for function in functions for inner in function.descendants()]
        verdict = all(inner.is_terminator or self(inner) for inner in ops)
        self._opening.remove(op)
        return verdict


def _naming_composite(rules: list[OpRule], name: str) -> list[OpRule]:
    """Among the names of ops, `*` promises no kernel for a composite."""
    specific = [rule for rule in rules if rule.is_composite or rule.pattern != "*"]
    return [rule for rule in specific if fnmatchcase(name, rule.pattern)]


def _any_holds(rules: list[OpRule], op: Operation) -> bool:
    return any(not rule.objection(op) for rule in rules)


def _matches(name: str, pattern: str) -> bool:
    return is_listed(name, [pattern])


def _is_known(pattern: str, names: set[str]) -> bool:
    if not set(pattern) & set("*?["):
        suffix = f".{pattern}"
        return pattern in names or any(name.endswith(suffix) for name in names)
    return any(_matches(name, pattern) for name in names)


def _warn_of_unknown_op(pattern: str, near: set[str]) -> None:
    """`near` are the names in the module's own dialects, which make the better suggestions."""
    everything = set(known_op_names())
    if _is_known(pattern, everything):
        return
    message = f"no dialect has an op '{clip(pattern)}'"
    for names in (near, everything):
        spelled = names if "." in pattern else {name.partition(".")[2] for name in names}
        by_case = {name.lower(): name for name in sorted(spelled)}
        if nearest := difflib.get_close_matches(pattern.lower(), by_case, n=1):
            message += f"; did you mean '{by_case[nearest[0]]}'?"
            break
    _warn(message)


def _warn_of_unknown_attributes(rule: OpRule, ops: list[Operation]) -> None:
    """`ops` are those that the rule names. Any op may have a dialect's or a private attribute."""
    records = {op.record for op in ops}
    if not ops or any(record.has(UNREGISTERED) or record.call for record in records):
        return
    known = {name for record in records for name in record.attributes}
    known.update([name for op in ops for name in op.attrs.entries])
    if rule.targets is not None and CALL_TARGET not in known:
        _warn(f"'{clip(rule.pattern)}' has no 'targets': those are for custom calls")
    for name in rule.attributes:
        if name not in known and "." not in name and not name.startswith("_"):
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
            _warn(f"'{clip(rule.pattern)}' has no attribute '{clip(name)}'{hint}")


def _warn(message: str) -> None:
    warnings.warn(PassWarning(Diagnostic(message, severity="warning")), stacklevel=2)


def _read(listed: Listed) -> list[OpRule]:
    rules = []
    for item in [listed] if isinstance(listed, (str, os.PathLike)) else listed:
        path = file_named(item) if isinstance(item, str) else os.fspath(item)
        text = "" if path is None else read_list_file(path)
        names = [os.fspath(item)] if path is None else patterns_in(text)
        if path is not None and (path.endswith(".toml") or any("=" in name for name in names)):
            rules += read_rules(text, path)
        else:
            rules += map(OpRule, names)
    return rules
