"""The command line of `skerry-opt`. It is LLVM's, which argparse cannot read: one dash or two."""

from __future__ import annotations

import os
from collections.abc import Sequence

from skerry import files
from skerry.ir.diagnostics import Error, clip
from skerry.pipeline.options import BOOLEANS

FLAGS = {
    "o": ("FILE", "write here, and only on success; .gz, .mlirbc, .pb and .pbtxt set the format"),
    "pass-pipeline": ("TEXT", "run passes, as in 'builtin.module(a,b{x=1})'; nesting is optional"),
    "load": ("FILE", "run this Python file first, so that it can register passes and ops"),
    "check": ("", "check after each pass that the program kept its meaning"),
    "allow-undecided": ("", "... and only warn of a pass that cannot be checked"),
    "check-time-limit": ("SECONDS", "... which it cannot if that takes longer (default: 600)"),
    "strict": ("", "make type faults in the input errors, not warnings"),
    "verify-each": ("", "verify after each pass (the default)"),
    "split-input-file": ("", "treat each part between '// -----', 'IR Dump' or =MARKER alone"),
    "output-split-marker": ("MARKER", "write this line between the parts, in place of '// -----'"),
    "verify-diagnostics": ("", "compare diagnostics with expected-error comments; =only-expected"),
    "run-reproducer": ("", "run the pipeline that the input names"),
    "mlir-pass-pipeline-crash-reproducer": ("FILE", "write a reproducer here if a pass fails"),
    "tf-input-arrays": ("A,B", "read a GraphDef from these tensors, which become arguments"),
    "tf-output-arrays": ("A,B", "... up to these, which become results"),
    "tf-input-shapes": ("1,?,3:10", "... for inputs of these shapes"),
    "tf-savedmodel-tags": ("A,B", "read the graph of a SavedModel that has these tags"),
    "tf-savedmodel-exported-names": ("A,B", "... and only these signatures or functions"),
    "mlir-print-op-generic": ("", "print every op in generic form"),
    "mlir-print-debuginfo": ("", "print locations"),
    "mlir-print-local-scope": ("", "print locations in place, without aliases"),
    "mlir-elide-elementsattrs-if-larger": ("N", "leave out constants of more than N elements"),
    "mlir-elide-resource-strings-if-larger": ("N", "leave out resources of more than N characters"),
    "mlir-print-elementsattrs-with-hex-if-larger": ("N", "list at most N elements; -1 for any"),
    "emit-bytecode": ("", "write MLIR bytecode (needs the jax extra)"),
    "emit-portable-artifact": ("", "write a StableHLO portable artifact (needs the jax extra)"),
    "emit-jax-export": ("", "write what jax.export.deserialize reads (needs the jax extra)"),
    "emit-saved-model": ("", "write a SavedModel to the folder -o (needs the tensorflow extra)"),
    "rebuild-saved-model": ("", "... made of the module alone, without the rest of its original"),
    "target-version": (
        "X.Y.Z",
        "the StableHLO version of that artifact; the default is the newest",
    ),
    "mlir-print-ir-before-all": ("", "print the module to standard error before each pass"),
    "mlir-print-ir-after-all": ("", "... after each pass"),
    "mlir-print-ir-after-change": ("", "... after each pass that changed it"),
    "mlir-print-ir-after-failure": ("", "... after a pass that failed"),
    "mlir-print-ir-before": ("PASS", "... before these passes"),
    "mlir-print-ir-after": ("PASS", "... after these passes"),
    "mlir-print-ir-tree-dir": ("FOLDER", "... to numbered files under this folder instead"),
    "view-op-graph": ("", "print a Graphviz graph to standard error, at this point of the passes"),
    "report": ("FILE", "write an HTML page with each pass's time, op counts, verdict and diff"),
    "mlir-timing": ("", "print where the time went"),
    "allow-unregistered-dialect": ("", "accepted, and always on"),
    "mlir-disable-threading": ("", "accepted, and always on"),
    "mlir-print-ir-module-scope": ("", "accepted, and always on"),
    "mlir-print-assume-verified": ("", "accepted, and always on"),
    "mlir-print-op-on-diagnostic": ("", "accepted, and always off"),
    "mlir-print-stacktrace-on-diagnostic": ("", "accepted, and always off"),
    "mlir-timing-display": ("STYLE", "accepted; the display is always a list"),
    "list-passes": ("", "list the passes with their options"),
    "version": ("", "print the version, and whether the compiled build runs"),
    "help": ("", "print this; after a pass's flag, that pass's help"),
}
"""Each flag, with the name of its value if it takes one, and its help."""

