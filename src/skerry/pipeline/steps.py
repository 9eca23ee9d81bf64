"""Pipeline text, and the steps that it stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from skerry import files
from skerry.checker.contract import Contract
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error, clip
from skerry.pipeline.builtin_passes import PIPELINES
from skerry.pipeline.options import (
    declared_options,
    parse_options,
    read_option,
    spell_option,
    text_options,
)
from skerry.pipeline.registry import PassFunction, contract_of, find_pass, is_builtin, unknown_pass

_QUOTED = r""""[^"]*"|'[^']*'"""
_TOKEN = (
    rf"[\s,]*(?:(?P<close>\))|-{{0,2}}(?P<name>[\w.][\w.:-]*)(?:\s*(?P<open>\()"
    rf"|\s*\{{(?P<braced>(?:{_QUOTED}|\{{[^{{}}]*\}}|[^{{}}\"'])*)\}}"
    rf"|=(?P<assigned>(?:{_QUOTED}|(?!\s+-)[^()\"'])*))?)[\s,]*"
)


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
                from skerry.passes.general.support.op_lists import file_named

                found += [file_named(str(item)) or "" for item in value]
        return list(filter(None, found))

    def note_files(self) -> None:
        """Protect the files that the pass is given, even from what is written before it runs."""
        if not is_builtin(self.name):
            return  # A user's pass may well write the file.
        for path in self.named_files():
            if self.name == "externalize-weights":
                files.claim(path, files.WEIGHTS)
            elif self.name == "embed-weights":
                files.note_input(path, files.WEIGHTS)
            else:
                files.note_input(path, f"option of {self.name}")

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


def steps_for(
    name: str, options: str = "", depth: int = 0, other_flags: tuple[str, ...] = ()
) -> list[Step]:
    """The steps of the pass or named pipeline `name`. A misspelling may be of `other_flags`."""
    if name in PIPELINES:
        steps = _parse(",".join(PIPELINES[name][1]), depth)
        if not options:
            return steps
        from skerry.pipeline.tailoring import tailor

        return tailor(name, steps, options, _parse)
    function = find_pass(name)
    if function is not None:
        return [Step(name, function, options, depth)]
    from skerry.pipeline.borrowed import find_borrowed

    borrowed = find_borrowed(name, options, depth)
    if borrowed is None:
        raise unknown_pass(name, other_flags)
    return [borrowed]


def parse_pipeline(text: str) -> list[Step]:
    """Read `builtin.module(func.func(a), b{x=1})`, or just `a, b{x=1}`, or `--a --b=x=1`.

    Passes find their own functions, so `func.func(...)` changes nothing. A `builtin.module(...)`
    inside the outermost one selects the nested modules, and any other op's name those ops.
    """
    return _parse(text, 0)


def pipeline_text(steps: Iterable[Step]) -> str:
    return f"builtin.module({','.join(map(str, steps))})"


def _path(anchors: list[str]) -> tuple[str, ...]:
    """The names of the ops that lead from the outermost module to where a pass runs."""
    full = ["builtin.module" if anchor == "module" else anchor for anchor in anchors]
    inner = full[1:] if full[:1] == ["builtin.module"] else full
    return tuple(
        [name for name in inner if name not in ("any", "func", "func.func", "builtin.func")]
    )


def _parse(text: str, depth: int) -> list[Step]:
    steps: list[Step] = []
    anchors: list[str] = []
    rest = text.strip()
    while rest:
        token = re.match(_TOKEN, rest)
        if token is None or (token["close"] and not anchors):
            raise Error(f"cannot read the pass pipeline at '{clip(rest)}'")
        if token["close"]:
            anchors.pop()
        elif token["open"]:
            if token["name"] not in ("any", "func", "module") and "." not in token["name"]:
                raise Error(f"'{token['name']}' is no op to nest in; options go in braces")
            anchors.append(token["name"])
        else:
            options = token["braced"] or token["assigned"] or ""
            path = _path(anchors)
            nested = len(list(takewhile("builtin.module".__eq__, path)))
            for step in steps_for(token["name"], options, depth + nested):
                step.anchors += path[nested:]
                steps.append(step)
        rest = rest[token.end() :]
    if anchors:
        raise Error(f"the pass pipeline lacks the ')' that closes '{anchors[-1]}('")
    return steps
