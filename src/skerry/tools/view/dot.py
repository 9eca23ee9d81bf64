"""A graph in Graphviz's DOT language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from skerry.ir.attributes import StringAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.functions import is_function
from skerry.ir.gc_pause import GcPause
from skerry.ir.layer_names import layer_name, source_line
from skerry.ir.records import ISOLATED
from skerry.ir.strings import bare_or_quoted
from skerry.ir.symbols import SymbolTables
from skerry.passes.partition.targets import TARGET
from skerry.tools.excerpts import brief, markup_text, printable
from skerry.tools.view import labels
from skerry.tools.view.picture import Box, Edge, Graph, Node

_PALETTE = (
    ("#dbeafe", "#3b6fb6"),
    ("#ffe8cc", "#c2701d"),
    ("#dcf5e0", "#3a8f4d"),
    ("#f1e0fb", "#8a4fb0"),
    ("#fde0e3", "#c0475a"),
    ("#d5f3f3", "#2a8a8a"),
    ("#fbf3c4", "#9a8512"),
    ("#e8ddd3", "#85644a"),
)
_NEUTRAL = ("#f3f4f6", "#8b929c")
_EDGE_STYLES = {
    "data": 'color="#59616c"',
    "yield": 'color="#b4bcc8"',
    "control": 'style=dashed, color="#c0475a"',
    "branch": 'style=bold, color="#8a4fb0", arrowhead=empty',
}
_HEADER = """digraph skerry {
graph [fontname=Helvetica, fontsize=12, labeljust=l, newrank=true, compound=true, nodesep=0.2, \
ranksep=0.3];
node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", margin="0.1,0.04", \
width=0, height=0];
edge [arrowsize=0.6];"""
_HURRIED = "graph [nslimit=1, mclimit=0.2, splines=line];"
_MOST_UNHURRIED_NODES = 400
_MOST_IN_LEGEND = 16


def to_dot(op: Operation) -> str:
    """The picture of `op`, coloured by partition if it has any, and else by dialect."""
    return graph_to_dot(Graph(op))


def graph_to_dot(graph: Graph, colour_by: str | None = None) -> str:
    with GcPause():
        return _Writer(graph, colour_by).text()


class _Writer:
    def __init__(self, graph: Graph, colour_by: str | None) -> None:
        self._graph = graph
        ops = [node.op for node in graph.nodes if node.op and not node.op.is_terminator]
        self._colouring = Colouring(ops, colour_by)
        self._lines = (
            [_HEADER] if len(graph.nodes) <= _MOST_UNHURRIED_NODES else [_HEADER, _HURRIED]
        )
        self._ids: dict[Box | Node, str] = {
            node: f"n{number}" for number, node in enumerate(graph.nodes)
        }
        self._colours: dict[str, tuple[str, str]] = {}
        self._contents: dict[Box | None, list[Box | Node]] = {None: []}
        for node in graph.nodes:
            self._place(node, node.box)
        for category, _ in Counter(map(self._colouring.category, ops)).most_common():
            self._colour(category)

    def text(self) -> str:
        self._write_contents(None)
        self._lines += dict.fromkeys([self._edge(edge) for edge in self._graph.edges])
        for upper, lower in orderings(self._graph):
            self._lines.append(f"{self._ids[upper]} -> {self._ids[lower]} [style=invis, weight=0];")
        self._write_legend()
        return "\n".join(self._lines) + "\n}\n"

    def _edge(self, edge: Edge) -> str:
        source, style = self._ids[edge.source], _EDGE_STYLES[edge.kind]
        entered = entered_boxes(edge)
        # The operands of an op with regions stop at its box, as its node stands for its results.
        if entered and entered[0].op is edge.target.op:
            top = self._ids[entered[0]]
            return f"{source} -> {top} [lhead=cluster_{top}, {style}];"
        return f"{source} -> {self._ids[edge.target]} [{style}];"

    def _place(self, item: Box | Node, box: Box | None) -> None:
        if box is not None and box not in self._contents:
            self._contents[box] = []
            self._ids[box] = f"b{len(self._contents)}"
            self._place(box, box.parent)
        self._contents[box].append(item)

    def _write_contents(self, box: Box | None) -> None:
        for item in self._contents[box]:
            if isinstance(item, Box):
                self._write_box(item)
            else:
                self._write_node(item)

    def _write_box(self, box: Box) -> None:
        """The box of an op starts with an unseen point, at which edges to the box end."""
        title = _text(clip(box.title))
        if box.op is None:
            style = 'style="rounded,filled"; fillcolor=white; color="#c9ced6"; fontcolor="#59616c"'
        elif is_function(box.op):
            style = 'style=filled; fillcolor=white; color="#59616c"; fontcolor=black'
        else:
            fill, line = self._colour_of(box.op)
            style = f'style="rounded,filled"; fillcolor="{fill}50"; color="{line}"'
            style += f'; fontcolor="{line}"'
        label = f"<b>{title}</b>" if box.op is not None else title
        self._lines.append(f"subgraph cluster_{self._ids[box]} {{")
        self._lines.append(f'label=<{label}>; tooltip=" "; {style};')
        if box.op is not None:
            self._lines.append(f"{self._ids[box]} [shape=point, style=invis];")
        self._write_contents(box)
        self._lines.append("}")

    def _write_node(self, node: Node) -> None:
        op = node.op
        fill, line = _NEUTRAL if op is None or op.is_terminator else self._colour_of(op)
        label = _text(labels.title(node)) + "".join(
            f'<br/><font point-size="9" color="#4b5563">{_text(detail)}</font>'
            for detail in labels.details(node)
        )
        emphasis = ", penwidth=3" if node in self._graph.focus else ""
        if op is not None and any(effect.action == "write" for effect in op.record.effects or ()):
            emphasis += ", peripheries=2"
        self._lines.append(
            f'{self._ids[node]} [label=<{label}>, fillcolor="{fill}", color="{line}"{emphasis}, '
            f'tooltip="{_tooltip(node)}"];'
        )

    def _colour_of(self, op: Operation) -> tuple[str, str]:
        return self._colour(self._colouring.category(op))

    def _colour(self, category: str | None) -> tuple[str, str]:
        """The fill and the outline. The commonest category asks first, and gets the first."""
        if category is None:
            return _NEUTRAL
        return self._colours.setdefault(category, _PALETTE[len(self._colours) % len(_PALETTE)])

    def _write_legend(self) -> None:
        """Dialects need none, because each op's name shows its own."""
        if self._colouring.name != DIALECT and self._colours:
            cells = "".join(
                f'<tr><td bgcolor="{fill}">{_text(clip(name))}</td></tr>'
                for name, (fill, _) in list(self._colours.items())[:_MOST_IN_LEGEND]
            )
            heading = f"<tr><td>{_text(self._colouring.name)}</td></tr>"
            self._lines.append(f'label=<<table border="0">{heading}{cells}</table>>;')


def _text(text: str) -> str:
    """Graphviz expands `\\N` and the like even in HTML labels, and refuses empty elements."""
    return markup_text(printable(text)).replace("\\", "\\\\") or " "


def _tooltip(node: Node) -> str:
    op = node.op
    if op is None:
        lines = [clip(node.values[0].type.text)]
    else:
        lines = [clip(op.name) + (f", line {op.line}" if op.source else "")]
        lines += [clip(name, 200) for name in (layer_name(op), source_line(op)) if name]
        for name, value in list(op.attrs.entries.items())[:20]:
            lines.append(f"{clip(bare_or_quoted(name))} = {brief(value, 80)}")
    # Graphviz expands the backslashes of a tooltip twice.
    return "&#10;".join([_text(line).replace("\\", "\\\\") for line in lines])


# What the colour of an op stands for.


DIALECT, PARTITION = "dialect", "partition"
_WIDTH = 72


class Colouring:
    """Sorts ops by `name`: dialect, partition or an attribute. The default suits `ops`."""

    def __init__(self, ops: Sequence[Operation], name: str | None) -> None:
        self._tables = SymbolTables()
        self.name = name or (PARTITION if any(map(self._target, ops)) else DIALECT)

    def category(self, op: Operation) -> str | None:
        if self.name == DIALECT:
            return op.dialect
        return self._target(op) if self.name == PARTITION else _inherited(op, self.name)

    def _target(self, op: Operation) -> str | None:
        """The target of the partition that `op` calls or lies in."""
        for reference in op.record.call.references(op) if op.record.call else ():
            callee = self._tables.resolve(op, reference)
            if callee is not None and TARGET in callee.attrs:
                return _inherited(callee, TARGET)
        return _inherited(op, TARGET)


def _inherited(op: Operation, attribute: str) -> str | None:
    """The `attribute` of `op`, or of the nearest op around it that has one."""
    outer: Operation | None = op
    while outer is not None:
        value = outer.attrs.get(attribute)
        if value is not None and value != StringAttr(""):
            return value.value if isinstance(value, StringAttr) else brief(value, _WIDTH)
        outer = outer.parent
    return None


# Hints without which Graphviz sets boxes beside their inputs, and all functions in one row.


_ROW_WIDTH = 0.6
"""As a share of the side of a square that holds all nodes."""

_Ordering = tuple[Box | Node, Box | Node]


def orderings(graph: Graph) -> list[_Ordering]:
    """Pairs of which the first belongs above the second. A box stands for its top."""
    inputs = [(edge.source, box) for edge in graph.edges for box in entered_boxes(edge)]
    tops = [*inputs, *_rows(graph)]
    # Long hints are costly, so a box with nothing above it gets none.
    lowered = {box for _, box in tops}
    contents = [pair for pair in _contents_below_tops(graph) if pair[0] in lowered]
    return list(dict.fromkeys([*tops, *contents]))


def entered_boxes(edge: Edge) -> list[Box]:
    """The boxes of ops that `edge` enters, innermost first."""
    left = set(_op_boxes(edge.source.box))
    return [box for box in _op_boxes(edge.target.box) if box not in left]


def _contents_below_tops(graph: Graph) -> list[_Ordering]:
    fed = {edge.target for edge in graph.edges if not entered_boxes(edge)}
    pairs: list[_Ordering] = []
    for node in graph.nodes:
        if node not in fed:
            nest: list[Box | Node] = [node, *_op_boxes(node.box)]
            pairs += pairwise(reversed(nest))
    return pairs


def _rows(graph: Graph) -> list[_Ordering]:
    members: dict[Box, list[Node]] = {}
    for node in graph.nodes:
        for box in _op_boxes(node.box)[-1:]:
            if box.op is not None and box.op.record.has(ISOLATED):
                members.setdefault(box, []).append(node)
    rows: list[list[Box]] = []
    room = 0.0
    for box, nodes in members.items():
        if room <= 0:
            rows.append([])
            room = _ROW_WIDTH * len(graph.nodes) ** 0.5
        rows[-1].append(box)
        room -= len(nodes) ** 0.5
    sources = {edge.source for edge in graph.edges}
    pairs: list[_Ordering] = []
    for upper, (first, *others) in pairwise(rows):
        ends = [node for box in upper for node in members[box] if node not in sources]
        pairs += [(end, first) for end in ends] + [(first, box) for box in others]
    return pairs


def _op_boxes(box: Box | None) -> list[Box]:
    boxes = []
    while box is not None:
        if box.op is not None:
            boxes.append(box)
        box = box.parent
    return boxes
