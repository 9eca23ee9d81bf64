"""`skerry-opt`."""

from __future__ import annotations

import re
import sys

from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source
from skerry.ir.verifier import verify
from skerry.pipeline.runner import VerifyEach, run_steps
from skerry.pipeline.steps import parse_pipeline, steps_for
from skerry.syntax.file_parser import parse_module
from skerry.syntax.printer import PrintOptions, write_text


def main() -> int:
    flags = dict(each.lstrip("-").partition("=")[::2] for each in sys.argv[1:] if each[0] == "-")
    paths = [each for each in sys.argv[1:] if each[0] != "-"]
    shown = ("op-generic", "debuginfo", "local-scope")
    generic, debug_info, local = (
        flags.pop("mlir-print-" + each, None) is not None for each in shown
    )
    split = flags.pop("split-input-file", None) is not None
    flags.pop("allow-unregistered-dialect", None)
    text = (open(paths[0]) if paths else sys.stdin).read()
    status, line = 0, 1
    for index, part in enumerate(re.split(r"(?m)^// -----+ *$", text) if split else [text]):
        try:
            module = parse_module(Source(paths[0] if paths else "<stdin>", part, line))
            verify(module)
            for name, value in flags.items():
                steps = parse_pipeline(value) if name == "pass-pipeline" else steps_for(name, value)
                run_steps(module, steps, [VerifyEach()])
            sys.stdout.write("\n// -----\n" if index else "")
            write_text(module, sys.stdout.write, PrintOptions(generic, debug_info, local))
        except Error as error:
            print(error, file=sys.stderr)
            status = 1
        line += part.count("\n")
    return status
