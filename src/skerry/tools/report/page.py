"""The report's page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from skerry.ir.diagnostics import clip, counted
from skerry.tools.excerpts import markup_text
from skerry.tools.report.frame import framed

_MOST_OPEN_CHARACTERS = 1_000_000
_MOST_OP_NAMES = 40
_LEGEND = (
    '<p class="legend"><span class="removed">removed</span> <span class="added">added</span> '
    '<span class="moved">moved</span> Values keep their names from pass to pass. '
    "Indentation is ignored, and large constants are left out.</p>"
)


class PassRecord(NamedTuple):
    """`seconds` is None if the pass raised, and `changed_lines` if its result cannot be printed.

    `verdict` is the checker's status and its explanation. `transfers` describes those between host
    and device, before and after.
    """

    name: str
    seconds: float | None
    counts_before: Counter[str]
    counts_after: Counter[str]
    changed_lines: int | None
    changed_constants: int
    diff_table: str
    verdict: tuple[str, str] | None
    error: str | None
    layers: Sequence[str] = ()
    transfers: tuple[str, str] = ("", "")


def page(input_name: str, records: Sequence[PassRecord]) -> str:
    sections, size = [], 0
    for number, record in enumerate(records, 1):
        # A browser lays out only the open sections, which keeps a long report quick.
        size += len(record.diff_table)
        sections.append(_section(number, record, size <= _MOST_OPEN_CHARACTERS))
    overview = [_overview(records), _LEGEND] if records else []
    return framed(input_name, _headline(records), overview + sections)


def _headline(records: Sequence[PassRecord]) -> str:
    if not records:
        return "No pass ran."
    total = sum(record.seconds or 0 for record in records)
    failures = [
        f' <a class="badge failed" href="#pass-{number}">{markup_text(record.name)} failed</a>'
        for number, record in enumerate(records, 1)
        if record.error is not None
    ]
    transfers = f" The result has {records[-1].transfers[1]}." if records[-1].transfers[1] else ""
    return f"{counted(len(records), 'pass')} in {_time(total)}.{transfers}{''.join(failures)}"


def _overview(records: Sequence[PassRecord]) -> str:
    longest = max(record.seconds or 0 for record in records) or 1
    headings = ("", "Pass", "Time", "", "Ops before", "Ops after", "Lines changed", "Check")
    rows = ["<tr>" + "".join([f"<th>{heading}</th>" for heading in headings]) + "</tr>"]
    for number, record in enumerate(records, 1):
        cells = (
            str(number),
            f'<a href="#pass-{number}">{markup_text(record.name)}</a>',
            _time(record.seconds),
            f'<div class="bar" style="width:{(record.seconds or 0) / longest:.0%}"></div>',
            f"{record.counts_before.total():,}",
            f"{record.counts_after.total():,}",
            "" if record.changed_lines is None else f"{record.changed_lines:,}",
            _badge(record),
        )
        rows.append("<tr>" + "".join([f"<td>{cell}</td>" for cell in cells]) + "</tr>")
    return '<table class="overview">\n' + "\n".join(rows) + "\n</table>"


def _section(number: int, record: PassRecord, has_room: bool) -> str:
    is_open = record.error is not None or (has_room and bool(record.diff_table))
    parts = [
        f'<details id="pass-{number}"{" open" if is_open else ""}>',
        f"<summary><b>{number}. {markup_text(record.name)}</b> {_badge(record)} "
        f"<small>{_changes(record)}</small></summary>",
    ]
    if record.error is not None:
        parts.append(f'<pre class="error">{markup_text(record.error)}</pre>')
    elif record.verdict is not None:
        parts.append(f"<pre>{markup_text(record.verdict[1])}</pre>")
    if record.transfers[0] != record.transfers[1]:
        before, after = (text or "no transfers" for text in record.transfers)
        parts.append(f"<p>{before} → {after}</p>")
    return "\n".join(
        [*parts, _count_changes(record), _layers(record), record.diff_table, "</details>"]
    )


def _changes(record: PassRecord) -> str:
    if record.changed_lines is None:
        return "the module cannot be printed"
    counts = ((record.changed_lines, "line"), (record.changed_constants, "large constant"))
    changes = [counted(count, noun) for count, noun in counts if count]
    return f"{' and '.join(changes)} changed" if changes else "no change"


def _count_changes(record: PassRecord) -> str:
    before, after = record.counts_before, record.counts_after
    names = [name for name in before | after if before[name] != after[name]]
    names.sort(key=lambda name: (-abs(after[name] - before[name]), name))
    items = [
        f'<li class="{"added" if after[name] > before[name] else "removed"}">'
        f"{markup_text(clip(name))} {before[name]:,} → {after[name]:,}</li>"
        for name in names[:_MOST_OP_NAMES]
    ]
    if len(names) > len(items):
        items.append(f"<li>and {len(names) - len(items):,} more</li>")
    return f'<ul class="counts">{"".join(items)}</ul>' if items else ""


def _layers(record: PassRecord) -> str:
    names = [markup_text(clip(name, 120)) for name in record.layers[:_MOST_OP_NAMES]]
    if len(record.layers) > len(names):
        names.append(f"and {len(record.layers) - len(names):,} more")
    return f"<p><small>In the layers {', '.join(names)}</small></p>" if names else ""


def _badge(record: PassRecord) -> str:
    status = "failed" if record.error is not None else ""
    if record.verdict is not None:
        status = record.verdict[0]
    return f'<span class="badge {status}">{status or "not checked"}</span>'


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
