"""The door to TensorFlow, JAX and PyTorch: one worker process for each, started once and kept.

Each framework carries its own LLVM, logs freely and can crash on bad input, so neither runs in
the caller's process. `server.py` is the other end.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeAlias
from weakref import WeakSet

from skerry.frameworks import extras
from skerry.frameworks.connection import Message, ReceivedMessage
from skerry.frameworks.server import Status, classify, serve
from skerry.ir.diagnostics import Diagnostic, Error, clip

TITLES = {"tensorflow": "TensorFlow", "jax": "JAX", "torch": "PyTorch"}
_START = """import sys; sys.path[:] = sys.argv[4:]
from skerry.frameworks.server import Connection, serve
serve(sys.argv[1], Connection(int(sys.argv[2])), int(sys.argv[3]))"""
_SETTINGS = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "JAX_ENABLE_X64": "1",
    "JAX_PLATFORMS": "cpu",
    "PYTHONWARNINGS": "ignore",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_USERS_OWN = (
    *("JAX_", "JAXLIB_", "XLA_", "PJRT_", "TPU_", "LIBTPU_", "MLIR_"),
    *("TF_", "TF2_", "AUTOGRAPH_", "KERAS_", "ONEDNN_", "DNNL_", "MKLDNN_"),
)
"""Prefixes of the variables that set up the user's own framework. A worker gets none of them."""
_DEVICES = 8
_LOG_TAIL = 1 << 16
_while_waiting: ContextVar[Callable[[], None] | None] = ContextVar("while waiting", default=None)

Process: TypeAlias = "subprocess.Popen[bytes] | BaseProcess"


class RefusedError(Error):
    """The function raised an exception in the worker. `reason` is its whole message."""

    def __init__(self, problem: str | list[Diagnostic], reason: str = "") -> None:
        super().__init__(problem)
        self.reason = reason


class CrashError(Error):
    """The worker died. The next request starts another, without the state that this one kept."""


class ChangedApiError(Error):
    """The installed framework lacks something private that Skerry uses."""


def ask(framework: str, function: str, *arguments: object, task: str) -> Any:
    """Call `function`, written "package.module:name", in the worker of `framework`.

    The arguments and the result are pickled. The worker shares the caller's current folder, and
    its modules keep their state between calls. Errors read "cannot {task}: ...".
    """
    extras.require(framework, task)
    return _workers[framework].ask(function, arguments, task)


def start(framework: str) -> None:
    """Let the worker import its framework while the caller prepares the first request."""
    if extras.is_installed(framework):
        _workers[framework].start()


def keep_for(framework: str, owner: object) -> None:
    """Say that `owner` has state in the worker, which must last as long as `owner` does."""
    _workers[framework].owners.add(owner)


def make_room(framework: str) -> None:
    """Stop an idle worker before this process imports its framework, so that only one is held.

    The next request starts another.
    """
    if sys.modules.get(framework) is None:
        _workers[framework].stop_if_idle()


@contextmanager
def working_here(framework: str, task: str) -> Iterator[None]:
    """Report failures as `ask` does, for work on live objects, which stay in this process."""
    if sys.modules.get(framework) is None:
        extras.require(framework, task)
    try:
        yield
    except (Error, Warning, MemoryError):
        raise
    except Exception as error:
        raise _error(framework, task, *classify(error)) from error


