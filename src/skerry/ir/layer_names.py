"""Where in the model an op came from, as JAX and TensorFlow write it into locations.

JAX wraps a stack of frames in a name: `"jit(f)/Block_0/tanh"(callsite(...))`. TensorFlow fuses the
op's type with the node's name: `fused["Conv2D:", "Conv1/convolution@function"]`.
"""

from __future__ import annotations

import re
from typing import Final

from skerry.ir.core import Operation, resolve_location
from skerry.ir.locations import Location
from skerry.ir.strings import unescape

_NAME_OR_FILE: Final = r'"((?:[^"\\]|\\.)*)"(?::([0-9]+))?'
_OUTER_JITS: Final = r"^(?:p?jit\([^/]*\)(?:/|$))+"
_FUNCTION_OR_PARAMETERS: Final = r"(?s)@[^/]*$|(?<=\w)\[\w+=.*$"
_LIBRARIES: Final = (
    r"(?:site|dist)-packages[/\\]|^<frozen |tensorflow[/\\]python[/\\]"
    r"|^(?:jax|flax|optax|haiku|equinox|keras|tf_keras|tensorflow)[/\\]"
)


def layer_name(op: Operation) -> str | None:
    """The op's name in its model, such as `GPT/Block_0/tanh`, if its location has one."""
    location = resolve_location(op.written_location, op.source)
    return (_layer(location) or None) if location is not None else None


def source_line(op: Operation) -> str | None:
    """`file:line` of the innermost frame that made the op, if possible outside the libraries."""
    location = resolve_location(op.written_location, op.source)
    frames = _frames(location) if location is not None else []
    own = [frame for frame in frames if not re.search(_LIBRARIES, frame)]
    return (own or frames)[0] if frames else None


def argument_name(function: Operation, index: int) -> str | None:
    """The name that the location of a function's argument gives it."""
    body = function.body
    written = (body.argument_locations or {}).get(body.arguments[index])
    location = resolve_location(written, function.source)
    return (_name(location) or None) if location is not None else None


def _layer(location: Location) -> str:
    if location.pieces[0] == "callsite(":
        # Inlining leaves this, and an op's name starts at its own function.
        callee, caller = [_layer(child) for child in location.children]
        is_scope = "/" in caller and not callee.startswith(caller.split("/")[0] + "/")
        return f"{caller}/{callee}" if callee and is_scope else callee
    name = _name(location)
    if name and not name.endswith(":"):
        return re.sub(_FUNCTION_OR_PARAMETERS, "", re.sub(_OUTER_JITS, "", name))
    for child in location.children:
        name = _layer(child)
        if name:
            return name
    return ""


def _name(location: Location) -> str:
    found = re.match(_NAME_OR_FILE, location.pieces[0])
    return unescape(found[1]) if found and found[2] is None else ""


def _frames(location: Location) -> list[str]:
    """The files and lines in a location, from the innermost frame outward."""
    frames: list[str] = []
    seen: set[Location] = set()
    pending = [location]
    while pending:
        current = pending.pop()
        if current not in seen:
            seen.add(current)
            found = re.match(_NAME_OR_FILE, current.pieces[0])
            if found and found[2] is not None:
                frames.append(f"{unescape(found[1])}:{found[2]}")
            pending += reversed(current.children)
    return frames
