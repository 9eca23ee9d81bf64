"""The names of values and blocks while a file is being read."""

from __future__ import annotations

from itertools import islice
from typing import final

from skerry.ir.core import Block, Value
from skerry.ir.diagnostics import clip
from skerry.ir.types import Type
from skerry.syntax.custom import Use
from skerry.syntax.scanner import Scanner


@final
class ValueNames:
    """The values in scope. The first of a group is known as `%0`, the others as `%0#1` and on.

    A use that comes before its definition gets a stand-in, which the definition replaces.
    """

    def __init__(self, scanner: Scanner) -> None:
        self.visible: dict[str, Value] = {}
        self.awaited: dict[str, Value] = {}
        self._scanner = scanner
        self._first_uses: dict[str, int] = {}

    def resolve(self, use: Use, type: Type) -> Value:
        name = use.name.removesuffix("#0")
        value = self.visible.get(name) or self.awaited.get(name)
        if value is None:
            if "#" in name and name.partition("#")[0] in self.visible:
                raise self._scanner.error("reference to invalid result number", use.offset)
            value = self.awaited[name] = Value(type, None, 0)
            self._first_uses[name] = use.offset
        elif value.type is not type:
            raise self._scanner.error(
                f"use of value '{clip(use.name)}' expects different type than prior uses: "
                f"'{clip(type.text, 300)}' vs '{clip(value.type.text, 300)}'",
                use.offset,
            )
        return value

    def define(self, name: str, value: Value, offset: int) -> None:
        if self.visible.setdefault(name, value) is not value:
            raise self._scanner.error(f"redefinition of SSA value '{clip(name)}'", offset)
        value.name = name
        if self.awaited and name in self.awaited:
            stand_in = self.awaited.pop(name)
            if stand_in.type is not value.type:
                raise self._scanner.error(
                    f"definition of SSA value '{clip(name)}' has type '{clip(value.type.text)}', "
                    f"but it was used with type '{clip(stand_in.type.text)}'",
                    offset,
                )
            stand_in.replace_uses_with(value)

    def define_group(self, name: str, values: tuple[Value, ...], offset: int) -> None:
        for index, value in enumerate(values):
            self.define(f"{name}#{index}" if index else name, value, offset)

    def forget_all_but(self, count: int) -> None:
        """Leave a region: keep the `count` names that were visible on entering it."""
        if len(self.visible) > 4 * count:
            self.visible = dict(islice(self.visible.items(), count))
        for _ in range(len(self.visible) - count):
            self.visible.popitem()

    def require_all_defined(self) -> None:
        for name in self.awaited:
            message = f"use of undeclared SSA value name '{clip(name)}'"
            raise self._scanner.error(message, self._first_uses[name])


@final
class BlockNames:
    """The blocks of one region."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._blocks: dict[str, Block] = {}
        self._awaited: dict[str, int] = {}

    def resolve(self, name: str, offset: int) -> Block:
        if name not in self._blocks:
            self._blocks[name] = Block()
            self._awaited[name] = offset
        return self._blocks[name]

    def define(self, name: str, offset: int) -> Block:
        block = self.resolve(name, offset)
        if self._awaited.pop(name, None) is None:
            raise self._scanner.error(f"redefinition of block '{clip(name)}'", offset)
        return block

    def require_all_defined(self) -> None:
        for name, offset in self._awaited.items():
            raise self._scanner.error(f"reference to an undefined block '{clip(name)}'", offset)
