"""A side-by-side diff as an HTML table of bounded size."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from skerry.ir.diagnostics import clip, counted
from skerry.tools.excerpts import markup_text
from skerry.tools.report.diff import Line, Row, op_name

_CONTEXT = 2
_CONTEXT_WIDTH = 200
_LINE_WIDTH = 600
_KEPT_OF_LONG_RUN = 80
_MOST_WORDS_COMPARED = 300
_WORD = re.compile(r"[%@]?[\w.#$]+|\s+|.")

_Piece = tuple[str, bool]
"""Some text of a line, and whether the other side lacks it."""


def is_change(row: Row) -> bool:
    return row[0] is None or row[0].change != "same"


def diff_table(rows: Sequence[Row], most_characters: int) -> str:
    """The changes in `rows` with some context, for as long as there is room."""
    changes = [index for index, row in enumerate(rows) if is_change(row)]
    near = {index + step for index in changes for step in range(-_CONTEXT, _CONTEXT + 1)}
    parts, size, following = [], 0, 0
    for index in sorted(near.intersection(range(len(rows)))):
        if size > most_characters:
            break
        if index > following:
            parts.append(_note(counted(index - following, "unchanged line")))
        parts.append(_row(rows[index]))
        size += len(parts[-1])
        following = index + 1
    left_out = sum(index >= following for index in changes)
    if left_out:
        advice = "--mlir-print-ir-after-change prints all"
        parts.append(_note(f"{counted(left_out, 'more changed line')} left out; {advice}"))
    elif following < len(rows):
        parts.append(_note(counted(len(rows) - following, "unchanged line")))
    columns = '<col class="number"><col>' * 2
    return f'<table class="diff"><colgroup>{columns}</colgroup>\n{"".join(parts)}</table>'


def _note(text: str) -> str:
    return f'<tr><td class="gap" colspan="4">{text}</td></tr>\n'


def _row(row: Row) -> str:
    left, right = row
    texts = [line.text.strip() if line else "" for line in row]
    old, new = [[(text if is_change(row) else clip(text, _CONTEXT_WIDTH), False)] for text in texts]
    is_edit = left and right and left.change == right.change == "changed"
    if is_edit and op_name(texts[0]) == op_name(texts[1]):
        old, new = _word_diff(*texts)
    return f"<tr>{_cells(left, old, 'removed')}{_cells(right, new, 'added')}</tr>\n"


def _cells(line: Line | None, pieces: list[_Piece], changed: str) -> str:
    if line is None:
        return '<th></th><td class="absent"></td>'
    indent = min(len(line.text) - len(line.text.lstrip()), 24)
    kind = changed if line.change == "changed" else line.change
    return f'<th>{line.number}</th><td class="{kind}" style="--in:{indent}">{_marked(pieces)}</td>'


def _marked(pieces: list[_Piece]) -> str:
    """A long line loses the middles of its long runs first, so that what differs stays in view."""
    is_long = sum(len(text) for text, _ in pieces) > _LINE_WIDTH
    kept = _KEPT_OF_LONG_RUN if len(pieces) > 1 else _LINE_WIDTH // 2
    parts, size = [], 0
    for text, differs in pieces:
        if size > _LINE_WIDTH:
            parts.append(" …")
            break
        shown = f"{text[:kept]} … {text[-kept:]}" if is_long and len(text) > 2 * kept else text
        parts.append(f"<mark>{markup_text(shown)}</mark>" if differs else markup_text(shown))
        size += len(shown)
    return "".join(parts)


def _word_diff(old_text: str, new_text: str) -> tuple[list[_Piece], list[_Piece]]:
    old, new = _WORD.findall(old_text), _WORD.findall(new_text)
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    blocks = [(0, 0, head)]
    if max(len(old_middle), len(new_middle)) <= _MOST_WORDS_COMPARED:
        found = SequenceMatcher(None, old_middle, new_middle, False).get_matching_blocks()
        blocks += [(head + i, head + j, size) for i, j, size in found if size > 1]
    blocks.append((len(old) - tail, len(new) - tail, tail))
    return (
        _pieces(old, [(i, size) for i, _, size in blocks]),
        _pieces(new, [(j, size) for _, j, size in blocks]),
    )


def _common_start(first: list[str], second: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _pieces(words: list[str], shared: list[tuple[int, int]]) -> list[_Piece]:
    pieces, end = [], 0
    for start, size in shared:
        pieces += [("".join(words[end:start]), True), ("".join(words[start : start + size]), False)]
        end = start + size
    return [piece for piece in pieces if piece[0]]
