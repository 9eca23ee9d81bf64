"""How a dialect's own attributes, such as enums and structs, read as Python values."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Final

from skerry.ir.attributes import Attribute
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeSpec


class Codec:
    """`encode` gives None, and `decode` the attribute itself, for what is not the dialect's own."""

    def __init__(
        self,
        encode: Callable[[OpRecord, AttributeSpec, Any], Attribute | None],
        decode: Callable[[Attribute], Any],
    ) -> None:
        self.encode = encode
        self.decode = decode


_PLAIN: Final = Codec(lambda record, spec, value: None, lambda attribute: attribute)
_loaders: Final[dict[str, Callable[[], Codec]]] = {}


def register_codec(dialect: str, load: Callable[[], Codec]) -> None:
    _loaders[dialect] = load


@cache
def codec_of(dialect: str) -> Codec:
    return _loaders[dialect]() if dialect in _loaders else _PLAIN
