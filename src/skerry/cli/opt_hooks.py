"""What `skerry-opt` shows while passes run: dumps of the IR, progress and times."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from skerry import files
from skerry.cli.opt_flags import CommandLine
from skerry.cli.terminal import Bar
from skerry.ir.core import Module
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import symbol_name
from skerry.pipeline.builtin_passes import ALIASES
from skerry.pipeline.parsing import steps_for
from skerry.pipeline.runner import Hook
from skerry.pipeline.steps import Step
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text


class PrintIR(Hook):
    """The `--mlir-print-ir-...` flags."""

    def __init__(self, line: CommandLine, options: PrintOptions) -> None:
        self._line = line
        self._options = options
        self._named = {moment: _named_passes(line, moment) for moment in ("before", "after")}
        self._only_changes = line.is_on("mlir-print-ir-after-change")
        self._text_before = ""
        self._dumps = 0
        self.sees_each_pass = (
            self._only_changes
            or any(
                names or line.is_on(f"mlir-print-ir-{moment}-all")
                for moment, names in self._named.items()
            )
            or line.is_on("mlir-print-ir-after-failure")
        )

    def before(self, step: Step, module: Module) -> None:
        if self._only_changes:
            self._text_before = to_text(module, self._options)
        if self._is_wanted("before", step):
            self._dump(f"Before {step.name}", step, module, to_text(module, self._options))

    def after(self, step: Step, module: Module) -> None:
        if self._is_wanted("after", step) or (self._only_changes and not self._named["after"]):
            text = to_text(module, self._options)
            if text != self._text_before:
                self._dump(f"After {step.name}", step, module, text)

    def failed(self, step: Step, module: Module, error: Exception) -> None:
        if self._is_wanted("after", step) or self._line.is_on("mlir-print-ir-after-failure"):
            self._dump(
                f"After {step.name} Failed",
                step,
                module,
                to_text(module, PrintOptions(generic=True)),
            )

    def _dump(self, title: str, step: Step, module: Module, text: str) -> None:
        text = f"// -----// IR Dump {title} //----- //\n{text}\n"
        root = self._line.value("mlir-print-ir-tree-dir")
        if root is None:
            sys.stderr.write(text)
            return
        names = f"builtin_module_{symbol_name(module) or 'no-symbol-name'}", step.name
        # A name from the input must not lead out of the folder.
        module_name, pass_name = [re.sub(r"[^\w-]", "_", name)[:200] for name in names]
        os.makedirs(os.path.join(root, module_name), exist_ok=True)
        path = os.path.join(root, module_name, f"{self._dumps}_{pass_name}.mlir")
        with files.writing(path, "dump", at_once=True) as file:
            file.write(to_bytes(text))
        self._dumps += 1

    def _is_wanted(self, moment: str, step: Step) -> bool:
        is_named = _plain_name(step) in self._named[moment]
        return is_named or self._line.is_on(f"mlir-print-ir-{moment}-all")


class Stopwatch(Hook):
    """Times each stage for `--mlir-timing`, and names it on the progress bar."""

    def __init__(self, is_shown: bool) -> None:
        self.sees_each_pass = is_shown
        self.bar = Bar()
        self._start = time.perf_counter()
        self._seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.bar.update(description=name)
        start = time.perf_counter()
        try:
            yield
        finally:
            self._add(name, time.perf_counter() - start)

    def before(self, step: Step, module: Module) -> None:
        self.bar.update(description=step.name)

    def after(self, step: Step, module: Module) -> None:
        self._add(step.name, step.seconds or 0.0)

    def table(self) -> str:
        total = time.perf_counter() - self._start
        rows = {**self._seconds, "Rest": total - sum(self._seconds.values()), "Total": total}
        lines = [
            f"  {seconds:8.4f} ({seconds / total:6.1%})  {name}" for name, seconds in rows.items()
        ]
        rule = f"==={'-' * 73}==="
        heading = [rule, f"{'... Execution time report ...':^79}".rstrip(), rule]
        heading += [f"  Total Execution Time: {total:.4f} seconds", ""]
        return "\n".join([*heading, "  ----Wall Time----  ----Name----", *lines])

    def _add(self, name: str, seconds: float) -> None:
        self._seconds[name] = self._seconds.get(name, 0.0) + seconds


def _named_passes(line: CommandLine, moment: str) -> set[str]:
    names = [name for value in line.values(f"mlir-print-ir-{moment}") for name in value.split(",")]
    return {_plain_name(step) for name in names for step in steps_for(name)}


def _plain_name(step: Step) -> str:
    return ALIASES.get(step.name, step.name.rpartition(":")[2])
