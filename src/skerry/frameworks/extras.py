"""The optional extras: whether one is installed, and how to get it."""

from __future__ import annotations

import sys

from skerry.ir.diagnostics import Error

_found: set[str] = set()


def is_installed(extra: str) -> bool:
    from importlib.util import find_spec

    # Each request to a worker asks, and a search of the path costs as much as a small request.
    if extra in _found and extra not in sys.modules:
        return True
    if find_spec(extra) is None:
        return False
    _found.add(extra)
    return True


def version(package: str) -> str:
    """The installed version of `package`, found without importing it."""
    from importlib.metadata import distributions

    names = [package, *[f"{package}-{flavour}" for flavour in ("cpu", "tpu", "aarch64")]]
    found = [installed for name in names for installed in distributions(name=name)]
    return found[0].version if found else "(of an unknown version)"


def require(extra: str, task: str) -> None:
    """Raise `Error` unless the package of the optional `extra` is installed."""
    if not is_installed(extra):
        raise missing(extra, task)


def missing(extra: str, task: str) -> Error:
    return Error(
        f"cannot {task} without the '{extra}' extra: pip install 'skerry[{extra}]' "
        f"(in a clone of Skerry: pip install '.[{extra}]')"
    )