@contextmanager
def interrupted_by(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` now and then while a worker is busy. If it raises, the worker is stopped."""
    token = _while_waiting.set(check)
    try:
        yield
    finally:
        _while_waiting.reset(token)


def require_devices(count: int) -> None:
    """Give JAX's worker at least `count` CPU devices. It has 8; more restart it."""
    _workers["jax"].require_devices(count)


def preload(framework: str, task: str) -> None:
    """Import `framework` here, so that its workers start at once, as forks of this process.

    This is for a command that forks often and runs no framework code itself, as the reducer does.
    """
    extras.require(framework, task)
    if framework not in _preloaded:
        _import_quietly(framework, _workers[framework].environment())


def started_frameworks() -> list[str]:
    return [framework for framework, worker in _workers.items() if worker.is_started]


def stop_workers() -> None:
    for worker in _workers.values():
        worker.stop()


class _Worker:
    def __init__(self, framework: str) -> None:
        self._framework = framework
        self._devices = _DEVICES
        self._lock = threading.Lock()
        self._process: Process | None = None
        self.owners: WeakSet[object] = WeakSet()

    @property
    def is_started(self) -> bool:
        return self._process is not None

    def ask(self, function: str, arguments: tuple[object, ...], task: str) -> Any:
        with self._lock:
            status, value = self._exchange((function, arguments, _current_folder()), task)
        if status is not Status.RETURNED:
            raise _error(self._framework, task, status, value)
        return value

    def start(self) -> None:
        with self._lock:
            self._process = self._process or self._start()

    def require_devices(self, count: int) -> None:
        with self._lock:
            if count > self._devices:
                self._devices = count
                self.stop()

    def environment(self) -> dict[str, str]:
        kept = {name: text for name, text in os.environ.items() if not name.startswith(_USERS_OWN)}
        return kept | _SETTINGS | {"JAX_NUM_CPU_DEVICES": str(self._devices)}

    def stop(self) -> None:
        process = self._process
        if process is not None:
            process.kill()
            _exit_status(process, None)
            self.disown()

    def stop_if_idle(self) -> None:
        if self.owners:
            gc.collect()  # A run that has ended may be garbage that is not yet collected.
        if self._lock.acquire(blocking=False):
            try:
                if not self.owners:
                    self.stop()
            finally:
                self._lock.release()

    def disown(self) -> None:
        """Close this process's ends of the pipes, and forget the worker."""
        process, self._process = self._process, None
        if process is not None:
            if isinstance(process, subprocess.Popen):
                process.poll()  # a forked child learns here that it has no such process to wait for
            for end in (self._connection, self._lifeline, self._log):
                end.close()

    def _exchange(self, content: object, task: str) -> tuple[Status, Any]:
        request = Message(content)
        if self._process is None or _exit_status(self._process, 0) is not None:
            self.disown()
            self._process = self._start()
        self._log.truncate(0)
        try:
            request.send(self._connection)
            while (check := _while_waiting.get()) and not self._connection.poll(0.5):
                check()
            reply = ReceivedMessage(self._connection)
        except (EOFError, OSError):
            problem = f"cannot {task}: {self._describe_crash(self._process)}"
            self.stop()
            raise CrashError(problem) from None
        except BaseException:
            self.stop()  # or its late reply would answer the next request
            raise
        status, value = reply.load()
        return status, value

    def _start(self) -> Process:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (lives as the worker)
        self._connection, theirs = multiprocessing.Pipe()
        watched, self._lifeline = multiprocessing.Pipe(duplex=False)
        with theirs, watched:
            # JAX fixes its number of devices when it is imported.
            if self._framework in _preloaded and self._devices == _DEVICES:
                fork = multiprocessing.get_context("fork").Process(
                    target=self._serve_in_fork, args=(theirs, watched), daemon=True
                )
                fork.start()
                return fork
            # `multiprocessing` would spawn by running the user's script again.
            ends = [theirs.fileno(), watched.fileno()]
            # The script's folder comes last, so that a file of the user's hides no library.
            paths = [os.path.abspath(path) for path in (*sys.path[1:], *sys.path[:1])]
            return subprocess.Popen(
                [sys.executable, "-P", "-c", _START, self._framework, *map(str, ends), *paths],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=self.environment(),
                pass_fds=ends,
            )

    def _serve_in_fork(self, connection: Connection, lifeline: Connection) -> None:
        self._connection.close()
        self._lifeline.close()
        os.dup2(self._log.fileno(), 2)
        _set_environment(self.environment())
        serve(self._framework, connection, lifeline.fileno())

    def _describe_crash(self, process: Process) -> str:
        status = _exit_status(process, 5) or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL))
        lines = self._log.read().decode(errors="replace").splitlines()
        telling = ("Check failed", "Assertion", "LLVM ERROR", "what():", "Error: ")
        last_words = [line for line in lines if any(word in line for word in telling)]
        said = f": {clip(last_words[-1].strip(), 400)}" if last_words else ""
        return f"{TITLES[self._framework]} crashed ({cause}){said}"


def _exit_status(process: Process, timeout: float | None) -> int | None:
    if isinstance(process, BaseProcess):
        process.join(timeout)
        return process.exitcode
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout)
    return process.returncode


def _error(framework: str, task: str, status: Status, message: str) -> Error:
    if status is Status.CHANGED_API:
        return ChangedApiError(
            f"cannot {task}: a private API that Skerry uses has changed in "
            f"{TITLES[framework]} {extras.version(framework)}: {message}"
        )
    return RefusedError(f"cannot {task}: {clip(message, 2000)}", message)


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.sep


def _leave_workers_to_parent() -> None:
    for framework, worker in _workers.items():
        worker.disown()
        _workers[framework] = _Worker(framework)


# Workers that are forks of a process which has imported their framework and never used it


_preloaded: set[str] = set()


def _import_quietly(framework: str, environment: dict[str, str]) -> None:
    """If the import fails, workers start in the usual way, and say why."""
    if framework in sys.modules and not _preloaded:
        return  # The user imported it, so a fork would have the user's settings.
    own = dict(os.environ)
    _set_environment(environment)
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere, suppress(Exception):
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module(framework)
            _preloaded.add(framework)
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        _set_environment(own)


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)


_workers = {framework: _Worker(framework) for framework in TITLES}
atexit.register(stop_workers)
os.register_at_fork(after_in_child=_leave_workers_to_parent)
