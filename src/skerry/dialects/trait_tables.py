"""Tables that give the ops of a large dialect their traits and primitives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from skerry.ir.records import OpRecord

if TYPE_CHECKING:
    from skerry.ir.primitives import Primitive


class TraitTable:
    """Each entry lists ops by their names without the dialect, between spaces."""

    def __init__(self, traits: Mapping[int, str], primitives: Mapping[Primitive, str]) -> None:
        self._traits = {trait: f" {names} " for trait, names in traits.items()}
        self._primitives = primitives
        self._primitive_of = {op: word for word, ops in primitives.items() for op in ops.split()}

    def add_to(self, record: OpRecord) -> None:
        name = record.name.partition(".")[2]
        for trait, names in self._traits.items():
            if f" {name} " in names:
                record.traits |= trait
        record.primitive = self._primitive_of.get(name, record.primitive)

    def ops_for(self, primitive: Primitive) -> list[str]:
        return self._primitives[primitive].split()
