"""The hook that notes what each pass did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from skerry.ir.attributes import Attribute
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import MOST_LISTED_ELEMENTS
from skerry.ir.gc_pause import GcPause
from skerry.ir.nodes import is_island, wrapped_op
from skerry.ir.records import ISOLATED
from skerry.pipeline.plugins import users_traceback
from skerry.pipeline.runner import Hook
from skerry.pipeline.steps import Step
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.naming import name_values
from skerry.syntax.printer import text_with_names
from skerry.tools.report.diff import align
from skerry.tools.report.diff_table import diff_table, is_change
from skerry.tools.report.page import PassRecord, page
from skerry.tools.transfers import count_transfers, describe_transfers

if TYPE_CHECKING:
    from skerry.checker.verdict import Verdict

_ROOM_FOR_DIFFS = 6_000_000
_MOST_FOR_ONE_DIFF = 600_000
_LEAST_FOR_ONE_DIFF = 10_000


class _Snapshot:
    def __init__(self, module: Module, lister: Lister) -> None:
        ops = module.descendants()
        self.counts = Counter(op.name for op in ops)
        self.layers = Counter((op.layer_name, op.name) for op in ops if not op.is_terminator)
        self.transfers = describe_transfers(count_transfers(ops))
        self.large_constants: dict[object, Attribute] = {
            (op, name): value
            for op in ops
            if op.attrs.bulky
            for name, value in op.attrs.entries.items()
            if value.bulky
        }
        self.lines: list[str] | None
        try:
            self.lines = lister.lines(module)
        except (Error, LookupError, ValueError, AssertionError):
            self.lines = None  # a failed pass may leave a module that no custom form can print


def _changed_layers(old: _Snapshot, new: _Snapshot) -> list[str]:
    """Those that gained or lost an op."""
    changes = (old.layers - new.layers) | (new.layers - old.layers)
    return list(dict.fromkeys([layer for layer, _ in changes if layer]))


class Report(Hook):
    """Records a run for `html()`. Put it first among the hooks, so that it hears of all failures.

    `verdicts` is where the checking hook, if there is one, puts its verdict on each step.
    """

    def __init__(self, input_name: str, verdicts: Mapping[Step, Verdict] | None = None) -> None:
        self._input_name = "standard input" if input_name == "-" else input_name
        self._verdicts = verdicts
        self._records: list[PassRecord] = []
        self._room = _ROOM_FOR_DIFFS
        self._module: Module | None = None
        self._lister = Lister()
        self._latest: _Snapshot | None = None

    def before(self, step: Step, module: Module) -> None:
        if module is not self._module:
            self._module, self._lister = module, Lister()
            self._latest = _Snapshot(module, self._lister)

    def after(self, step: Step, module: Module) -> None:
        self._record(step, module, None)

    def failed(self, step: Step, module: Module, error: Exception) -> None:
        message = str(error) if isinstance(error, Error) else users_traceback(error)
        self._record(step, module, message)

    def html(self) -> str:
        """One page that needs no other file, and runs no script."""
        return page(self._input_name, self._records)

    def _record(self, step: Step, module: Module, error: str | None) -> None:
        old, new = self._latest, _Snapshot(module, self._lister)
        assert old is not None
        self._latest = new
        changed_lines, table = self._diff(old.lines, new.lines)
        verdict = None if self._verdicts is None else self._verdicts.get(step)
        self._records.append(
            PassRecord(
                name=str(step),
                seconds=step.seconds,
                counts_before=old.counts,
                counts_after=new.counts,
                changed_lines=changed_lines,
                changed_constants=sum(
                    old.large_constants.get(place, value) != value
                    for place, value in new.large_constants.items()
                ),
                diff_table=table,
                verdict=None if verdict is None else (verdict.status, str(verdict)),
                error=error,
                layers=_changed_layers(old, new),
                transfers=(old.transfers, new.transfers),
            )
        )

    def _diff(self, old: list[str] | None, new: list[str] | None) -> tuple[int | None, str]:
        if old is None or new is None:
            return None, ""
        rows = [] if old == new else align(old, new)
        changed_lines = sum(map(is_change, rows))
        room = max(_LEAST_FOR_ONE_DIFF, min(_MOST_FOR_ONE_DIFF, self._room // 4))
        table = diff_table(rows, room) if changed_lines else ""
        self._room -= len(table)
        return changed_lines, table


# Printing a module again and again, with names that stay with their values.
# The ordinary printer numbers values afresh, so that one new op changes every line after it.


class Lister:
    """Lists one module as passes change it. Large constants are left out."""

    def __init__(self) -> None:
        self._names: dict[Value, str] = {}
        self._new_count = 0

    def lines(self, module: Module) -> list[str]:
        with GcPause():
            earlier, self._names = self._names or _first_names(module), {}
            wrapped = _wrapped_results(module)
            for inner, outer in wrapped.items():
                earlier.setdefault(outer, earlier.get(inner, outer.name))
            for groups in _groups_by_scope(module):
                self._name_scope([group for group in groups if group[0] not in wrapped], earlier)
            self._names.update({inner: self._names[outer] for inner, outer in wrapped.items()})
            options = PrintOptions(elide_over=MOST_LISTED_ELEMENTS)
            text = text_with_names(module, options, self._names)
        return text.removesuffix("\n").split("\n")

    def _name_scope(self, groups: list[tuple[Value, ...]], earlier: dict[Value, str]) -> None:
        """Values that had a name keep it. A copy takes that of its original, if it is free."""
        taken: set[str] = set()
        repeats: dict[str, int] = {}
        for group in sorted(groups, key=lambda values: values[0] not in earlier):
            for wanted, values in self._wanted_names(group, earlier):
                name = wanted
                while name in taken:
                    repeats[wanted] = repeats.get(wanted, 0) + 1
                    name = f"{wanted}.{repeats[wanted]}"
                taken.add(name)
                for index, value in enumerate(values):
                    self._names[value] = f"{name}#{index}" if len(values) > 1 else name

    def _wanted_names(
        self, group: tuple[Value, ...], earlier: dict[Value, str]
    ) -> list[tuple[str, list[Value]]]:
        """`group` in runs that share a name, as `%outputs:2, %control` has two."""
        runs: list[tuple[str, list[Value]]] = []
        for value in group:
            name = earlier.get(value, value.name).partition("#")[0]
            if runs and runs[-1][0] == name:
                runs[-1][1].append(value)
            else:
                runs.append((name, [value]))
        return [(name or self._new_name(), values) for name, values in runs]

    def _new_name(self) -> str:
        self._new_count += 1
        return f"%new{self._new_count}"


def _first_names(module: Module) -> dict[Value, str]:
    return {value: value.name or name for value, name in name_values(module, False).items()}


def _wrapped_results(module: Module) -> dict[Value, Value]:
    """An op and the island that wraps it share a line, so they share the names of their results."""
    shared: dict[Value, Value] = {}
    for island in filter(is_island, module.descendants()):
        op = wrapped_op(island)
        shared.update(zip(op.results if op else (), island.results, strict=False))
    return shared


def _groups_by_scope(module: Module) -> list[list[tuple[Value, ...]]]:
    """For each function, the results of each op, and each block argument by itself."""
    scopes: dict[Operation | None, list[tuple[Value, ...]]] = {}
    inner_scope: dict[Operation | None, Operation | None] = {}
    for op in module.descendants():
        scope = inner_scope.get(op.parent)
        if op.results:
            scopes.setdefault(scope, []).append(op.results)
        for region in op.regions:
            inner = inner_scope[op] = op if op.record.has(ISOLATED) else scope
            for block in region.blocks:
                scopes.setdefault(inner, []).extend([(argument,) for argument in block.arguments])
    return list(scopes.values())
