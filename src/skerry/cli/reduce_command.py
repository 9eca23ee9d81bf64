"""Shrink a module for as long as it still shows a fault.

  skerry reduce big.mlir --test 'my-compiler {} 2>&1 | grep -q Segfault' -o small.mlir
  skerry reduce big.mlir --failing-pass tf-merge-control-flow -o small.mlir

Every candidate verifies. Ctrl-C stops early and keeps the best result so far.
"""

from __future__ import annotations

import argparse
import signal
import sys
import tempfile

from skerry import files
from skerry.cli.arguments import add_input, add_output, positive_count, seconds
from skerry.cli.terminal import ending_signals, load_input, progress
from skerry.formats import saving
from skerry.tools.reduce.interest import command_succeeds, pipeline_fails
from skerry.tools.reduce.reductions import Reduction
from skerry.tools.reduce.search import Candidate, Reducer

_RESULT = "reduced module"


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
    add_output(parser)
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
    if arguments.test is not None:
        interest = command_succeeds(arguments.test)
    else:
        interest = pipeline_fails(arguments.failing_pass)
    module = load_input(arguments.file)
    files.claim(arguments.output, _RESULT)
    # Tests run in process groups of their own, so it falls to us to end them.
    for number in ending_signals():
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="skerry-", ignore_cleanup_errors=True) as folder:
        reducer = Reducer(module, interest, folder, arguments.timeout, arguments.jobs)
        if arguments.test is None:
            print(f"reducing while {reducer.symptom}", file=sys.stderr)
        _reduce(reducer, arguments.output)
    return 0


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
        saving.write_module(candidate.module, file, saving.format_for(path), candidate.options)
    return candidate
