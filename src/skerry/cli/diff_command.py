"""List the subgraphs that differ between two modules, ignoring value names, order and inlining.

Exits with 0 if nothing changed, 1 if something did, 2 for bad input and 3 if a function could not
be compared.
"""

from __future__ import annotations

import argparse
import json
import sys

from skerry.cli.terminal import load_input, progress, uses_colour
from skerry.formats.saving import opened_output
from skerry.ir.diagnostics import Error
from skerry.tools.module_diff import diff_lines, diff_modules, diff_page

FAILURE = 2

_STYLES = {"heading": "bold", "removed": "red", "added": "green", "": ""}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="A", help="the first module")
    parser.add_argument("after", metavar="B", help="the second module")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print every change as JSON")
    formats.add_argument(
        "-o",
        "--output",
        "--html",
        metavar="FILE.html",
        help="write a page, or - for standard output",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.before == arguments.after == "-":
        raise Error("only one of the two modules can come from standard input")
    before, after = load_input(arguments.before), load_input(arguments.after)
    with progress("comparing"):
        diff = diff_modules(before, after)
    if arguments.json:
        print(json.dumps(diff, indent=2))
    elif arguments.output:
        with progress("drawing"):
            page = diff_page(diff, arguments.before, arguments.after)
        with opened_output(arguments.output, "page") as file:
            file.write(page.encode())
    elif uses_colour(sys.stdout):
        from rich.console import Console

        console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        for role, text in diff_lines(diff):
            console.print(text, style=_STYLES[role])
    else:
        print("\n".join([text for _, text in diff_lines(diff)]))
    return 1 if diff["changes"] else 3 if diff["notes"] else 0
