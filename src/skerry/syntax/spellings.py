"""Where dialects say how their types and attributes read, and what their ops used to be called."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import Attribute
from skerry.ir.records import OpRecord, load_dialect, record_for
from skerry.ir.types import Type

if TYPE_CHECKING:
    from skerry.syntax.attribute_parser import AttributeParser

TypeReader = Callable[["AttributeParser", str], Type | None]
AttributeReader = Callable[["AttributeParser", str], Attribute | None]

_type_readers: Final[dict[str, TypeReader]] = {}
_attribute_readers: Final[dict[str, AttributeReader]] = {}
_op_names: Final[dict[str, str]] = {}


def register_type_reader(dialect: str, read: TypeReader) -> None:
    """`read` gets the parser just after `!name`, and that name. With None, the text is kept."""
    _type_readers[dialect] = read


def register_attribute_reader(dialect: str, read: AttributeReader) -> None:
    """`read` gets the parser just after `#name`, and that name. With None, the text is kept."""
    _attribute_readers[dialect] = read


def register_op_names(names: Mapping[str, str]) -> None:
    """Map short and old names of ops to today's full ones."""
    _op_names.update(names)


def type_reader(name: str) -> TypeReader | None:
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    return _type_readers.get(dialect)


def attribute_reader(name: str) -> AttributeReader | None:
    dialect = name.partition(".")[0]
    load_dialect(dialect)
    return _attribute_readers.get(dialect)


def record_for_spelling(name: str) -> OpRecord:
    """The record of the op written `name`. Until 2021, a name without a dialect was of `std`."""
    if name not in _op_names:
        load_dialect(name.partition(".")[0] if "." in name else "std")
    return record_for(_op_names.get(name, name))
