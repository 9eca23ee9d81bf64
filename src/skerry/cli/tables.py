"""Tables on standard output."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from skerry.cli.terminal import uses_colour
from skerry.ir.diagnostics import clip
from skerry.tools.excerpts import printable


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], top: int | None) -> None:
    """Plain aligned columns: one row a line whatever the terminal's width, so that grep works."""
    if not rows:
        return
    table = [headings, *[[clip(printable(name), 100), *rest] for name, *rest in rows[:top]]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    heading, *lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]).rstrip()
        for name, *numbers in table
    ]
    if len(lines) < len(rows):
        lines.append(f"... and {len(rows) - len(lines):,} more")
    print("", f"\x1b[1m{heading}\x1b[0m" if uses_colour(sys.stdout) else heading, *lines, sep="\n")
