"""The conditions under which a back end supports an op, and the TOML that states them."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple

from skerry.analysis.cheap_constants import is_shape_operand
from skerry.ir.attributes import Attribute, DictAttr, OpaqueAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.python_values import to_python
from skerry.ir.roles import role_of
from skerry.ir.types import (
    DialectType,
    FunctionType,
    ShapedType,
    TupleType,
    Type,
    element_type,
    leaf_types,
)
from skerry.syntax.file_parser import parse_attribute, parse_type

CALL_TARGET: Final = "call_target_name"
_VERSION: Final = 1
_ABSENT: Final = "absent"


class OpRule(NamedTuple):
    """A name or glob, and what must hold of an op with it. None stands for no condition."""

    pattern: str
    is_composite: bool = False
    dtypes: frozenset[Type] | None = None
    ranks: list[int] | None = None
    max_rank: int | None = None
    static_shapes: bool = False
    targets: list[str] | None = None
    attributes: Mapping[str, Any] = {}

    def objection(self, op: Operation) -> str:
        """The first condition that `op` does not meet, if any."""
        if self.targets is not None and op.string_attr(CALL_TARGET) not in self.targets:
            return "the list does not have this target"
        for name, allowed in self.attributes.items():
            if not _is_allowed(found := _attribute(op, name), allowed):
                value = _ABSENT if found is None else "..." if found.bulky else _plain(found)
                return f"{name} = {clip(str(value))}, and the list allows {clip(str(allowed))}"
        if (self.dtypes, self.ranks, self.max_rank) == (None,) * 3 and not self.static_shapes:
            return ""
        data = [value.type for at, value in enumerate(op.operands) if not is_shape_operand(op, at)]
        return next(filter(None, map(self._misfit, leaf_types([*data, *op.result_types]))), "")

    def _misfit(self, type: Type) -> str:
        if isinstance(type, DialectType) or role_of(type):  # Tokens and handles hold no data.
            return ""
        if self.dtypes is not None and element_type(type) not in self.dtypes:
            allowed = ", ".join(sorted(dtype.text for dtype in self.dtypes))
            return f"{element_type(type).text}, and the list allows {allowed}"
        shape = type.shape if isinstance(type, ShapedType) else ()
        if shape is None:
            is_free = self.ranks is None and self.max_rank is None and not self.static_shapes
            return "" if is_free else "its rank is not known"
        if self.ranks is not None and len(shape) not in self.ranks:
            return f"rank {len(shape)}, and the list allows {', '.join(map(str, self.ranks))}"
        if self.max_rank is not None and len(shape) > self.max_rank:
            return f"rank {len(shape)}, and the list allows {self.max_rank}"
        is_open = self.static_shapes and None in shape
        return "an open size, and the list needs static shapes" if is_open else ""


def _attribute(op: Operation, name: str) -> Attribute | None:
    own = op.attrs.get("composite_attributes")
    if isinstance(own, DictAttr) and name in own:
        return own.get(name)
    spec = op.record.attributes.get(name)
    if name not in op.attrs and spec is not None and spec.default is not None:
        return parse_attribute(spec.default)
    return op.attrs.get(name)


def _is_allowed(attribute: Attribute | None, allowed: object) -> bool:
    """`allowed` is one value, or a list of those to choose from."""
    choices = [allowed, *allowed] if isinstance(allowed, list) else [allowed]
    if attribute is None:
        return _ABSENT in choices
    if attribute.bulky:
        return False
    return attribute.text in choices or any(_equals(_plain(attribute), one) for one in choices)


def _plain(value: Any) -> Any:
    """As TOML would have it. An enum is the name of its case."""
    if isinstance(value, OpaqueAttr):
        return value.body.strip("<>").rpartition(" ")[2]
    if isinstance(value, DenseAttr):
        return to_python(value).tolist()
    value = to_python(value) if isinstance(value, Attribute) else value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.text if isinstance(value, Type) else value


def _equals(found: Any, wanted: Any) -> bool:
    if isinstance(found, float) and isinstance(wanted, (int, float)):
        # The file's number has not been rounded to f32.
        return abs(found - wanted) <= 1e-7 * abs(wanted)
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_equals, found, wanted))
    return bool(found == wanted)


def _list_of(kind: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(type(item) is kind for item in value)


def _is_rank(value: object) -> bool:
    return type(value) is int and value >= 0


_STRINGS: Final = ("a list of strings", _list_of(str))
_OF_TYPES: Final[dict[str, tuple[str, Callable[[Any], bool]]]] = {
    "dtypes": _STRINGS,
    "ranks": (
        "a list of integers from 0",
        lambda value: type(value) is list and all(map(_is_rank, value)),
    ),
    "max_rank": ("an integer from 0", _is_rank),
    "static_shapes": ("true or false", lambda value: type(value) is bool),
}
_OF_FILE: Final = {
    **_OF_TYPES,
    "version": (str(_VERSION), lambda value: type(value) is int and value == _VERSION),
    "ops": _STRINGS,
    "composites": _STRINGS,
    "op": ("tables written [[op]]", _list_of(dict)),
}
_OF_TABLE: Final = {
    **_OF_TYPES,
    "name": ("a string", lambda value: type(value) is str),
    "names": _STRINGS,
    "composite": ("a string", lambda value: type(value) is str),
    "targets": _STRINGS,
    "attributes": ("a table", lambda value: type(value) is dict),
}


def read_rules(text: str, path: str) -> list[OpRule]:
    """The conditions at the top of the file hold for each op that does not state its own."""
    import tomllib

    try:
        top = tomllib.loads(text)
    except tomllib.TOMLDecodeError as problem:
        raise Error(f"the list of ops '{path}' is not valid TOML: {problem}") from None
    common = _conditions(top, _OF_FILE, f"'{path}'")
    rules = [OpRule(name, **common) for name in top.get("ops", ())]
    rules += [OpRule(name, True, **common) for name in top.get("composites", ())]
    for number, table in enumerate(top.get("op", ()), 1):
        place = f"[[op]] number {number} of '{path}'"
        conditions = common | _conditions(table, _OF_TABLE, place)
        names = [*table.get("names", ()), *filter(None, [table.get("name")])]
        if not names and "composite" not in table:
            raise Error(f"{place} needs a 'name', 'names' or a 'composite'")
        rules += [OpRule(name, **conditions) for name in names]
        if "composite" in table:
            rules.append(OpRule(table["composite"], True, **conditions))
    return rules


def _conditions(
    table: dict[str, Any], keys: Mapping[str, tuple[str, Callable[[Any], bool]]], place: str
) -> dict[str, Any]:
    for key, value in table.items():
        if key not in keys:
            nearest = difflib.get_close_matches(key, keys, n=1)
            hint = f"did you mean '{nearest[0]}'?" if nearest else f"use {', '.join(keys)}"
            if key in _OF_FILE:
                hint = "it belongs above the first [[op]]"
            raise Error(f"unknown key '{clip(key)}' in {place}: {hint}")
        if not keys[key][1](value):
            raise Error(f"'{key}' in {place} must be {keys[key][0]}, not {clip(repr(value))}")
    conditions = {key: value for key, value in table.items() if key in OpRule._fields}
    if "dtypes" in table:
        conditions["dtypes"] = frozenset([_dtype(name, place) for name in table["dtypes"]])
    return conditions


def _dtype(name: str, place: str) -> Type:
    with suppress(Error):
        if not isinstance(dtype := parse_type(name), (ShapedType, TupleType, FunctionType)):
            return dtype
    raise Error(
        f"'{clip(name)}' in {place} is no element type of MLIR, such as f32, bf16, i1 or ui8"
    )
