"""Recipes: how to make another op like one that was parsed, from new operands."""

from __future__ import annotations

from typing import final

from skerry.ir.core import Block, Form, Operation, Region, Value
from skerry.ir.locations import Location, Source


@final
class Recipe:
    """One op, and the ops that its form implies, such as those in a one-op island.

    Operands are indices into a list of values. It starts with those named on the line, and has a
    place for each block argument and result that is made.
    """

    def __init__(self, model: Operation, indices: dict[Value, int]) -> None:
        self.record = model.record
        self.attrs = model.attrs
        self.result_types = tuple(model.result_types)
        self.operands = [indices[operand] for operand in model.operands]
        self.form = Form()
        self.bodies = [_BlockRecipe(region.entry, indices) for region in model.regions]
        self.first_result = len(indices)
        for result in model.results:
            indices[result] = len(indices)

    def make(
        self, values: list[Value], source: Source, offset: int, location: Location | str | None
    ) -> Operation:
        op = Operation(self.record, self._operands_from(values), self.result_types, self.attrs)
        op.source = source
        op.offset = offset
        op.written_location = location
        for body in self.bodies:
            block = Block()
            if body.argument_types:
                for argument in block.add_arguments(body.argument_types):
                    values[body.first_argument + argument.index] = argument
            for recipe in body.ops:
                inner = recipe.make(values, source, offset, location)
                block.append(inner)
                for index in range(inner.result_count):
                    values[recipe.first_result + index] = inner.result_at(index)
            op.add_region(Region(block))
        op.form = self.form
        return op

    def _operands_from(self, values: list[Value]) -> tuple[Value, ...]:
        indices = self.operands
        if len(indices) == 1:
            return (values[indices[0]],)
        if len(indices) == 2:
            return (values[indices[0]], values[indices[1]])
        return tuple([values[index] for index in indices])


@final
class _BlockRecipe:
    def __init__(self, model: Block, indices: dict[Value, int]) -> None:
        self.argument_types = [argument.type for argument in model.arguments]
        self.first_argument = len(indices)
        for argument in model.arguments:
            indices[argument] = len(indices)
        self.ops = [Recipe(op, indices) for op in model.ops]
