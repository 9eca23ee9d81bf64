"""Files that hold several modules: tests cut by `// -----`, and logs of `IR Dump`s."""

from __future__ import annotations

import re

from skerry.formats.names import note_loss
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.locations import Source

SEPARATOR = "// -----"
_DUMP_HEADER = r"^[ \t]*(?://[ /*-]*|\*\*\* )IR Dump .*$"
_SEPARATOR_LINE = r"^[ \t]*// -----+[ \t\r]*$"
_LOG_LINE = r"(?m)^(?:\d{4}-\d\d-\d\d [\d:.]+: [IWE] |[IWE]\d{4} [\d:.]+ |WARNING:|INFO:).*$"
_HEAD = 1 << 16


def split(source: Source, marker: str | None = None) -> list[Source]:
    """Each part of `source`. Blank parts around the dumps of a log are left out.

    With a `marker`, only that parts them.
    """
    if source.complete is not None:
        return [source]
    is_log = not marker and _is_log(source.text)
    if is_log:
        note_loss(source, "the log's headers and messages")
    boundary = re.escape(marker) if marker else f"(?m){_DUMP_HEADER}|{_SEPARATOR_LINE}"
    text = re.sub(_LOG_LINE, "", source.text) if is_log else source.text
    parts = []
    line = source.first_line
    for part in re.split(boundary, text):
        if not is_log or re.search(r"(?m)^\s*[^\s/]", part):
            parts.append(_part_of(source, part, line))
        line += part.count("\n")
    return parts or [_part_of(source, "", 1)]


def only_dump(source: Source) -> Source:
    """`source` without its `IR Dump` header, if it has one. It may not have several."""
    if not _is_log(source.text[:_HEAD]):
        return source
    headers = list(re.finditer(_DUMP_HEADER, source.text, re.MULTILINE))
    if len(headers) > 1:
        message = f"this is a log of {len(headers)} dumps: read it with --split-input-file"
        raise Error(Diagnostic(message, source, headers[1].start()))
    text = re.sub(f"{_LOG_LINE}|{_DUMP_HEADER}", "", source.text)
    return _part_of(source, text, source.first_line)


def _part_of(source: Source, text: str, line: int) -> Source:
    part = Source(source.name, text, line)
    part.format, part.folder, part.whole = source.format, source.folder, source
    return part


def _is_log(text: str) -> bool:
    return "IR Dump " in text and re.search(_DUMP_HEADER, text, re.MULTILINE) is not None
