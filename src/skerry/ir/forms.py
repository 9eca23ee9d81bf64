"""Shared forms for the plain ops that passes make by the thousand, such as islands and returns."""

from __future__ import annotations

from typing import Final

from skerry.ir.core import Form, Operation

_MOST_TYPES: Final = 8
_MOST_FORMS: Final = 4_096

_forms: Final[dict[tuple[object, ...], Form]] = {}
"""By operand types, record and result types. It outlives modules, so it is emptied when full."""


def share_form(op: Operation) -> Operation:
    """Let a finished op without attributes be verified, analysed and printed with its like."""
    if op.operand_count + op.result_count > _MOST_TYPES or op.attrs.entries:
        return op
    parts: list[object] = [op.operand_at(index).type for index in range(op.operand_count)]
    parts.append(op.record)
    for index in range(op.result_count):
        parts.append(op.result_at(index).type)
    key = tuple(parts)
    form = _forms.get(key)
    if form is None:
        if len(_forms) >= _MOST_FORMS:
            _forms.clear()
        form = _forms[key] = Form()
    op.form = form
    return op
