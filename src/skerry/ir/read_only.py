"""Guards for the parts of the IR that Python code could otherwise corrupt. Never compiled."""

from __future__ import annotations

from types import GetSetDescriptorType
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("a region's blocks are read-only: change them with region.append(block)")


class BlockList(list[_T]):
    """A list that only its region changes, since each block must know where it is."""

    __slots__ = ()
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[type[list[_T]], tuple[list[_T]]]:
        """A copy is a plain list."""
        return list, (list(self),)


def guard_compiled(owner: type[Any], settable: str, read_only: str) -> None:
    """Keep Python code from crashing the compiled build through these attributes of `owner`.

    On `del`, mypyc calls a property's setter with a null pointer. A link that is set by hand could
    close a cycle, and compiled recursion has no limit.
    """
    for name in (*settable.split(), *read_only.split()):
        field = vars(owner)[name]
        if isinstance(field, GetSetDescriptorType):
            setter = field.__set__ if name in settable.split() else None
            setattr(owner, name, property(field.__get__, setter))
