"""`--xla-adjust-layout`."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import SupportsIndex, cast

from skerry.ir.attributes import ArrayAttr, Attribute, IntegerAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.locations import Source
from skerry.ir.types import TensorType, TupleType, Type, leaf_types
from skerry.passes.hlo.infeed_layouts import (
    INFEEDS,
    laid_out_types,
    without_tokens,
    written_layouts,
)

LayoutSource = Callable[[TensorType], Sequence[int] | None]
"""Gives the dimensions of a tensor type from minor to major, or None to leave the choice."""


def adjust_layout(
    module: Module,
    *,
    layouts: str | os.PathLike[str] | LayoutSource | None = None,
    source: LayoutSource | None = None,
) -> None:
    """Give each HLO infeed a layout, so that host and device agree on the order of its data.

    A layout lists the dimensions of a tensor from minor to major. An existing layout is kept, and
    must be a permutation. An infeed with a dynamic or unranked result gets a warning instead.

    `layouts` names a JSON file with the layouts that the device wants, such as
    `{"32x128xf32": [1, 0]}`. From Python, you can also pass `source`, a function from a tensor type
    to a layout or None, which is asked first. For all other types a heuristic decides: the largest
    dimension comes first, and among equals the one with the higher index.
    """
    if isinstance(layouts, (str, os.PathLike)):
        layouts = _read_layouts(os.fspath(layouts))
    sources = [layout for layout in (source, layouts) if layout is not None]
    if not all(map(callable, sources)):
        raise Error("a source of layouts must be a callable from tensor type to layout or None")
    chosen: dict[Operation, ArrayAttr] = {}
    for infeed in module.walk(*INFEEDS):
        if "layout" in infeed.attrs:
            _verify_written_layouts(infeed)
        elif _has_static_results(infeed):
            chosen[infeed] = _nested_layouts(infeed, laid_out_types(infeed), sources)
    for infeed, layout in chosen.items():
        infeed.set_attr("layout", layout)


def _verify_written_layouts(infeed: Operation) -> None:
    for type, layout in written_layouts(infeed):
        order = _written_order(layout)
        shape = type.shape if isinstance(type, TensorType) else None
        if order is None or not _is_permutation(order, len(order if shape is None else shape)):
            raise infeed.error(_no_permutation(layout.text, type.text))


def _written_order(layout: Attribute) -> list[int] | None:
    if not isinstance(layout, ArrayAttr):
        return None
    order = [element.value for element in layout.elements if isinstance(element, IntegerAttr)]
    return order if len(order) == len(layout.elements) else None


def _has_static_results(infeed: Operation) -> bool:
    for index, result in enumerate(infeed.result_types):
        for type in without_tokens(leaf_types([result])):
            if not isinstance(type, TensorType) or type.element_count is None:
                place = f"result #{index}" if type is result else f"a part of result #{index}"
                infeed.warn(f"gets no layout: {place} is {type.text}, which has no static shape")
                return False
    return True


def _nested_layouts(
    infeed: Operation, types: Sequence[Type], sources: list[LayoutSource]
) -> ArrayAttr:
    return ArrayAttr(
        _nested_layouts(infeed, type.elements, sources)
        if isinstance(type, TupleType)
        else ArrayAttr(map(IntegerAttr, _choose(infeed, cast("TensorType", type), sources)))
        for type in without_tokens(types)
    )


def _choose(infeed: Operation, type: TensorType, sources: list[LayoutSource]) -> list[int]:
    shape = type.shape or ()
    for source in sources:
        answer = source(type)
        if answer is not None:
            order = _integers(answer)
            if order is None or not _is_permutation(order, len(shape)):
                raise infeed.error(f"was given a bad {_no_permutation(repr(answer), type.text)}")
            return order
    return sorted(range(len(shape)), key=lambda axis: (shape[axis], axis), reverse=True)


def _integers(answer: object) -> list[int] | None:
    """`answer` as a list, if it is a sequence of Python's or NumPy's integers."""
    if not isinstance(answer, Iterable) or isinstance(answer, (str, dict, set)):
        return None
    items = list(answer)
    if any(isinstance(item, bool) or not isinstance(item, SupportsIndex) for item in items):
        return None
    return [operator.index(item) for item in items]


def _is_permutation(order: list[int], rank: int) -> bool:
    return sorted(order) == list(range(rank))


def _no_permutation(layout: str, type: str) -> str:
    return f"layout: {clip(layout)} is no permutation of the dimensions of {clip(type)}"


def _read_layouts(path: str) -> LayoutSource:
    file, entries = _read_object(path)
    table: dict[str, list[int]] = {}
    for key, layout in entries.items():
        written = re.fullmatch(r"(?:tensor<(?=.*>$))?((?:\d+x)*)([a-z!].*)", "".join(key.split()))
        if written is None:
            raise _error_at(file, key, f"'{clip(key)}' is no static type such as 32x128xf32")
        sizes, element = written[1], written[2][:-1] if written.start(1) else written[2]
        order = _integers(layout)
        if order is None or not _is_permutation(order, sizes.count("x")):
            raise _error_at(file, key, f"bad {_no_permutation(repr(layout), key)}")
        table[f"tensor<{sizes}{element}>"] = order
    return lambda type: table.get(type.text.replace(" ", ""))


def _read_object(path: str) -> tuple[Source, dict[str, object]]:
    import json

    try:
        with open(path, "rb") as stream:
            data = stream.read()
    except OSError as error:
        raise Error(f"cannot read the layouts in '{path}': {error.strerror}") from None
    file = Source(path, data.decode(json.detect_encoding(data), "replace"))
    try:
        entries = json.loads(file.text)
    except json.JSONDecodeError as error:
        raise Error(Diagnostic(f"layouts are not JSON: {error.msg}", file, error.pos)) from None
    except (RecursionError, ValueError):
        entries = None
    if not isinstance(entries, dict):
        wanted = 'layouts must be a JSON object such as {"32x128xf32": [1, 0]}'
        raise Error(Diagnostic(wanted, file))
    return file, entries


def _error_at(file: Source, key: str, message: str) -> Error:
    return Error(Diagnostic(message, file, max(file.text.find(f'"{key}"'), 0)))
