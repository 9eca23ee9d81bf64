"""Printing a module again and again, with names that stay with their values.

The ordinary printer numbers values afresh, so that one new op changes every line after it.
"""

from __future__ import annotations

from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import MOST_LISTED_ELEMENTS
from skerry.ir.gc_pause import GcPause
from skerry.ir.nodes import is_island, wrapped_op
from skerry.ir.records import ISOLATED
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.naming import name_values
from skerry.syntax.printer import text_with_names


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
                self._name_scope([each for each in groups if each[0] not in wrapped], earlier)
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
                scopes.setdefault(inner, []).extend([(each,) for each in block.arguments])
    return list(scopes.values())
