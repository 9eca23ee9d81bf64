"""The optional extras: whether one is installed, and how to get it."""

from __future__ import annotations

from skerry.ir.diagnostics import Error


def is_installed(extra: str) -> bool:
    from importlib.util import find_spec

    return find_spec(extra) is not None


def require(extra: str, task: str) -> None:
    """Raise `Error` unless the package of the optional `extra` is installed."""
    if not is_installed(extra):
        raise missing(extra, task)


def missing(extra: str, task: str) -> Error:
    return Error(
        f"cannot {task} without the '{extra}' extra: pip install 'skerry[{extra}]' "
        f"(in a clone of Skerry: pip install '.[{extra}]')"
    )
