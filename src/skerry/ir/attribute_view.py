"""An op's attributes as Python values, by the op's schema."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Final, Protocol, runtime_checkable

from skerry.ir.attributes import UNIT, ArrayAttr, Attribute, DictAttr, SymbolRef, TypeAttr
from skerry.ir.codecs import codec_of
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.literals import as_element_type, literal_attr
from skerry.ir.python_values import is_array, is_attribute, reads_as, to_attribute, to_python
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeKind


@runtime_checkable
class Attributed(Protocol):
    """An op, as far as its attributes go."""

    record: OpRecord

    @property
    def attrs(self) -> DictAttr: ...

    def set_attr(self, name: str, value: Attribute | None) -> None: ...


_PYTHON_TYPES: Final[dict[AttributeKind, tuple[tuple[type, ...], str]]] = {
    AttributeKind.UNIT: ((bool,), "True or False"),
    AttributeKind.BOOL: ((bool,), "True or False"),
    AttributeKind.INT: ((int,), "an integer"),
    AttributeKind.FLOAT: ((int, float), "a number"),
    AttributeKind.STRING: ((str, bytes), "a string"),
    AttributeKind.SYMBOL: ((str, Attributed), "a function or its name"),
    AttributeKind.DICTIONARY: ((Mapping,), "a dictionary"),
}
_ITEM_KINDS: Final = {
    kind: AttributeKind(kind.value[:-1]) for kind in AttributeKind if kind.value.endswith("s")
}


class _Name(str):
    """A key of the view. It takes the attribute along into a copy such as `dict(op.attributes)`,
    because the Python value alone does not tell `unit` from `true`, or `i32` from `i64`."""

    __slots__ = ("attrs", "dialect")
    attrs: DictAttr
    dialect: str

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def __deepcopy__(self, memo: object) -> _Name:
        return self


class AttributeView(MutableMapping[str, Any]):
    """An op's attributes as Python values. A new value keeps the type of the one it replaces."""

    def __init__(self, op: Attributed) -> None:
        self._op = op

    def __getitem__(self, name: str) -> Any:
        return to_python(self._op.attrs.entries[name])

    def __setitem__(self, name: str, value: Any) -> None:
        op = self._op
        like = _origin(op.record, name) or op.attrs.get(name)
        op.set_attr(str(name), attribute_for(op.record, name, value, like))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._op.set_attr(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._op.attrs.entries

    def __iter__(self) -> Iterator[str]:
        attrs = self._op.attrs
        for name in map(_Name, attrs.entries):
            name.attrs, name.dialect = attrs, self._op.record.dialect
            yield name

    def __len__(self) -> int:
        return len(self._op.attrs.entries)

    def __repr__(self) -> str:
        shown = (
            f"{name!r}: {'<large constant>' if value.bulky else value.text}"
            for name, value in self._op.attrs.entries.items()
        )
        return "{" + ", ".join(shown) + "}"


def attrs_for(record: OpRecord, values: Mapping[str, Any]) -> DictAttr:
    """The attributes of a new op."""
    entries, properties = {}, []
    for name, value in values.items():
        attribute = attribute_for(record, name, value, _origin(record, name))
        if attribute is not None:
            entries[str(name)] = attribute
            if isinstance(name, _Name) and name in name.attrs.properties:
                properties.append(str(name))
    return DictAttr(entries, tuple(properties))


def attribute_for(
    record: OpRecord, name: str, value: Any, like: Attribute | None = None
) -> Attribute | None:
    """The attribute that `value` stands for on such an op. None for a unit that is False."""
    if is_attribute(value):
        return value  # type: ignore[no-any-return]
    if like is not None and reads_as(like, value):
        return like
    spec = record.attributes.get(name)
    try:
        if record.control and name in record.control.callees:
            is_list = isinstance(value, (list, tuple))
            return _of_kind(AttributeKind.SYMBOLS if is_list else AttributeKind.SYMBOL, value, like)
        if spec is None:
            return to_attribute(value, like)
        own = codec_of(record.dialect).encode(record, spec, value)
        return own or _of_kind(spec.kind, value, like)
    except Error as error:
        message = error.diagnostics[0].message
        raise Error(f"attribute '{name}' of '{record.name}': {message}") from None


def _origin(record: OpRecord, name: str) -> Attribute | None:
    """The attribute that a key was read with, unless the schema may spell it otherwise here."""
    if isinstance(name, _Name) and (
        name.dialect == record.dialect or name not in record.attributes
    ):
        return name.attrs.get(name)
    return None


def _of_kind(kind: AttributeKind, value: Any, like: Attribute | None) -> Attribute | None:
    if is_attribute(value) or kind is AttributeKind.ANY:
        return to_attribute(value, like)
    if kind is AttributeKind.TENSOR:
        if is_array(value) or (isinstance(like, ElementsAttr) and isinstance(value, (list, tuple))):
            return to_attribute(value, like)
        if isinstance(like, ElementsAttr):
            return literal_attr(value, like.type.element, like.type.shape or ())
        return literal_attr(value)
    if kind is AttributeKind.TYPE:
        return TypeAttr(as_element_type(value))
    value = value.tolist() if is_array(value) else value
    if kind in _ITEM_KINDS:
        if not isinstance(value, (list, tuple, range)):
            raise Error(f"expected a list, not {clip(repr(value))}")
        items = [_of_kind(_ITEM_KINDS[kind], item, None) for item in value]
        is_plain = kind in (AttributeKind.INTS, AttributeKind.BOOLS)
        return to_attribute(value, like) if is_plain else ArrayAttr(filter(None, items))
    types, wanted = _PYTHON_TYPES.get(kind, ((object,), ""))
    if not isinstance(value, types) or (isinstance(value, bool) and int in types):
        raise Error(f"expected {wanted}, not {clip(repr(value))}")
    if kind is AttributeKind.UNIT:
        return UNIT if value else None
    if kind is AttributeKind.SYMBOL:
        name = AttributeView(value)["sym_name"] if isinstance(value, Attributed) else str(value)
        return SymbolRef(name.removeprefix("@"))
    return to_attribute(float(value) if kind is AttributeKind.FLOAT else value, like)  # type: ignore[arg-type]
