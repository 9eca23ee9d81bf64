"""Shapes whose dimensions are static, bounded or unknown, and checks on lists of dimensions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from math import prod

from skerry.ir.diagnostics import Error
from skerry.ir.types import TensorType, Type, tensor_type

_BOUNDS = {
    "stablehlo": ("#stablehlo.bounds<", ">"),
    "mhlo": ("#mhlo.type_extensions<bounds = [", "]>"),
}


class Dynamic:
    """A size that is known only when the program runs, and is then at most `bound`."""

    __slots__ = ("bound",)

    def __init__(self, bound: int | None = None) -> None:
        self.bound = bound

    def __str__(self) -> str:
        return "?" if self.bound is None else f"(<={self.bound})"


UNKNOWN = Dynamic()
Size = int | Dynamic
Shape = Sequence[Size]


@cache
def shape_of(type: TensorType) -> Shape:
    """The sizes of a ranked tensor, with the bounds that its encoding gives."""
    sizes = type.shape or ()
    bounds = _read_bounds(type.encoding)
    if bounds is None:
        return tuple([UNKNOWN if size is None else size for size in sizes])
    if len(bounds) != len(sizes):
        raise Error(f"needs a bound for each dimension of {type}")
    pairs = list(zip(sizes, bounds, strict=True))
    if any(size is not None and bound is not None for size, bound in pairs):
        raise Error(f"bounds a static dimension of {type}")
    return tuple([Dynamic(bound) if size is None else size for size, bound in pairs])


def _read_bounds(encoding: str) -> list[int | None] | None:
    for opening, closing in _BOUNDS.values():
        if encoding.startswith(opening):
            listed = encoding[len(opening) : -len(closing)].replace(",", " ").split()
            return [None if bound == "?" else int(bound) for bound in listed]
    return None


def bounded_type(dialect: str, shape: Shape, element: Type) -> TensorType:
    """The tensor of this shape, with any bounds as `dialect` writes them."""
    sizes = [size if isinstance(size, int) else None for size in shape]
    encoding = ""
    if None in sizes:
        bounds = [None if isinstance(size, int) else size.bound for size in shape]
        if any(bound is not None for bound in bounds):
            opening, closing = _BOUNDS.get(dialect, _BOUNDS["stablehlo"])
            listed = ", ".join(["?" if bound is None else str(bound) for bound in bounds])
            encoding = opening + listed + closing
    return tensor_type(sizes, element, encoding)


def spell(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "a scalar"


def limit_of(size: Size) -> int | None:
    """The most that this size can be."""
    return size if isinstance(size, int) else size.bound


def resized(size: Size, limit: int) -> Size:
    """A size as static as `size`, with another limit."""
    return limit if isinstance(size, int) else Dynamic(limit)


def differ(first: Size, second: Size) -> bool:
    """Whether both sizes are static, and not the same."""
    return isinstance(first, int) and isinstance(second, int) and first != second


def shapes_differ(first: Shape, second: Shape) -> bool:
    return len(first) != len(second) or any(map(differ, first, second))


def merge_size(first: Size, second: Size) -> Size | None:
    """All that is known of a size that is both of these, or None if there is no such size."""
    if isinstance(first, int):
        if isinstance(second, int):
            return first if first == second else None
        return first if second.bound is None or first <= second.bound else None
    if isinstance(second, int):
        return merge_size(second, first)
    if first.bound is None or second.bound is None:
        return second if first.bound is None else first
    return first if first.bound <= second.bound else second


def merge_shapes(first: Shape, second: Shape) -> Shape | None:
    if first is second:
        return first
    merged = [size for size in map(merge_size, first, second) if size is not None]
    return merged if len(first) == len(second) == len(merged) else None


def common_shape(what: str, shapes: Sequence[Shape]) -> Shape:
    """The one shape that all of `shapes` describe."""
    common = shapes[0]
    for shape in shapes[1:]:
        merged = merge_shapes(common, shape)
        if merged is None:
            raise Error(f"needs {what} of one shape, but has {spell(common)} and {spell(shape)}")
        common = merged
    return common


def widen_size(first: Size, second: Size) -> Size:
    """What is known of a size that is one of these two."""
    if isinstance(first, int) and first == second:
        return first
    one, other = limit_of(first), limit_of(second)
    return UNKNOWN if one is None or other is None else Dynamic(max(one, other))


def element_count(shape: Shape) -> int | None:
    static = [size for size in shape if isinstance(size, int)]
    return prod(static) if len(static) == len(shape) else None


def without(shape: Shape, dimensions: Sequence[int]) -> list[Size]:
    return [size for dimension, size in enumerate(shape) if dimension not in dimensions]


def replaced(shape: Shape, dimension: int, size: Size) -> list[Size]:
    return [*shape[:dimension], size, *shape[dimension + 1 :]]


def check_dimension(what: str, dimension: int, shape: Shape) -> int:
    if not 0 <= dimension < len(shape):
        raise Error(f"has {what} {dimension}, but {spell(shape)} has no such dimension")
    return dimension


def check_dimensions(what: str, dimensions: Sequence[int], shape: Shape) -> None:
    """Each of `dimensions` is one of `shape`, and none comes twice."""
    for dimension in dimensions:
        if not 0 <= dimension < len(shape):
            raise Error(
                f"has {what} {list(dimensions)}, but {spell(shape)} has no dimension {dimension}"
            )
    check_distinct(what, dimensions)


def check_distinct(what: str, dimensions: Sequence[int]) -> None:
    if len(set(dimensions)) != len(dimensions):
        raise Error(f"repeats a dimension in {what} {list(dimensions)}")


def check_sorted(what: str, dimensions: Sequence[int]) -> None:
    if list(dimensions) != sorted(dimensions):
        raise Error(f"needs {what} in rising order, but has {list(dimensions)}")


def check_one_each(what: str, values: Sequence[object], shape: Shape) -> None:
    if len(values) != len(shape):
        raise Error(
            f"needs one of {what} for each dimension of {spell(shape)}, but has {len(values)}"
        )


def check_at_least(what: str, values: Iterable[int], least: int) -> None:
    for value in values:
        if value < least:
            raise Error(f"needs {what} of at least {least}, but has {value}")


def divided(what: str, size: Size, name: str, count: int) -> Size:
    """One of `count` equal parts of `size`."""
    if not isinstance(size, int):
        return size if size.bound is None else Dynamic(size.bound // count)
    if size % count:
        raise Error(f"cannot divide {what}, of size {size}, by {name} {count}")
    return size // count
