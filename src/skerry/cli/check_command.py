"""Tell whether two modules do the same.

Exits with 0 if they are equivalent, 1 if they differ, 2 for bad input and 3 if undecided.
"""

from __future__ import annotations

import argparse
import json

from skerry.checker.equivalence import check
from skerry.checker.semantics.context import TIME_LIMIT
from skerry.checker.verdict import DIFFERENT, EQUIVALENT, UNDECIDED, Verdict
from skerry.cli.arguments import count
from skerry.cli.terminal import is_long, load_input, progress
from skerry.ir.diagnostics import Error

_EXIT_STATUSES = {EQUIVALENT: 0, DIFFERENT: 1, UNDECIDED: 3}
FAILURE = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the original module")
    parser.add_argument("after", metavar="AFTER", help="the rewritten module")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    parser.add_argument("--seed", type=count, default=0, help="chooses the inputs of tests")
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"past this, the verdict is undecided (default: {TIME_LIMIT:g})",
    )
    numbers = parser.add_argument_group("comparing numbers")
    numbers.add_argument("--execute", action="store_true", help="run both, and compare the results")
    numbers.add_argument("--inputs", metavar="IN.npz", help="the arguments (default: seeded)")
    numbers.add_argument("--function", metavar="NAME", help="the function to run (default: main)")
    numbers.add_argument(
        "--seed-weights",
        action="store_true",
        default=None,
        help="make up the weights that --externalize-weights took out (default: read their file)",
    )
    numbers.add_argument("--rtol", type=float, help="relative tolerance (default: rounding error)")
    numbers.add_argument("--atol", type=float, help="absolute tolerance (default: rounding error)")


def run(arguments: argparse.Namespace) -> int:
    verdict = _verdict(arguments)
    print(json.dumps(verdict.to_json(), indent=2) if arguments.json else verdict)
    return _EXIT_STATUSES[verdict.status]


def _verdict(arguments: argparse.Namespace) -> Verdict:
    names = ("function", "inputs", "seed_weights", "rtol", "atol")
    options = {name: getattr(arguments, name) for name in names}
    for name, value in options.items():
        if value is not None and not arguments.execute:
            raise Error(f"--{name.replace('_', '-')} needs --execute")
    if arguments.before == arguments.after == "-":
        raise Error("only one of the two modules can come from standard input")
    before, after = load_input(arguments.before), load_input(arguments.after)
    is_large = before.source is not None and is_long(before.source)
    with progress("checking", at_once=is_large) as bar:
        seed, limit = arguments.seed, arguments.time_limit
        if not arguments.execute:
            return check(before, after, seed=seed, time_limit=limit, progress=bar.update)
        from skerry.tools.number_check import check_numbers

        return check_numbers(
            before, after, time_limit=limit, progress=bar.update, seed=seed, **options
        )
