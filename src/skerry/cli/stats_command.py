"""Count a module's ops by dialect and name, its constants' bytes, and its functions' costs.

With --json, the keys are:

  ops             all ops, including functions and terminators
  ops_by_dialect  the same by dialect, commonest first
  ops_by_name     the same by name
  functions       each function's name, arguments, results, ops, flops, bytes and peak_bytes,
                  and the number of uncounted_ops that those costs leave out
  constants       the number of constant tensors, in any attribute
  constant_bytes  their full size
  stored_bytes    the part that the file holds: one element of a splat, and none of an elided one
  transfers       the sends and receives between host and device

Each transfer in the text counts once, even in a loop, a branch or several replicas. A cluster's own
operands and results, infeeds and outfeeds do not count.
"""

from __future__ import annotations

import argparse
import json

from skerry.cli.arguments import add_input, positive_count
from skerry.cli.tables import print_table
from skerry.cli.terminal import load_input, progress
from skerry.ir.diagnostics import counted
from skerry.tools.stats import FunctionStats, Stats, module_stats
from skerry.tools.transfers import describe_transfers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--json", action="store_true", help="print all counts as JSON")
    parser.add_argument(
        "--top", type=positive_count, metavar="N", help="show only N rows of each table"
    )


def run(arguments: argparse.Namespace) -> int:
    module = load_input(arguments.file)
    with progress("counting"):
        stats = module_stats(module)
    if arguments.json:
        print(json.dumps(stats, indent=2))
        return 0
    print(_summary(stats))
    if transfers := describe_transfers(stats["transfers"]):
        print(transfers)
    for heading, counts in (("Dialect", stats["ops_by_dialect"]), ("Op", stats["ops_by_name"])):
        rows = [(name, f"{n:,}", f"{n / stats['ops']:.1%}") for name, n in counts.items()]
        print_table((heading, "Count", "Share"), rows, arguments.top)
    headings = ("Function", "Ops", "Arguments", "Results", "FLOPs", "Bytes", "Peak bytes")
    print_table(headings, [_row(function) for function in stats["functions"]], arguments.top)
    return 0


def _row(function: FunctionStats) -> list[str]:
    """A `+` marks costs that lack the share of some ops."""
    counts = (function["ops"], function["arguments"], function["results"])
    costs = (function["flops"], function["bytes"], function["peak_bytes"])
    mark = "+" if function["uncounted_ops"] else ""
    return [f"@{function['name']}", *[f"{n:,}" for n in counts], *[f"{n:,}{mark}" for n in costs]]


def _summary(stats: Stats) -> str:
    return (
        f"{counted(stats['ops'], 'op')}, {counted(len(stats['functions']), 'function')}, "
        f"{counted(stats['constants'], 'constant')} of {counted(stats['constant_bytes'], 'byte')} "
        f"({stats['stored_bytes']:,} stored)"
    )
