"""The ops that a back end supports: names and globs, with conditions if they come from TOML."""

from __future__ import annotations

import difflib
import os
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase

from skerry.ir.core import VERIFIED_ALONE, Form, Module, Operation
from skerry.ir.diagnostics import Diagnostic, PassWarning, clip
from skerry.ir.records import known_op_names
from skerry.ir.symbols import SymbolTables
from skerry.passes.general.support.op_conditions import OpRule, read_rules
from skerry.passes.general.support.op_lists import (
    file_named,
    is_listed,
    patterns_in,
    read_list_file,
)
from skerry.rewrite.composites import composite_name
from skerry.rewrite.symbol_closure import reachable_symbols

Listed = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class ListPolicy:
    """A policy for partitioning. With nothing `supported`, all is but the `unsupported`."""

    def __init__(self, supported: Listed = (), unsupported: Listed = ()) -> None:
        self._allowed = _read(supported) if supported else [OpRule("*")]
        self._refused = _read(unsupported)
        self._by_name: dict[str, tuple[list[OpRule], list[OpRule]]] = {}
        self._by_form: dict[Form, bool] = {}
        self._opening: set[Operation] = set()

    def __call__(self, op: Operation) -> bool:
        form = None if op.form is VERIFIED_ALONE else op.form
        if form is not None and form in self._by_form:
            return self._by_form[form]
        name = composite_name(op)
        if name is not None:
            return self._takes_composite(op, name)
        verdict = self._takes(op)
        if form is not None and not op.record.shape_operands:
            self._by_form[form] = verdict
        return verdict

    def warn_of_unknown_names(self, module: Module) -> None:
        """A misspelt name would quietly leave its op on the host."""
        ops = module.descendants()
        used = {record.name for record in {op.record for op in ops}}
        used.update(filter(None, [composite_name(op) for op in ops if op.record.call]))
        rules = [*self._allowed, *self._refused]
        unseen = [
            rule.pattern
            for rule in rules
            if not rule.is_composite and not any(_matches(name, rule.pattern) for name in used)
        ]
        if not unseen:
            return
        dialects = {name.partition(".")[0] for name in used}
        near = used.union(known_op_names(dialects))
        for pattern in dict.fromkeys(unseen):
            if pattern != "*" and not _is_known(pattern, near):
                _warn_unless_known(pattern, near)

    def _takes(self, op: Operation) -> bool:
        if op.name not in self._by_name:
            self._by_name[op.name] = (
                [rule for rule in self._allowed if _matches(op.name, rule.pattern)],
                [rule for rule in self._refused if _matches(op.name, rule.pattern)],
            )
        allowed, refused = self._by_name[op.name]
        return _any_holds(allowed, op) and not _any_holds(refused, op)

    def _takes_composite(self, op: Operation, name: str) -> bool:
        """By its own name, or else like a call: if the list has that op and all that it runs."""

        def naming(rules: list[OpRule]) -> list[OpRule]:
            return [
                rule for rule in rules if rule.pattern != "*" and fnmatchcase(name, rule.pattern)
            ]

        if _any_holds(naming(self._refused), op):
            return False
        if naming(self._allowed):
            return _any_holds(naming(self._allowed), op)
        if not self._takes(op) or op in self._opening:
            return False
        self._opening.add(op)
        functions = reachable_symbols([op], SymbolTables())
        inner = [inner for function in functions for inner in function.descendants()]
        verdict = all(inner.is_terminator or self(inner) for inner in inner)
        self._opening.remove(op)
        return verdict


def _any_holds(rules: list[OpRule], op: Operation) -> bool:
    return any(rule.holds(op) for rule in rules)


def _matches(name: str, pattern: str) -> bool:
    return is_listed(name, [pattern])


def _is_known(pattern: str, names: set[str]) -> bool:
    if not set(pattern) & set("*?["):
        suffix = f".{pattern}"
        return pattern in names or any(name.endswith(suffix) for name in names)
    return any(_matches(name, pattern) for name in names)


def _warn_unless_known(pattern: str, near: set[str]) -> None:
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
