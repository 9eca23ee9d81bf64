"""Guards for the parts of the IR that Python code could otherwise corrupt. Never compiled."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("a region's blocks are read-only: change them with region.append(block)")


class BlockList(list[_T]):
    """A list that only its region changes, since each block must know where it is."""

    __slots__ = ()
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse


def forbid_deletion(owner: type[Any], *names: str) -> None:
    """On `del`, mypyc calls the setter of a compiled property with a null pointer."""
    for name in names:
        compiled = vars(owner)[name]
        if not isinstance(compiled, property):
            setattr(owner, name, property(compiled.__get__, compiled.__set__))
