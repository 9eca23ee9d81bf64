"""A framework's worker: it calls the functions that `client.py` names, one request at a time."""

from __future__ import annotations

import enum
import fcntl
import importlib
import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from types import ModuleType

from skerry.frameworks.connection import Message, ReceivedMessage
from skerry.ir.diagnostics import Error

_FRAMEWORK_PACKAGES = ("tensorflow", "jax", "jaxlib", "torch", "torchax")
_WRONG_CALL = ("incompatible function arguments", "unexpected keyword", "positional argument")


class Status(enum.Enum):
    RETURNED = enum.auto()
    RAISED = enum.auto()
    CHANGED_API = enum.auto()


def serve(framework: str, connection: Connection, lifeline: int) -> None:
    """Answer requests until the parent goes. Standard error is the log."""
    _die_with_parent(lifeline)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(Exception):  # The first answer tells of a failure.
        importlib.import_module(framework)
    while True:
        try:
            request = ReceivedMessage(connection)
        except EOFError:
            os._exit(0)
        _answer(framework, request).send(connection)
        del request  # It may hold gigabytes while the worker waits.


def logged() -> str:
    """What has been printed since the request came. The client gives standard error a file."""
    return os.pread(2, os.fstat(2).st_size, 0).decode(errors="replace")


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel end this process when the other end of the pipe `lifeline` closes.

    A watching thread would not do, because a framework's pass may hold the GIL for ever.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    try:
        os.read(lifeline, 1)
    except BlockingIOError:
        return
    sys.exit()


def _answer(framework: str, request: ReceivedMessage) -> Message:
    try:
        importlib.import_module(framework)
    except Exception as error:
        problem = f"{framework} is installed, but importing it fails: {error}"
        return Message((Status.RAISED, problem))
    try:
        function, arguments, folder = request.load()
        os.chdir(folder)
        module, _, name = function.partition(":")
        result = getattr(importlib.import_module(module), name)(*arguments)
        return Message((Status.RETURNED, result))
    except Exception as error:
        return Message(classify(error))


def classify(error: Exception) -> tuple[Status, str]:
    return Status.CHANGED_API if _is_changed_api(error) else Status.RAISED, _message(error)


def _message(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error).removeprefix("error: ")
    is_terse = isinstance(error, (LookupError, AssertionError)) or not str(error)
    message = f"{type(error).__name__}: {error}" if is_terse else str(error).strip()
    if os.environ.get("SKERRY_TRACEBACK"):
        import traceback

        message += "\n" + "".join(traceback.format_tb(error.__traceback__, -4))
    return message


def _is_changed_api(error: Exception) -> bool:
    """Whether `error` says that a module, name or parameter of the framework is not there."""
    if isinstance(error, ImportError):
        return _is_framework(error.name or "")
    if isinstance(error, AttributeError):
        owner = error.obj
        module = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
        return _is_framework(module)
    return isinstance(error, TypeError) and any(words in str(error) for words in _WRONG_CALL)


def _is_framework(module: str) -> bool:
    return module.partition(".")[0] in _FRAMEWORK_PACKAGES
