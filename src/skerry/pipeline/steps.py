"""A step of a pipeline: one pass, with its options and its contract."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from skerry import files
from skerry.ir.core import Module
from skerry.pipeline.options import (
    declared_options,
    parse_options,
    read_option,
    spell_option,
    text_options,
)
from skerry.pipeline.registry import PassFunction, contract_of, is_builtin

if TYPE_CHECKING:
    from skerry.checker.contract import Contract


class Step:
    """One pass with its options. It runs on the modules that lie `depth` modules down.

    With `anchors`, it runs only on the ops that this path of names leads to from there.
    """

    is_borrowed = False
    anchors: tuple[str, ...] = ()

    def __init__(
        self, name: str, function: PassFunction, options: str = "", depth: int = 0
    ) -> None:
        self.name = name
        self.function = function
        self.options_text = options
        self.options = parse_options(name, function, options)
        self.depth = depth
        self.seconds: float | None = None  # set once the pass has returned

    @property
    def contract(self) -> Contract:
        return contract_of(self.name, self.function, self.options)

    def take_options(self, values: Mapping[str, object], module: Module) -> list[str]:
        """Add those of the options given from Python that the pass has, and return their names.

        A string means what it does on the command line. What text can spell joins the step's text.
        """
        declared = [option.parameter for option in declared_options(self.function)]
        values = {name: values[name] for name in declared if name in values}
        self.options |= values
        for option in text_options(self.function):
            value = values.get(option.parameter)
            if isinstance(value, str):
                self.options[option.parameter] = read_option(self.name, option, value)
        spelled = [spell_option(name, value) for name, value in values.items()]
        self.options_text = " ".join(filter(None, [self.options_text, *spelled]))
        return list(values)

    def named_files(self) -> list[str]:
        """The files that the options name."""
        found = []
        for option in declared_options(self.function):
            value = self.options.get(option.parameter) if option.is_path else None
            if isinstance(value, (str, os.PathLike)) and option.kind is not list:
                found.append(os.fspath(value))
            elif isinstance(value, (list, tuple)):
                from skerry.passes.partition.op_lists import file_named

                found += [file_named(str(item)) or "" for item in value]
        return list(filter(None, found))

    def note_files(self) -> None:
        """Protect the files that the pass is given, even from what is written before it runs."""
        if not is_builtin(self.name):
            return  # A user's pass may well write the file.
        note, kind = getattr(self.function, "files", (files.note_input, f"option of {self.name}"))
        for path in self.named_files():
            note(path, kind)

    def row(self, following: Sequence[Step], module: Module) -> list[Step]:
        """This step, with the first of the `following` if they could run on `module` as one."""
        return [self]

    def joined(self, row: Sequence[Step]) -> Step:
        """One step that does the work of its `row`."""
        return self

    def __str__(self) -> str:
        text = f"{self.name}{{{self.options_text}}}" if self.options_text else self.name
        path = ["builtin.module"] * self.depth + list(self.anchors)
        return "".join([f"{anchor}(" for anchor in path]) + text + ")" * len(path)
