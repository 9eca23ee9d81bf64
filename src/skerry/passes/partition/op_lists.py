"""Lists of ops that users give: names, names without their dialect, globs, and files of those."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from skerry import files
from skerry.ir.diagnostics import Error


def is_listed(name: str, patterns: Sequence[str]) -> bool:
    short = name.partition(".")[2]
    return any(fnmatchcase(name, pattern) or fnmatchcase(short, pattern) for pattern in patterns)


def read_op_list(items: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The patterns among `items`, and those in the files among them."""
    patterns = []
    for item in [items] if isinstance(items, str) else items:
        path = file_named(item) if isinstance(item, str) else os.fspath(item)
        patterns += [str(item)] if path is None else patterns_in(read_list_file(path))
    return patterns


def file_named(item: str) -> str | None:
    """The path that an item of a list stands for, unless it is a pattern."""
    is_path = "/" in item or item.startswith("@") or item.endswith((".txt", ".toml"))
    return item.removeprefix("@") if is_path or os.path.isfile(item) else None


def read_list_file(path: str) -> str:
    text = files.read_text(path, "list of ops")
    if "\0" in text:
        raise Error(f"cannot read the list of ops '{path}': it is binary data")
    return text


def patterns_in(text: str) -> list[str]:
    lines = [line.partition("#")[0] for line in text.splitlines()]
    return " ".join(lines).replace(",", " ").split()