_OTHER_SPELLINGS = {"h": "help", "help-hidden": "help", "p": "pass-pipeline", "output": "o"}
_OTHER_SPELLINGS |= {"pass-timing": "mlir-timing"}
# Before 2022, MLIR's flags for dumps and reproducers had no prefix.
_OTHER_SPELLINGS |= {flag.removeprefix("mlir-"): flag for flag in FLAGS if flag.startswith("mlir-")}
_IN_PASS_ORDER = ("pass-pipeline", "view-op-graph")
_MAY_BE_EMPTY = ("pass-pipeline", "output-split-marker")
_MODES = [("verify-diagnostics", mode) for mode in ("", "all", "only-expected")]


class CommandLine:
    """`passes` holds, in order, each flag that may be a pass, with the text after its `=`."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.passes: list[tuple[str, str]] = []
        self._switches = {"verify-each": True}
        self._values: dict[str, list[str]] = {}
        paths: list[str] = []
        pending = list(reversed(_expanded(arguments)))
        while pending:
            argument = pending.pop()
            if argument == "--":
                paths += reversed(pending)
                break
            if argument.startswith("-") and argument != "-":
                self._read_flag(argument, pending)
            else:
                paths.append(argument)
        if len(paths) > 1:
            raise Error(f"expected one input, but got '{clip(paths[0])}' and '{clip(paths[1])}'")
        self.input = paths[0] if paths else "-"

    def is_on(self, flag: str) -> bool:
        return self._switches.get(flag, False)

    def values(self, flag: str) -> list[str]:
        return self._values.get(flag, [])

    def value(self, flag: str) -> str | None:
        """The last value given."""
        return self._values[flag][-1] if flag in self._values else None

    def _read_flag(self, argument: str, pending: list[str]) -> None:
        name, equals, value = argument.removeprefix("-").removeprefix("-").partition("=")
        name = _OTHER_SPELLINGS.get(name, name)
        takes_value = name in FLAGS and FLAGS[name][0]
        if takes_value and not equals and pending and not pending[-1].startswith("--"):
            value, equals = pending.pop(), " "
        if takes_value and not (equals if name in _MAY_BE_EMPTY else value):
            flag = argument.removesuffix("=")
            raise Error(f"'{flag}' needs a value: {flag}={takes_value}")
        if name not in FLAGS or name in _IN_PASS_ORDER:
            self.passes.append((name, value))
        elif takes_value:
            self._values.setdefault(name, []).append(value)
        elif not equals or value.lower() in BOOLEANS:
            self._switches[name] = not equals or BOOLEANS[value.lower()]
        elif name == "split-input-file" or (name, value) in _MODES:
            self._switches[name] = True
            self._values[name] = [value]
        else:
            raise Error(f"'--{name}' is on or off, so it cannot be '{clip(value)}'")


def _expanded(arguments: Sequence[str], reading: tuple[str, ...] = ()) -> list[str]:
    """`arguments`, with each `@file` replaced by the words in that file, if there is one."""
    words = []
    for argument in arguments:
        path = argument[1:]
        if not argument.startswith("@") or not os.path.isfile(path):
            words.append(argument)
            continue
        if os.path.realpath(path) in reading:
            raise Error(f"the argument file '{path}' names itself")
        import shlex

        try:
            inner = shlex.split(files.read_text(path, "arguments"))
            words += _expanded(inner, (*reading, os.path.realpath(path)))
        except ValueError as error:
            raise Error(f"cannot read the arguments in '{path}': {error}") from None
    return words
