"""The names that values are printed with, by MLIR's rules."""

from __future__ import annotations

from typing import final

from skerry.ir.captures import blocks_in
from skerry.ir.core import VERIFIED_ALONE, Operation, Region, Value


def name_values(root: Operation, generic: bool) -> dict[Value, str]:
    """A name for each value inside `root`."""
    namer = Namer(root, generic)
    namer.name_all_inside(root)
    return namer.names


def names_as_read(root: Operation) -> dict[Value, str]:
    """For showing an op out of its context: the input's names, and new ones for new values."""
    names: dict[Value, str] = {}
    for op in [root, *root.descendants()]:
        blocks = [block for region in op.regions for block in region.blocks]
        for value in [
            *op.operands,
            *[argument for block in blocks for argument in block.arguments],
        ]:
            names.setdefault(value, value.name or f"%new{len(names)}")
        for value in op.results:
            names[value] = value.name.replace("#", "_") or f"%new{len(names)}"
    return names


@final
class _Scope:
    """A region that is open, and how far the numbering had come before it."""

    def __init__(self, region: Region, value: int, argument: int, bare: int, suffixed: int) -> None:
        self.region = region
        self.value = value
        self.argument = argument
        self.bare = bare
        self.suffixed = suffixed


@final
class Namer:
    """Numbers a region's own values before those of the regions inside it.

    In custom form, sibling regions count on from the same numbers. So the printer opens only those
    that it shows, which leaves out the body of each one-op island. In generic form all numbers are
    distinct, and the last region goes first.
    """

    def __init__(self, root: Operation, generic: bool) -> None:
        self.names: dict[Value, str] = {}
        self._root = root
        self._generic = generic
        self._scopes: list[_Scope] = []
        self._next_value = 0
        self._next_argument = 0
        self._bare: dict[str, str] = {}  # each with what goes before its suffixes
        self._has_bare_suffix = False
        # The name that had to take each suffix. With `_bare`, this tells which names are taken.
        self._suffixed: list[str] = []
        self._all_names: dict[Value, str] | None = None

    def name_all_inside(self, parent: Operation) -> None:
        for region in reversed(parent.regions):
            depth = self.open(region)
            for block in reversed(blocks_in(region)):
                op = block.last
                while op is not None:
                    if op.has_regions:
                        self.name_all_inside(op)
                    op = op.previous
            self.close(depth)

    def open(self, region: Region) -> int:
        """Name the values of `region` itself. Returns what to pass to `close`."""
        depth = len(self._scopes)
        parent = self._begin(region)
        for block in blocks_in(region):
            if block.arguments:
                self._name_arguments(parent, block.arguments, block is region.first)
            op = block.first
            while op is not None:
                if op.result_count:
                    self._name_results(op)
                op = op.next
        return depth

    def close(self, depth: int) -> None:
        while len(self._scopes) > depth:
            scope = self._scopes.pop()
            if not self._generic:
                self._next_value, self._next_argument = scope.value, scope.argument
                while len(self._bare) > scope.bare:
                    self._bare.popitem()
                del self._suffixed[scope.suffixed :]

    def name_ahead(self, value: Value) -> str | None:
        """The name of a value whose region is not open, as an argument in a signature is."""
        block = value.block
        region = None if block is None else block.region
        parent = None if region is None else region.parent
        if block is None or region is None or parent is None:
            return None
        if value.op is None and block is region.first and self._is_next(parent):
            depth = len(self._scopes)
            self._name_arguments(self._begin(region), block.arguments, True)
            self.close(depth)
            return self.names.get(value)
        if self._all_names is None:  # Broken IR may use a value from anywhere.
            self._all_names = name_values(self._root, self._generic)
        return self._all_names.get(value)

    def _is_next(self, op: Operation) -> bool:
        """Whether `op` lies directly in the innermost open region."""
        if not self._scopes:
            return op is self._root
        return op.block is not None and op.block.region is self._scopes[-1].region

    def _begin(self, region: Region) -> Operation:
        parent = region.parent
        assert parent is not None
        outer = None if parent.block is None else parent.block.region
        if outer is not None and not self._is_next(parent):
            self.open(outer)  # A short form has left it out, but its values count.
        bare, suffixed = len(self._bare), len(self._suffixed)
        self._scopes.append(_Scope(region, self._next_value, self._next_argument, bare, suffixed))
        return parent

    def _name_arguments(
        self, parent: Operation, arguments: tuple[Value, ...], is_entry: bool
    ) -> None:
        suggest = parent.record.argument_name
        for argument in arguments:
            hint = suggest(argument) if suggest and is_entry and not self._generic else ""
            if is_entry and not hint:
                self.names[argument] = f"%arg{self._next_argument}"
                self._next_argument += 1
            else:
                self.names[argument] = self._new_name(hint and "%" + hint)

    def _name_results(self, op: Operation) -> None:
        if self._generic or op.record.result_names is None:
            self._name_group(op, 0, op.result_count, self._new_name(""))
            return
        groups = _result_groups(op)
        for index in range(len(groups)):
            start, wanted = groups[index]
            end = groups[index + 1][0] if index + 1 < len(groups) else op.result_count
            self._name_group(op, start, end, self._new_name(wanted))

    def _name_group(self, op: Operation, start: int, end: int, name: str) -> None:
        if end - start == 1:
            self.names[op.result_at(start)] = name
        else:
            for index in range(start, end):
                self.names[op.result_at(index)] = f"{name}#{index - start}"

    def _new_name(self, wanted: str) -> str:
        """`wanted`, with a suffix if it is taken. For "", the next number."""
        if not wanted:
            self._next_value += 1
            return "%" + str(self._next_value - 1)  # Compiled, this is quicker than an f-string.
        stem = self._bare.get(wanted)
        if stem is None and not self._was_made_by_suffix(wanted):
            self._bare[wanted] = wanted + "_"
            self._has_bare_suffix = self._has_bare_suffix or wanted[-1].isdigit()
            return wanted
        name = wanted
        while name is wanted or (self._has_bare_suffix and name in self._bare):
            name = (stem or wanted + "_") + str(len(self._suffixed))
            self._suffixed.append(wanted)
        return name

    def _was_made_by_suffix(self, name: str) -> bool:
        stem, _, digits = name.rpartition("_")
        if not digits.isdecimal() or int(digits) >= len(self._suffixed):
            return False
        return self._suffixed[int(digits)] == stem and digits == str(int(digits))


def _result_groups(op: Operation) -> list[tuple[int, str]]:
    form = op.form
    if form is not None and form.result_names is not None:
        return form.result_names
    suggest = op.record.result_names
    # Of groups that start together the last is kept: the others are empty.
    hints = dict([(0, ""), *(suggest(op) if suggest is not None else ())])
    count = op.result_count
    groups = [(start, hint and "%" + hint) for start, hint in hints.items() if 0 <= start < count]
    if form is not None and form is not VERIFIED_ALONE:
        form.result_names = groups
    return groups
