"""Arguments, and kinds of value, that several subcommands take."""

from __future__ import annotations

import argparse

_LONGEST_WAIT = 1e6


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the module, or - for standard input")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        dest="output",
        metavar="OUT",
        default="-",
        help="the result (default: standard output)",
    )


def add_tolerances(group: argparse._ArgumentGroup) -> None:
    for flag, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        meaning = f"the runner's {kind} tolerance (default: the measured rounding error)"
        group.add_argument(flag, type=float, metavar="X", help=meaning)


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not '{text}'")
    return int(text)


def positive_count(text: str) -> int:
    if count(text) == 0:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"expected a time above 0, not '{text}'")
    return min(float(text), _LONGEST_WAIT)
