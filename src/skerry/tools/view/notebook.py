"""How a module shows in a notebook."""

from __future__ import annotations

from contextlib import suppress

from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, clip, counted
from skerry.ir.elements import MOST_LISTED_ELEMENTS
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text
from skerry.tools.excerpts import markup_text
from skerry.tools.view.graphviz import render
from skerry.tools.view.picture import Graph

_MOST_NODES = 200
_MOST_OPS = 1000
_TIMEOUT = 5.0
_MOST_LINES = 60
_LINE_WIDTH = 240


def notebook_html(op: Operation) -> str:
    """A picture of `op` if it is small and Graphviz is there, and else the start of its text."""
    if 0 < len(op.descendants()) <= _MOST_OPS:
        with suppress(Error, OSError):
            svg = render(Graph(op), "svg", _TIMEOUT, most_nodes=_MOST_NODES).decode()
            return f'<div style="max-height:48em;overflow:auto">{svg[svg.index("<svg") :]}</div>'
    lines = to_text(op, PrintOptions(elide_over=MOST_LISTED_ELEMENTS)).splitlines()
    shown = [clip(line, _LINE_WIDTH) for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"... and {counted(len(lines) - _MOST_LINES, 'more line')}")
    text = markup_text("\n".join(shown))
    return f"<pre>{text}</pre>"
