"""What `skerry run` adds for a folder that `skerry split` wrote."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skerry import files
from skerry.cli.terminal import show
from skerry.interpreter.runtime import Step
from skerry.ir.diagnostics import Diagnostic, Error, counted
from skerry.tools.split.back_ends import BackEnd
from skerry.tools.split.folders import MANIFEST, entries_of, files_of, read_manifest
from skerry.tools.split.standalone import stitched

_OF_A_WHOLE = {
    "inputs": "--inputs",
    "output": "-o",
    "function": "--function",
    "weights": "--weights",
    "swap_weights": "--swap-weights",
    "find_nan": "--find-nan",
    "find_inf": "--find-inf",
}


def add_runner_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("if FILE is a folder that `skerry split` wrote")
    group.add_argument(
        "--runner",
        metavar="'COMMAND {module} {inputs} {outputs}'",
        help="run each part with this command, and compare its .npz outputs with the reference",
    )
    for flag, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        meaning = f"the runner's {kind} tolerance (default: the measured rounding error)"
        group.add_argument(flag, type=float, metavar="X", help=meaning)


class FolderRun:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._folder = Path(arguments.file)
        self._manifest = read_manifest(self._folder)
        for name in files_of(self._manifest):
            files.note_input(self._folder / name, files.SPLIT)
        self._back_end = None
        if arguments.runner is not None:
            self._back_end = BackEnd(arguments.runner, self._folder, arguments.rtol, arguments.atol)
        self.has_host = "ops" not in self._manifest
        given = [name for name in _OF_A_WHOLE if getattr(arguments, name)]
        if given and not self.has_host:
            raise Error(
                f"'{self._folder}' holds single ops, and {_OF_A_WHOLE[given[0]]} needs a whole"
            )
        if self._back_end and (arguments.find_nan or arguments.find_inf):
            raise Error("--find-nan and --find-inf cannot see inside a --runner: run without it")
        if self.has_host:
            self.host, self._entries = stitched(self._folder, self._manifest)

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> FolderRun | None:
        if arguments.runner is None and (arguments.rtol, arguments.atol) != (None, None):
            raise Error("--rtol and --atol need a --runner")
        # A SavedModel is a folder too.
        if os.path.exists(os.path.join(arguments.file, MANIFEST)):
            return cls(arguments)
        if arguments.runner is not None:
            raise Error(f"--runner needs a folder that skerry split wrote, not '{arguments.file}'")
        return None

    def take_over(self) -> Callable[[Step], list[Any] | None] | None:
        return self._back_end.take_over(self.host, self._entries) if self._back_end else None

    def saved_inputs(self) -> str | None:
        arrays = self._manifest.get("arrays")
        return str(self._folder / arrays["inputs"]) if arrays else None

    def report(self) -> None:
        if self._back_end is not None:
            runs = self._back_end.runs
            message = f"the runner agrees with the reference on {counted(len(runs), 'partition')}"
            if idle := len(entries_of(self._manifest)) - len(runs):
                message += f"; {idle:,} did not run on these inputs"
            show(Diagnostic(message, severity="note"))

    def try_each_op(self, seed: int) -> int:
        """Single ops do not depend on each other, so all are tried."""
        if self._back_end is None:
            raise Error(f"'{self._folder}' holds single ops, and no whole: give a --runner")
        entries, failures = entries_of(self._manifest), 0
        for error in self._back_end.try_each(entries, seed):
            if error is not None:
                failures += 1
                show(*error.diagnostics)
        print(f"{len(entries) - failures:,} of {counted(len(entries), 'op')} agree")
        return int(failures > 0)
