"""Shrink a module for as long as it still shows a fault.

  skerry reduce big.mlir --test 'my-compiler {} 2>&1 | grep -q Segfault' -o small.mlir
  skerry reduce big.mlir --failing-pass tf-merge-control-flow -o small.mlir
  skerry reduce big.mlir --inputs in.npz --runner 'my-npu {module} {inputs} {outputs}' -o small.mlir

Every candidate verifies. Ctrl-C stops early and keeps the best result so far.
"""

from __future__ import annotations

import argparse
import signal
import sys
import tempfile

from skerry import files
from skerry.cli.arguments import add_input, add_output, add_tolerances, positive_count, seconds
from skerry.cli.terminal import ending_signals, load_input, progress
from skerry.formats import names, saving
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.tools.reduce.interest import back_end_is_wrong, command_succeeds, pipeline_fails
from skerry.tools.reduce.reductions import Reduction
from skerry.tools.reduce.search import Candidate, Reducer
from skerry.tools.reduce.subjects import Subject
from skerry.tools.reduce.trials import inputs_beside

_RESULT, _INPUTS = "reduced module", "reduced inputs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    fault = parser.add_mutually_exclusive_group(required=True)
    fault.add_argument(
        "--test",
        metavar="COMMAND",
        help="a shell command that exits 0 if the file {} is still interesting",
    )
    fault.add_argument(
        "--failing-pass",
        metavar="PIPELINE",
        help="passes that fail, crash, hang or miscompile on FILE, and must keep doing so",
    )
    fault.add_argument(
        "--runner",
        metavar="'COMMAND {module} {inputs} {outputs}'",
        help="a back end that fails on --inputs, or whose results differ from the reference's",
    )
    add_output(parser)
    data = parser.add_argument_group("to keep a fault in the numbers")
    data.add_argument(
        "--inputs",
        metavar="IN.npz",
        help="feed each candidate the real values of what was cut; they go to OUT's .inputs.npz",
    )
    data.add_argument("--function", metavar="NAME", help="the function to run (default: main)")
    add_tolerances(data)
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=60.0,
        metavar="SECONDS",
        help="the longest that one try may take (default: 60)",
    )
    parser.add_argument(
        "-j", "--jobs", type=positive_count, default=1, metavar="N", help="tries to run at once"
    )


def run(arguments: argparse.Namespace) -> int:
    _require_fitting_flags(arguments)
    if arguments.test is not None:
        interest = command_succeeds(arguments.test, arguments.inputs is not None)
    elif arguments.runner is not None:
        interest = back_end_is_wrong(arguments.runner, arguments.rtol, arguments.atol)
    else:
        interest = pipeline_fails(arguments.failing_pass, arguments.timeout)
    module = load_input(arguments.file)
    files.claim(arguments.output, _RESULT)
    subject = Subject(module) if arguments.inputs is None else _with_inputs(module, arguments)
    # Tests run in process groups of their own, so it falls to us to end them.
    for number in ending_signals():
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="skerry-", ignore_cleanup_errors=True) as folder:
        with progress("testing the input"):
            reducer = Reducer(subject, interest, folder, arguments.timeout, arguments.jobs)
        if arguments.test is None:
            print(f"reducing while {reducer.symptom}", file=sys.stderr)
        _reduce(reducer, arguments.output)
    return 0


def _require_fitting_flags(arguments: argparse.Namespace) -> None:
    needs = {"runner": "inputs", "function": "inputs", "rtol": "runner", "atol": "runner"}
    for flag, needed in needs.items():
        if getattr(arguments, flag) is not None and getattr(arguments, needed) is None:
            raise Error(f"--{flag} needs --{needed}")
    if arguments.inputs is not None and arguments.failing_pass is not None:
        raise Error("--inputs goes with --test or --runner: the checker chooses its own")
    if arguments.inputs is not None and not files.is_regular(arguments.output):
        raise Error("--inputs needs -o with a file, beside which the reduced inputs go")


def _with_inputs(module: Module, arguments: argparse.Namespace) -> Subject:
    from skerry.passes.weights.embed_weights import embed_weights
    from skerry.tools.entry_weights import takes_file
    from skerry.tools.reduce.real_values import FedModule

    files.note_input(arguments.inputs, "arrays")
    files.claim(inputs_beside(arguments.output), _INPUTS)
    if takes_file(module, arguments.function, arguments.inputs):
        embed_weights(module)
    with progress("recording each op's values"):
        return FedModule.of(module, arguments.inputs, arguments.function)


def _reduce(reducer: Reducer, output: str) -> None:
    """Run `reducer`. A regular file is kept up to date, and anything else is written at the end."""
    original, saved = reducer.best.op_count, None
    is_file = files.is_regular(output)

    def on_try(reduction: Reduction) -> None:
        nonlocal saved
        left = reducer.best.op_count
        description = f"{left:,} ops left after {reducer.tries:,} tries; reducing {reduction.name}"
        bar.update(completed=original - left, description=description)
        if is_file and saved is not reducer.best:
            saved = _save(reducer.best, output)

    try:
        with progress("reducing", total=original, at_once=True) as bar:
            reducer.run(on_try)
    finally:
        _save(reducer.best, output)
        summary = f"{original:,} ops to {reducer.best.op_count:,} in {reducer.tries:,} tries"
        print(f"reduced {summary}", file=sys.stderr)


def _save(candidate: Candidate, path: str) -> Candidate:
    with saving.opened_output(path, _RESULT, at_once=True) as file:
        if (format := saving.format_for(path)) == names.TEXT:
            file.writelines(candidate.chunks())
        else:
            saving.write_module(candidate.module, file, format, candidate.options)
    if candidate.inputs is not None:
        with files.writing(inputs_beside(path), _INPUTS, at_once=True) as file:
            file.write(candidate.inputs)
    return candidate
