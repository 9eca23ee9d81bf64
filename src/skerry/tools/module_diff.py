"""The changed subgraphs of two modules, with repeats grouped: as data, as text and as a page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from skerry.checker.diff import ChangedSubgraph, changed_subgraphs
from skerry.checker.verdict import Site
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import clip, counted
from skerry.ir.layer_names import layer_name
from skerry.ir.records import CONSTANT
from skerry.tools.excerpts import brief, markup_text, printable
from skerry.tools.report.frame import framed

FORMAT_VERSION = 1

_MOST_OPS = 8
_MOST_PLACES = 4

Data = dict[str, Any]


def diff_modules(before: Module, after: Module) -> Data:
    """Plain data, for `json.dumps`. The changes are in the order in which they first occur."""
    subgraphs, doubts = changed_subgraphs(before, after)
    groups: dict[object, list[ChangedSubgraph]] = {}
    for subgraph in subgraphs:
        groups.setdefault(_kind(subgraph), []).append(subgraph)
    changes = [
        {
            "summary": _summary(group[0]),
            "count": len(group),
            "removed": [_line(op) for op in group[0].removed],
            "added": [_line(op) for op in group[0].added],
            "places": [_place(subgraph) for subgraph in group],
        }
        for group in groups.values()
    ]
    return {"version": FORMAT_VERSION, "changes": changes, "notes": doubts}


def diff_lines(diff: Data) -> list[tuple[str, str]]:
    """Each line for a terminal, with its role: "heading", "removed", "added" or ""."""
    lines = [("", _headline(diff))]
    for number, change in enumerate(diff["changes"], 1):
        lines += [("", ""), ("heading", f"{number}. {change['summary']}")]
        for role, sign in (("removed", "-"), ("added", "+")):
            ops = _at_most(change[role], _MOST_OPS)
            lines += [(role, f"   {sign} {op}") for op in ops]
        if change["count"] > 1:
            lines.append(("", f"   {_repeats(change)}"))
        places = list(dict.fromkeys(filter(None, map(_place_text, change["places"]))))
        lines += [("", f"   {place}") for place in _at_most(places, _MOST_PLACES)]
    lines += [("", f"note: {note}") for note in diff["notes"]]
    return [(role, printable(text)) for role, text in lines]


def diff_page(diff: Data, before_name: str, after_name: str) -> str:
    notes = [f"<pre>{markup_text(note)}</pre>" for note in diff["notes"]]
    sections = [_section(number, change) for number, change in enumerate(diff["changes"], 1)]
    return framed(f"{before_name} → {after_name}", _headline(diff), notes + sections)


def _section(number: int, change: Data) -> str:
    cells = [
        f'<td class="{role if change[role] else "absent"}">'
        + "".join([f"<div>{markup_text(op)}</div>" for op in change[role]])
        + "</td>"
        for role in ("removed", "added")
    ]
    has_ops = change["removed"] or change["added"]
    places = "\n".join(map(_place_text, change["places"]))
    return (
        f'<details open id="change-{number}"><summary><b>{number}. {markup_text(change["summary"])}'
        f"</b> <small>{_repeats(change) if change['count'] > 1 else ''}</small></summary>\n"
        + (f'<table class="diff"><tr>{"".join(cells)}</tr></table>\n' if has_ops else "")
        + f"<pre>{markup_text(places)}</pre></details>"
    )


def _headline(diff: Data) -> str:
    changes = diff["changes"]
    if not changes:
        return "no change was found" if diff["notes"] else "no change"
    total = sum(change["count"] for change in changes)
    return counted(len(changes), "change") + (f", in {total:,} places" * (total > len(changes)))


def _repeats(change: Data) -> str:
    layers = {place["layer"] for place in change["places"]}
    is_one_each = None not in layers and len(layers) == change["count"]
    return f"the same change in {counted(change['count'], 'layer' if is_one_each else 'place')}"


def _at_most(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"and {len(items) - most:,} more"]


def _kind(subgraph: ChangedSubgraph) -> object:
    """Equal for repeats of one change, whatever their shapes and positions."""
    how = _summary(subgraph) if subgraph.is_rewiring else ""
    how = re.sub(r"tensor<[0-9x?]*|\b(?:argument|result) \d+", "", how)
    return how, _contents(subgraph.removed), _contents(subgraph.added)


def _contents(ops: Iterable[Operation]) -> object:
    return tuple(sorted([op.name + _constant(op).partition(" : ")[0] for op in ops]))


def _constant(op: Operation) -> str:
    value = op.attrs.get("value") if op.record.has(CONSTANT) else None
    return "" if value is None else " " + brief(value, 60)


def _summary(subgraph: ChangedSubgraph) -> str:
    if subgraph.is_rewiring:
        return subgraph.difference.message.split(" differs: ", 1)[-1]
    removed, added = _names(subgraph.removed), _names(subgraph.added)
    if removed and added:
        return f"{removed} → {added}"
    return f"{removed} removed" if removed else f"{added} added"


def _names(ops: Sequence[Operation]) -> str:
    counts = Counter(op.name.partition(".")[2] for op in ops)
    return clip(", ".join([f"{n} {name}" if n > 1 else name for name, n in counts.items()]), 70)


def _line(op: Operation) -> str:
    if _constant(op):
        return op.name + _constant(op)
    attributes = ", ".join([f"{name} = {brief(one, 40)}" for name, one in op.attrs.entries.items()])
    types = ", ".join([type.text for type in op.result_types])
    return (
        op.name
        + (f" {{{clip(attributes)}}}" if attributes else "")
        + (f" : {clip(types)}" if types else "")
    )


def _place(subgraph: ChangedSubgraph) -> Data:
    # A constant is shared, so the op that takes it tells the layer better.
    own = [op for op in subgraph.removed[::-1] + subgraph.added[::-1] if not _constant(op)]
    names = map(layer_name, own + subgraph.users)
    difference = subgraph.difference
    sites: list[Site | None] = [difference.before, difference.after]
    return {
        "function": difference.function or None,
        "layer": next(filter(None, names), None),
        "before": sites[0] and sites[0].to_json(),
        "after": sites[1] and sites[1].to_json(),
    }


def _place_text(place: Data) -> str:
    sites = [site for site in (place["before"], place["after"]) if site and site["line"]]
    lines = " → ".join([f"{site['file']}:{site['line']}" for site in sites])
    name = place["layer"] or place["function"]
    return f"in {name} ({lines})" if name and lines else f"in {name}" if name else lines
