"""Lists of ops that users give: names, names without their dialect, globs, and files of those."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from skerry.ir.diagnostics import Error


def is_listed(name: str, patterns: Sequence[str]) -> bool:
    short = name.partition(".")[2]
    return any(fnmatchcase(name, pattern) or fnmatchcase(short, pattern) for pattern in patterns)


def read_op_list(items: Sequence[str]) -> list[str]:
    """The patterns among `items`, and those in the files among them."""
    patterns = []
    for item in [items] if isinstance(items, str) else items:
        is_file = "/" in item or item.startswith("@") or item.endswith(".txt")
        if is_file or os.path.isfile(item):
            patterns += _read_file(item.removeprefix("@"))
        else:
            patterns.append(item)
    return patterns


def _read_file(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = [line.partition("#")[0] for line in file]
    except (OSError, UnicodeDecodeError) as problem:
        reason = problem.strerror if isinstance(problem, OSError) else "it is not text"
        raise Error(f"cannot read the list of ops '{path}': {reason}") from None
    return " ".join(lines).replace(",", " ").split()
