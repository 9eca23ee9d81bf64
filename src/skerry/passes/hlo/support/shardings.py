"""The `mhlo.sharding` of a tuple, which lists one sharding for each leaf."""

from __future__ import annotations

import re

from skerry.ir.attributes import Attribute, StringAttr
from skerry.syntax.protobuf_wire import read_varint

SHARDING = "mhlo.sharding"

# Until 2023 a sharding was a serialised `xla.OpSharding`. These are its first bytes if it is a
# tuple, and the tag before each member.
_TUPLE_PROTO = b"\x08\x02"
_MEMBER_TAG = 0x2A


def leaf_shardings(sharding: Attribute, count: int) -> list[Attribute] | None:
    """The sharding of each of `count` leaves, or None if it lists another number."""
    members = _members(sharding.value) if isinstance(sharding, StringAttr) else None
    if members is None or not count:
        return [sharding] * count
    return [StringAttr(each) for each in members] if len(members) == count else None


def _members(text: str) -> list[str] | None:
    if re.match(r"\s*\{\s*\{", text):
        return _text_members(text)
    data = text.encode(errors="surrogateescape")
    return _proto_members(data) if data.startswith(_TUPLE_PROTO) else None


def _text_members(text: str) -> list[str]:
    members, depth, start = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[{}]', text):
        if token[0] == "{":
            depth += 1
            if depth == 2:
                start = token.start()
        elif token[0] == "}":
            depth -= 1
            if depth == 1:
                members.append(text[start : token.end()])
    return members


def _proto_members(data: bytes) -> list[str]:
    members, at = [], len(_TUPLE_PROTO)
    while at < len(data) and data[at] == _MEMBER_TAG:
        size, at = read_varint(data, at + 1)
        members.append(data[at : at + size].decode(errors="surrogateescape"))
        at += size
    return members
