"""Shared forms for the plain ops that passes make by the thousand, such as islands and returns."""

from __future__ import annotations

from typing import Final, final

from skerry.ir.core import Form, Operation

_MOST_TYPES: Final = 8


@final
class _Trie:
    """The path to a form is the op's operand types, its record, and its result types."""

    def __init__(self) -> None:
        self.form = Form()
        self._children: dict[object, _Trie] = {}

    def child(self, key: object) -> _Trie:
        found = self._children.get(key)
        if found is None:
            found = self._children[key] = _Trie()
        return found


_FORMS: Final = _Trie()


def share_form(op: Operation) -> Operation:
    """Let a finished op without attributes be verified, analysed and printed with its like."""
    if op.operand_count + op.result_count <= _MOST_TYPES and not op.attrs.entries:
        node = _FORMS
        for index in range(op.operand_count):
            node = node.child(op.operand_at(index).type)
        node = node.child(op.record)
        for index in range(op.result_count):
            node = node.child(op.result_at(index).type)
        op.form = node.form
    return op
