"""The names that values are printed with, by MLIR's rules."""

from __future__ import annotations

from typing import final

from skerry.ir.core import VERIFIED_ALONE, Block, Operation, Region, Value


def name_values(root: Operation, generic: bool) -> dict[Value, str]:
    """A name for each value inside `root`."""
    namer = _Namer(generic)
    namer.name_regions([root])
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
class _Namer:
    """Numbers a region's own values before those of the regions inside it.

    In custom form, sibling regions count on from the same numbers. In generic form all numbers
    are distinct, and the last region goes first.
    """

    def __init__(self, generic: bool) -> None:
        self.names: dict[Value, str] = {}
        self._generic = generic
        self._next_value = 0
        self._next_argument = 0
        self._bare: dict[str, None] = {}
        # The name that had to take each suffix. With `_bare`, this tells which names are taken.
        self._suffixed: list[str] = []

    def name_regions(self, parents: list[Operation]) -> None:
        value, argument = self._next_value, self._next_argument
        bare, suffixed = len(self._bare), len(self._suffixed)
        while parents:
            parent = parents.pop()
            regions = parent.regions
            for index in range(len(regions) - 1, -1, -1):
                self._name_region(parent, regions[index])
                if not self._generic:
                    self._next_value, self._next_argument = value, argument
                    while len(self._bare) > bare:
                        self._bare.popitem()
                    while len(self._suffixed) > suffixed:
                        self._suffixed.pop()

    def _name_region(self, parent: Operation, region: Region) -> None:
        parents: list[Operation] = []
        only = region.only_block
        if only is not None:
            self._name_block(parent, only, True, parents)
        else:
            for block in region.blocks:
                self._name_block(parent, block, block is region.first, parents)
        if parents:
            self.name_regions(parents)

    def _name_block(
        self, parent: Operation, block: Block, is_entry: bool, parents: list[Operation]
    ) -> None:
        """Also adds the ops that have regions to `parents`."""
        if block.arguments:
            self._name_arguments(parent, block.arguments, is_entry)
        op = block.first
        while op is not None:
            if op.result_count:
                self._name_results(op)
            if op.has_regions:
                parents.append(op)
            op = op.next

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
            return f"%{self._next_value - 1}"
        if wanted not in self._bare and not self._was_made_by_suffix(wanted):
            self._bare[wanted] = None
            return wanted
        name = wanted
        while name is wanted or name in self._bare:
            name = f"{wanted}_{len(self._suffixed)}"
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
