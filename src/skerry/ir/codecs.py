"""How a dialect's own attributes, such as enums and structs, read as Python values."""

from collections.abc import Callable
from functools import cache
from typing import Any, Final, NamedTuple

from skerry.ir.attributes import Attribute
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeSpec


class Codec(NamedTuple):
    """`encode` gives None, and `decode` the attribute itself, for what is not the dialect's own."""

    encode: Callable[[OpRecord, AttributeSpec, Any], Attribute | None]
    decode: Callable[[Attribute], Any]


_PLAIN: Final = Codec(lambda record, spec, value: None, lambda attribute: attribute)
_loaders: Final[dict[str, Callable[[], Codec]]] = {}


def register_codec(dialect: str, load: Callable[[], Codec]) -> None:
    _loaders[dialect] = load


@cache
def codec_of(dialect: str) -> Codec:
    return _loaders[dialect]() if dialect in _loaders else _PLAIN
