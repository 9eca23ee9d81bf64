"""A convolution's dimension numbers, written as `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

from skerry.syntax.scanner import Scanner

_LETTERS: Final = {
    "input": {"b": "input_batch_dimension", "f": "input_feature_dimension"},
    "kernel": {"i": "kernel_input_feature_dimension", "o": "kernel_output_feature_dimension"},
    "output": {"b": "output_batch_dimension", "f": "output_feature_dimension"},
}
_HIGHEST_RANK: Final = 1000


def read_layouts(parser: Scanner) -> dict[str, Any]:
    """The fields of a `conv` struct."""
    found = _read_layout(parser, "input")
    parser.expect("x")
    found.update(_read_layout(parser, "kernel"))
    parser.expect("->")
    found.update(_read_layout(parser, "output"))
    return found


def spell_layouts(fields: Mapping[str, Any]) -> str | None:
    """None if a dimension has two roles, or is out of range."""
    input, kernel, output = [_spell_layout(fields, tensor) for tensor in _LETTERS]
    return f"{input}x{kernel}->{output}" if input and kernel and output else None


def _read_layout(parser: Scanner, tensor: str) -> dict[str, Any]:
    start = parser.position
    labels: list[str] = []
    more = parser.list_starts("[", "]")
    while more:
        if parser.at_integer():
            labels.append(str(parser.integer()))
        else:
            labels.append("?" if parser.accept("?") else parser.identifier("a dimension"))
        more = parser.list_continues("]")
    letters = _LETTERS[tensor]
    known = [label for label in labels if label != "?"]
    spatial = [str(index) for index in range(len(known) - len(letters))]
    if sorted(known) != sorted([*letters, *spatial]):
        names = "', '".join(letters)
        raise parser.error(f"expected '{names}' and spatial dimensions from 0 up, once each", start)
    places = {label: place for place, label in enumerate(labels)}
    found: dict[str, Any] = {field: places[letter] for letter, field in letters.items()}
    found[f"{tensor}_spatial_dimensions"] = [places[label] for label in spatial]
    return found


def _spell_layout(fields: Mapping[str, Any], tensor: str) -> str | None:
    spatial = fields[f"{tensor}_spatial_dimensions"]
    labels = {place: str(index) for index, place in enumerate(spatial)}
    labels.update({fields[field]: letter for letter, field in _LETTERS[tensor].items()})
    if len(labels) != len(spatial) + 2 or min(labels) < 0 or max(labels) > _HIGHEST_RANK:
        return None
    return "[" + ", ".join([labels.get(place, "?") for place in range(max(labels) + 1)]) + "]"
