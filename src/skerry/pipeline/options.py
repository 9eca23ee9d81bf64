"""A pass's options: declared by its keyword parameters, and written as `name=value name2`."""

from __future__ import annotations

import re
from collections.abc import Callable
from types import FunctionType

from skerry.ir.diagnostics import Error, clip

# A word with a dot or a slash is no option's name, so it goes on with the path before it.
_SPACED_PATH = r"""[^\s"'{}]++(?:\s++[^\s="'{}]++)*\s++[\w-]*+[^\w\s="'{}-][^\s="'{}]*+"""
_VALUE = r"""(?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^\s"'{}])*"""
_OPTION = rf"\s*([\w-]+)(?:=({_SPACED_PATH}|{_VALUE}))?(?:\s+|$)"
_QUOTING = 'a value with a space goes in quotes, as in name="my file"'
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_WANTED = {bool: "true or false", int: "an integer", float: "a number"}
_COLLECTIONS = ("list", "tuple", "set", "frozenset", "sequence", "collection", "iterable")


class Option:
    """One keyword parameter. `kind` is bool, int, float, str, list or object.

    An object has no text, so only Python can give one. `item_kind` is for a list. One that
    `is_path` has a path in its annotation, or a name that says so, such as `output_dir`.
    """

    def __init__(
        self, parameter: str, annotation: object, default: object, is_required: bool
    ) -> None:
        self.parameter = parameter
        self.flag = _flag(parameter)
        self.kind, self.item_kind = _kinds(type(default) if annotation is None else annotation)
        self.is_path = "Path" in str(annotation) or names_a_path(self.flag)
        self.default = default
        self.is_required = is_required

    def convert(self, text: str | None) -> object:
        """The value that `text` spells. None stands for the option's name on its own."""
        if self.kind is bool:
            return BOOLEANS["true" if text is None else text.lower()]
        if text is None:
            raise ValueError(self.flag)
        if self.kind is list:
            items = [item.strip() for item in text.split(",")]
            return tuple(self.item_kind(unquote(item)) for item in items if item)
        return self.kind(text)


def names_a_path(flag: str) -> bool:
    endings = r"(?:(?<!pro)file|path|dir|directory|folder|library|libs|toolkit)(?:-?name)?s?(?:-|$)"
    return re.search(endings, flag.replace("_", "-").lower()) is not None


def declared_options(function: Callable[..., object]) -> list[Option]:
    """The parameters after the module."""
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        return _inspected_options(function)
    # Every built-in pass is a plain function, and importing `inspect` would slow each run.
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    return [
        Option(name, function.__annotations__.get(name), defaults.get(name), name not in defaults)
        for name in code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    ]


def _inspected_options(function: Callable[..., object]) -> list[Option]:
    """The options of a method, a partial, a decorated function or a callable object."""
    import inspect

    try:
        parameters = list(inspect.signature(function).parameters.values())[1:]
    except ValueError:
        return []
    return [
        Option(
            parameter.name,
            None if parameter.annotation is parameter.empty else parameter.annotation,
            None if parameter.default is parameter.empty else parameter.default,
            parameter.default is parameter.empty,
        )
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]


def text_options(function: Callable[..., object]) -> list[Option]:
    return [option for option in declared_options(function) if option.kind is not object]


def parse_options(name: str, function: Callable[..., object], text: str) -> dict[str, object]:
    """The keyword arguments that `text` gives the pass `name`. A `file` may stand alone."""
    declared = {option.flag: option for option in text_options(function)}
    values: dict[str, object] = {}
    bare = unquote(text.strip())
    first = _flag(re.split(r"[=\s]", bare)[0])
    if "file" in declared and bare and first not in declared:
        others = "|".join([flag.replace("-", "[-_]") for flag in declared])
        path, *rest = re.split(rf"\s+(?=(?:{others})(?:=|$))", bare, maxsplit=1)
        values["file"], text = read_option(name, declared["file"], unquote(path)), "".join(rest)
    for flag, written in split_options(name, text):
        option = declared.get(_flag(flag))
        if option is None:
            known = f"its options are {', '.join(declared)}" if declared else "it takes none"
            hint = f"; {_QUOTING}" if written is None and values else ""
            raise Error(f"pass '{name}' has no option '{flag}': {known}{hint}")
        values[option.parameter] = read_option(name, option, written)
    return values


def read_option(name: str, option: Option, text: str | None) -> object:
    """The value that `text` gives an option of the pass `name`."""
    try:
        return option.convert(text)
    except (KeyError, ValueError):
        wanted = _WANTED.get(option.kind, "a value")
        if option.kind is list and option.item_kind is not str:
            wanted = f"{_WANTED[option.item_kind]} for each item"
        given = "" if text is None else f", not '{clip(text)}'"
        raise Error(f"option '{option.flag}' of '{name}' needs {wanted}{given}") from None


def spell_option(parameter: str, value: object) -> str:
    """`name=value`, or "" for a value such as a function, which has no text."""
    if isinstance(value, (list, tuple, set, frozenset)):
        value = ",".join(map(str, value))
    if not isinstance(value, (bool, int, float, str)):
        return ""
    quote = "'" if '"' in str(value) else '"'
    return f"{_flag(parameter)}={quote}{value}{quote}"


def _flag(parameter: str) -> str:
    """A last underscore lets a keyword of Python, such as `except`, be an option."""
    return parameter.removesuffix("_").replace("_", "-")


def split_options(name: str, text: str) -> list[tuple[str, str | None]]:
    found = []
    rest = unquote(text.strip())
    while rest:
        option = re.match(_OPTION, rest)
        if option is None:
            raise Error(
                f"cannot read the options of '{name}' at '{clip(rest)}': "
                f"write name=value; {_QUOTING}"
            )
        found.append((option[1], None if option[2] is None else unquote(option[2])))
        rest = rest[option.end() :]
    return found


def unquote(text: str) -> str:
    is_wrapped = len(text) > 1 and text[0] + text[-1] in ('""', "''", "{}")
    return text[1:-1] if is_wrapped and text[-1] not in text[1:-1] else text


def _kinds(annotation: object) -> tuple[type, type]:
    """The kind that `annotation` stands for, and that of its items. It may be a string."""
    spelled = annotation.__name__ if type(annotation) is type else str(annotation)
    words = [word.rpartition(".")[2].lower() for word in re.findall(r"[\w.]+", spelled)]
    name, item, *_ = *[word for word in words if word not in ("optional", "none")], "str", "str"
    numbers: dict[str, type] = {"int": int, "float": float}
    if name in _COLLECTIONS:
        return list, numbers.get(item, str)
    if name in ("str", "path", "nonetype", "literal", "any"):
        return str, str
    return (numbers | {"bool": bool}).get(name, object), str
