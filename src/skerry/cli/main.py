"""`skerry`. Each subcommand is the module `NAME_command` of this package, imported when chosen.

Such a module has `add_arguments(parser)` and `run(arguments)`, and its docstring is its help. It
may set `FAILURE`, the exit status for bad input.
"""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence

from skerry import files
from skerry.cli.terminal import guarded
from skerry.cli.version import version_text
from skerry.pipeline.plugins import load_file

_COMMANDS = {
    "opt": "run passes on a module; the same as skerry-opt",
    "verify": "check a module's structure and types",
    "check": "tell whether two modules do the same",
    "run": "run a module on arrays, or find the op that makes a NaN",
    "precision": "rank layers by their error in 16 bits, and find those to keep in f32",
    "diff": "list the subgraphs that differ between two modules",
    "reduce": "shrink a module while it still shows a fault",
    "split": "write a module's partitions as files that a back end can compile",
    "extract": "cut a function or a part of one out of a module",
    "view": "draw a module as a graph",
    "stats": "count a module's ops, functions and constant bytes",
}


def main(arguments: Sequence[str] | None = None) -> int:
    return guarded(lambda: _dispatch(list(sys.argv[1:] if arguments is None else arguments)))


def _dispatch(given: list[str]) -> int:
    name, rest = _main_parser().parse_args(given[:1]).command, given[1:]
    command = importlib.import_module(
        "skerry.cli.opt" if name == "opt" else f"skerry.cli.{name}_command"
    )
    if name == "opt":
        return int(command.main(rest))
    parser = argparse.ArgumentParser(
        prog=f"skerry {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    parser.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="FILE.py",
        help="a Python file that registers passes or ops",
    )
    parsed = parser.parse_args(rest)
    return guarded(lambda: _run(command.run, parsed), getattr(command, "FAILURE", 1))


def _run(run: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    with files.transaction():
        for path in arguments.load:
            load_file(path)
        return run(arguments)


def _main_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skerry",
        description="Restructure, check, reduce and draw TensorFlow and HLO programs in MLIR.",
        epilog="`skerry COMMAND --help` describes one command.",
    )
    parser.add_argument("--version", action="version", version=version_text())
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
