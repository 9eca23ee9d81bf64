"""Telling binary containers apart by their first bytes, without the libraries that read them."""

from __future__ import annotations

from skerry.syntax.protobuf_wire import read_varint

_MOST_WRAPPERS = 2  # an HloSnapshot holds an HloProto, which holds the module


def is_binary_graph(head: bytes) -> bool:
    """Whether this starts as a GraphDef does: a library, or a node with a name and an op."""
    if head.startswith(b"\x12"):
        size, position = read_varint(head, 1)
        return head.startswith(b"\n", position) or (size == 0 and position < len(head))
    if not head.startswith(b"\n"):
        return False
    _, position = read_varint(head, 1)
    if head[position : position + 1] != b"\n":
        return False
    name_size, position = read_varint(head, position + 1)
    return head[position + name_size : position + name_size + 1] == b"\x12"


def find_hlo_module(head: bytes) -> slice | None:
    """Where the `HloModuleProto` is, if this starts as one, or as a message around one.

    A module starts with its name, its entry's name, and a computation, which starts with a name.
    A graph's node differs only in the last: no input's name starts with a line feed.
    """
    place = slice(0, None)
    for _ in range(_MOST_WRAPPERS + 1):
        name = _field(head, place.start, b"\n")
        if name is None:
            return None
        entry = _field(head, name.stop, b"\x12")
        computation = entry and _field(head, entry.stop, b"\x1a")
        if computation and head.startswith(b"\n", computation.start) and b"\n" not in head[name]:
            return place
        place = name
    return None


def is_flatbuffer(head: bytes) -> bool:
    """Whether this starts with the offset of a table, whose list of fields lies just before it."""
    root = int.from_bytes(head[:4], "little")
    fields = root - int.from_bytes(head[root : root + 4], "little", signed=True)
    size = int.from_bytes(head[fields : fields + 2], "little")
    return 4 <= fields < root < len(head) and fields + size == root


def _field(data: bytes, position: int, tag: bytes) -> slice | None:
    """The content of the length-delimited protobuf field at `position`, if it has this `tag`."""
    if not data.startswith(tag, position):
        return None
    size, start = read_varint(data, position + 1)
    return slice(start, start + size)
