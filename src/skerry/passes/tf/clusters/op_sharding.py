"""XLA's `OpSharding`, which `tf` ops carry serialized or as HLO text."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

from skerry.ir.core import Operation
from skerry.ir.strings import from_bytes
from skerry.syntax.protos import Proto, parse_proto, proto_class

SHARDING = "_XlaSharding"
SHARDING_V2 = "_XlaShardingV2"
REPLICATED = ""

_PROTO = "xla.OpSharding"
_MOST_DEVICES = 1 << 20
_TILED_TEXT = (
    r"\{devices=\[(?P<tiles>[\d,]+)\]"
    r"(?:<=\[(?P<iota>[\d,]+)\](?:T\((?P<permutation>[\d,]+)\))?|(?P<devices>[\d,]+))"
    r"(?P<replicate> last_tile_dim_replicate)?(?: last_tile_dims=\{(?P<subgroups>[^}]*)\})?\}"
)


class Kind(IntEnum):
    REPLICATED = 0
    MAXIMAL = 1
    TUPLE = 2
    TILED = 3
    MANUAL = 4


@dataclass(frozen=True)
class Sharding:
    """`tiles` counts the pieces of each dimension of the data. `elements` are those of a tuple."""

    kind: Kind
    tiles: tuple[int, ...] = ()
    devices: tuple[int, ...] = ()
    elements: tuple[Sharding, ...] = ()


def sharding_of(op: Operation) -> str | None:
    """The sharding written on `op`, in its newer spelling if it has both."""
    return op.string_attr(SHARDING_V2) or op.string_attr(SHARDING)


def decode(text: str) -> Sharding | None:
    """What `text` says, or None if it is in no known form."""
    try:
        return (
            _from_text(text) if text.startswith("{") else _from_message(parse_proto(_PROTO, text))
        )
    except (ValueError, RecursionError):
        return None


def on_core(core: int) -> str:
    """The sharding that puts a whole tensor on one core."""
    return _encode(Kind.MAXIMAL, [1], [core])


def split_by_rows(rank: int, cores: int) -> str:
    return _encode(Kind.TILED, [cores] + [1] * (rank - 1), list(range(cores)))


def _encode(kind: Kind, tiles: list[int], devices: list[int]) -> str:
    message = proto_class(_PROTO)(
        type=kind, tile_assignment_dimensions=tiles, tile_assignment_devices=devices
    )
    return from_bytes(message.SerializeToString())


def _from_message(message: Proto) -> Sharding:
    kind, devices = Kind(message.type), tuple(message.tile_assignment_devices)
    if kind is not Kind.TILED:
        return Sharding(kind, (), devices, tuple(map(_from_message, message.tuple_shardings)))
    devices = devices or _iota(list(message.iota_reshape_dims), list(message.iota_transpose_perm))
    subgroups = message.replicate_on_last_tile_dim + len(message.last_tile_dims)
    return _tiled(list(message.tile_assignment_dimensions), subgroups, devices)


def _from_text(text: str) -> Sharding:
    if text in ("{replicated}", "{manual}"):
        return Sharding(Kind[text[1:-1].upper()])
    if maximal := re.fullmatch(r"\{maximal device=(\d+)\}", text):
        return Sharding(Kind.MAXIMAL, (), (int(maximal[1]),))
    found = re.fullmatch(_TILED_TEXT, text)
    if found is None:
        raise ValueError(text)
    tiles, listed, iota, permutation = (
        [int(number) for number in re.findall(r"\d+", found[name] or "")]
        for name in ("tiles", "devices", "iota", "permutation")
    )
    subgroups = bool(found["replicate"]) + len(re.findall(r"\w+", found["subgroups"] or ""))
    return _tiled(tiles, subgroups, tuple(listed) or _iota(iota, permutation))


def _tiled(tiles: list[int], subgroups: int, devices: tuple[int, ...]) -> Sharding:
    return Sharding(Kind.TILED, tuple(tiles[: len(tiles) - subgroups]), devices)


def _iota(shape: list[int], permutation: list[int]) -> tuple[int, ...]:
    """The devices 0, 1, 2... laid out in `shape`, transposed and flattened."""
    axes = permutation or list(range(len(shape)))
    if sorted(axes) != list(range(len(shape))) or not 0 < math.prod(shape) <= _MOST_DEVICES:
        raise ValueError("not a list of devices")
    strides = [math.prod(shape[axis + 1 :]) for axis in axes]
    steps = [
        range(0, shape[axis] * stride, stride) for axis, stride in zip(axes, strides, strict=True)
    ]
    return tuple(map(sum, product(*steps)))
