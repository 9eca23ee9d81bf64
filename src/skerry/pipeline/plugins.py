"""Loading users' Python files, and showing their exceptions without our own frames."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader

from skerry import files
from skerry.ir.diagnostics import Error

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep


def load_file(path: str) -> None:
    """Run the Python file `path`, so that it can register passes and ops."""
    if not os.path.isfile(path):
        raise Error(f"cannot load '{path}': there is no such file")
    files.note_input(path, "plug-in")
    name = f"skerry_plugin_{len(sys.modules)}"
    loader = SourceFileLoader(name, os.path.abspath(path))
    specification = importlib.util.spec_from_loader(name, loader)
    assert specification is not None
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    # Last, so that the file finds its neighbours and they hide nothing else.
    sys.path.append(os.path.dirname(loader.path))
    try:
        loader.exec_module(module)
    except Exception as error:
        raise Error(f"cannot load '{path}'\n{users_traceback(error)}") from error


def users_traceback(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame)]
    heading = ["Traceback (most recent call last):\n"] if frames else []
    lines = [*heading, *traceback.format_list(frames), *traceback.format_exception_only(error)]
    return "".join(lines).rstrip()


def was_raised_by_user(error: BaseException) -> bool:
    return _is_users(traceback.extract_tb(error.__traceback__)[-1])


def _is_users(frame: traceback.FrameSummary) -> bool:
    # Compiled modules give their frames a relative path.
    ours = (_PACKAGE, "<frozen", "src/skerry/", "skerry/")
    return not frame.filename.startswith(ours)
