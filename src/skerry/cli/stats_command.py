"""Count a module's ops by dialect and name, its functions, and the bytes of its constants."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence

from skerry.cli.arguments import add_input, positive_count
from skerry.cli.terminal import load_input, uses_colour
from skerry.ir.diagnostics import clip
from skerry.tools.excerpts import counted, printable
from skerry.tools.stats import Stats, module_stats


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--json", action="store_true", help="print all counts as JSON")
    parser.add_argument(
        "--top", type=positive_count, metavar="N", help="show only N rows of each table"
    )


def run(arguments: argparse.Namespace) -> int:
    stats = module_stats(load_input(arguments.file))
    if arguments.json:
        print(json.dumps(stats, indent=2))
        return 0
    print(_summary(stats))
    for heading, counts in (("Dialect", stats["ops_by_dialect"]), ("Op", stats["ops_by_name"])):
        rows = [(name, f"{n:,}", f"{n / stats['ops']:.1%}") for name, n in counts.items()]
        _print_table((heading, "Count", "Share"), rows, arguments.top)
    functions = [
        (f"@{each['name']}", f"{each['ops']:,}", f"{each['arguments']:,}", f"{each['results']:,}")
        for each in stats["functions"]
    ]
    _print_table(("Function", "Ops", "Arguments", "Results"), functions, arguments.top)
    return 0


def _summary(stats: Stats) -> str:
    return (
        f"{counted(stats['ops'], 'op')}, {counted(len(stats['functions']), 'function')}, "
        f"{counted(stats['constants'], 'constant')} of {counted(stats['constant_bytes'], 'byte')} "
        f"({stats['stored_bytes']:,} stored)"
    )


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], top: int | None) -> None:
    """Plain aligned columns: one row a line whatever the terminal's width, so that grep works."""
    if not rows:
        return
    table = [headings, *[[clip(printable(name), 100), *rest] for name, *rest in rows[:top]]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    heading, *lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])
        for name, *numbers in table
    ]
    if len(lines) < len(rows):
        lines.append(f"... and {len(rows) - len(lines):,} more")
    print("", f"\x1b[1m{heading}\x1b[0m" if uses_colour(sys.stdout) else heading, *lines, sep="\n")
