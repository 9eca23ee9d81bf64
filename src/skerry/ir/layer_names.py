"""Where in the model an op came from, as JAX and TensorFlow write it into locations.

JAX wraps a stack of frames in a name: `"jit(f)/Block_0/tanh"(callsite(...))`. TensorFlow fuses the
op's type with the node's name: `fused["Conv2D:", "Conv1/convolution@function"]`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final, Protocol

from skerry.ir.locations import Location, Source, resolve_location
from skerry.ir.strings import unescape

_MOST_CACHED: Final = 1 << 16
_NAME_OR_FILE: Final = r'"((?:[^"\\]|\\.)*)"(?::([0-9]+))?'
_OUTER_JITS: Final = r"^(?:p?jit\([^/]*\)(?:/|$))+"
_FUNCTION_OR_PARAMETERS: Final = r"(?s)@[^/]*$|(?<=\w)\[\w+=.*$"
_LIBRARIES: Final = (
    r"(?:site|dist)-packages[/\\]|^<frozen |tensorflow[/\\]python[/\\]"
    r"|^(?:jax|flax|optax|haiku|equinox|keras|tf_keras|tensorflow)[/\\]"
)
_answers: Final[dict[tuple[object, int], tuple[str, Location]]] = {}
"""By identity, since comparing two stacks is slow. Each keeps its location alive."""


class Located(Protocol):
    """An op, as far as its location goes."""

    source: Source | None
    written_location: Location | str | None


def layer_name(op: Located) -> str | None:
    """The op's name in its model, such as `GPT/Block_0/tanh`, if its location has one."""
    location = resolve_location(op.written_location, op.source)
    return (_ask(_layer, location) or None) if location is not None else None


def source_line(op: Located) -> str | None:
    """`file:line` of the innermost frame that made the op, if possible outside the libraries."""
    location = resolve_location(op.written_location, op.source)
    if location is None:
        return None
    return _ask(_users_frame, location) or _ask(_any_frame, location) or None


def _ask(question: Callable[[Location], str], location: Location) -> str:
    """The ops of a model share most of their stacks, so each answer is kept. `lru_cache` would
    run out of C stack on the deepest."""
    key = (question, id(location))
    known = _answers.get(key)
    if known is None:
        if len(_answers) > _MOST_CACHED:
            _answers.clear()
        known = _answers[key] = (question(location), location)
    return known[0]


def _layer(location: Location) -> str:
    if location.pieces[0] == "callsite(":
        # Inlining leaves this, and an op's name starts at its own function.
        callee, caller = [_ask(_layer, child) for child in location.children]
        is_scope = "/" in caller and not callee.startswith(caller.split("/")[0] + "/")
        return f"{caller}/{callee}" if callee and is_scope else callee
    name = location_name(location)
    if name and not name.endswith(":"):
        return re.sub(_FUNCTION_OR_PARAMETERS, "", re.sub(_OUTER_JITS, "", name))
    return _first_in_children(_layer, location)


def _first_in_children(question: Callable[[Location], str], location: Location) -> str:
    for child in location.children:
        answer = _ask(question, child)
        if answer:
            return answer
    return ""


def location_name(location: Location) -> str:
    found = re.match(_NAME_OR_FILE, location.pieces[0])
    return unescape(found[1]) if found and found[2] is None else ""


def _file_and_line(location: Location) -> str:
    found = re.match(_NAME_OR_FILE, location.pieces[0])
    return f"{unescape(found[1])}:{found[2]}" if found and found[2] is not None else ""


def _any_frame(location: Location) -> str:
    return _file_and_line(location) or _first_in_children(_any_frame, location)


def _users_frame(location: Location) -> str:
    frame = _file_and_line(location)
    is_users = frame and not re.search(_LIBRARIES, frame)
    return frame if is_users else _first_in_children(_users_frame, location)
