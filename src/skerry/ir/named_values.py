"""The Python values of a dialect's enums, shapes and structs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from skerry.ir.attributes import Attribute


class NamedValue:
    """Reads as plain Python, and still serves as the `attribute` that it was read from."""

    attribute: Attribute

    @property
    def text(self) -> str:
        return self.attribute.text

    # Programs test these with `isinstance(value, Attribute)`. A compiled class cannot be a base.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return Attribute

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NamedValue) and isinstance(other, Attribute):
            return self.attribute == other
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return super().__hash__()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def read_from(self, attribute: Attribute) -> Self:
        vars(self)["attribute"] = attribute
        return self


class EnumCase(NamedValue, str):
    """The name of a case, such as "GT"."""

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return str, (str(self),)


class Sizes(NamedValue, tuple[int | None, ...]):
    """A shape, with None for a dynamic size."""

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


class Struct(NamedValue, Mapping[str, Any]):
    """Named fields, as `dims.offset_dims` or `dims["offset_dims"]`."""

    _fields: Mapping[str, Any]
    _rebuild: Callable[[Mapping[str, Any]], Struct]

    def __init__(
        self, fields: Mapping[str, Any], rebuild: Callable[[Mapping[str, Any]], Struct]
    ) -> None:
        vars(self).update(_fields=fields, _rebuild=rebuild)

    def replace(self, **changes: Any) -> Struct:
        """A copy with other values for some fields."""
        return self._rebuild({**self._fields, **changes})

    def __getitem__(self, name: str) -> Any:
        value = self._fields[name]
        return value.copy() if isinstance(value, list) else value

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"there is no field '{name}', only {', '.join(self)}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"this is a copy: assign its replace({name}=...) to the attribute")

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __hash__(self) -> int:
        return hash(self.attribute)

    def __dir__(self) -> list[str]:
        return [*self, "replace", "text"]

    def __repr__(self) -> str:
        return self.text

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (dict(self.items()),)
