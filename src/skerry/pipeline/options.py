"""A pass's options: declared by its keyword parameters, and written as `name=value name2`."""

from __future__ import annotations

import re
from collections.abc import Callable

from skerry.ir.diagnostics import Error, clip

_OPTION = r"""\s*([\w-]+)(?:=((?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^\s"'{}])*))?(?:\s+|$)"""
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Option:
    """One keyword parameter. `kind` is bool, int, float, str, list (of strings), or object.

    An object has no text, so only Python can give one.
    """

    def __init__(self, parameter: str, kind: type, default: object, is_required: bool) -> None:
        self.parameter = parameter
        self.flag = parameter.replace("_", "-")
        self.kind = kind
        self.default = default
        self.is_required = is_required

    def convert(self, text: str | None) -> object:
        """The value that `text` spells. None stands for the option's name on its own."""
        if self.kind is bool:
            return _BOOLEANS["true" if text is None else text.lower()]
        if text is None:
            raise ValueError(self.flag)
        if self.kind is list:
            return tuple(_unquote(item.strip()) for item in text.split(",") if item.strip())
        return self.kind(text)


def declared_options(function: Callable[..., object]) -> list[Option]:
    """The parameters after the module. Reading the code object spares us importing `inspect`."""
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = getattr(function, "__code__", None)
    if code is None:
        return []
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    first = 2 if hasattr(function, "__self__") else 1
    return [
        Option(
            name,
            _kind(function.__annotations__.get(name), defaults.get(name)),
            defaults.get(name),
            name not in defaults,
        )
        for name in code.co_varnames[first : code.co_argcount + code.co_kwonlyargcount]
    ]


def text_options(function: Callable[..., object]) -> list[Option]:
    return [option for option in declared_options(function) if option.kind is not object]


def parse_options(name: str, function: Callable[..., object], text: str) -> dict[str, object]:
    """The keyword arguments that `text` gives the pass `name`."""
    declared = {option.flag: option for option in text_options(function)}
    values: dict[str, object] = {}
    for flag, written in _split(name, text):
        option = declared.get(flag.replace("_", "-"))
        if option is None:
            known = f"its options are {', '.join(declared)}" if declared else "it takes none"
            raise Error(f"pass '{name}' has no option '{flag}': {known}")
        try:
            values[option.parameter] = option.convert(written)
        except (KeyError, ValueError):
            wanted = {bool: "true or false", int: "an integer", float: "a number"}.get(option.kind)
            given = "" if written is None else f", not '{clip(written)}'"
            raise Error(f"option '{flag}' of '{name}' needs {wanted or 'a value'}{given}") from None
    return values


def spell_option(parameter: str, value: object) -> str:
    """`name=value`, or "" for a value such as a function, which has no text."""
    if isinstance(value, (list, tuple, set, frozenset)):
        value = ",".join(map(str, value))
    if not isinstance(value, (bool, int, float, str)):
        return ""
    quote = "'" if '"' in str(value) else '"'
    return f"{parameter.replace('_', '-')}={quote}{value}{quote}"


def _split(name: str, text: str) -> list[tuple[str, str | None]]:
    found = []
    rest = _unquote(text.strip())
    while rest:
        option = re.match(_OPTION, rest)
        if option is None:
            raise Error(f"cannot read the options of '{name}' at '{clip(rest)}': write name=value")
        found.append((option[1], None if option[2] is None else _unquote(option[2])))
        rest = rest[option.end() :]
    return found


def _unquote(text: str) -> str:
    is_wrapped = len(text) > 1 and text[0] + text[-1] in ('""', "''", "{}")
    return text[1:-1] if is_wrapped and text[-1] not in text[1:-1] else text


def _kind(annotation: object, default: object) -> type:
    if annotation is None:
        annotation = type(default)
    spelled = annotation.__name__ if type(annotation) is type else str(annotation)
    first = re.split(r"[\[| ]", spelled.removeprefix("typing.").removeprefix("Optional["))[0]
    name = first.rstrip("]").rpartition(".")[2].lower()
    if name in ("list", "tuple", "set", "frozenset", "sequence", "collection", "iterable"):
        return list
    if name in ("str", "path", "nonetype", "literal", "any"):
        return str
    return {"bool": bool, "int": int, "float": float}.get(name, object)
