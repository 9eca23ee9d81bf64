"""MLIR's spelling of strings and names. Bytes that are not UTF-8 are held as lone surrogates."""

from __future__ import annotations

import re
from typing import Final

_ESCAPE: Final = rb"\\([0-9A-Fa-f]{2}|.)"
_NAMED_ESCAPES: Final = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_SPELLINGS: Final = {
    byte: "\\\\" if byte == 92 else f"\\{byte:02X}"
    for byte in range(256)
    if not 32 <= byte < 127 or byte in b'"\\'
}


def to_bytes(value: str) -> bytes:
    return value.encode("utf-8", "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def quote(value: str) -> str:
    if value.isascii() and value.isprintable() and '"' not in value and "\\" not in value:
        return f'"{value}"'
    return '"' + to_bytes(value).decode("latin-1").translate(_SPELLINGS) + '"'


def unescape(body: str) -> str:
    """The value of the text between the quotes of a well-formed string literal."""
    if "\\" not in body:
        return body
    return from_bytes(re.sub(_ESCAPE, _escaped_byte, to_bytes(body)))


def bare_or_quoted(name: str) -> str:
    """An attribute or symbol name, in quotes only if it needs them."""
    # "$" and "." may stand where a digit may.
    is_bare = name.isidentifier() or name.replace("$", "0").replace(".", "0").isidentifier()
    return name if is_bare and name.isascii() else quote(name)


def _escaped_byte(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return _NAMED_ESCAPES[code] if len(code) == 1 else bytes([int(code, 16)])
