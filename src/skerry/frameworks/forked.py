"""Workers that are forks of a process which has imported their framework and never used it."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from contextlib import suppress
from typing import IO

from skerry.frameworks import server

_preloaded: set[str] = set()


def is_preloaded(framework: str) -> bool:
    return framework in _preloaded


def import_quietly(framework: str, environment: dict[str, str]) -> None:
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


class ForkedWorker:
    """A running worker, with the members of `subprocess.Popen` that the client uses.

    `watched` and `held` are the worker's and the parent's ends of the lifeline.
    """

    def __init__(
        self, framework: str, environment: dict[str, str], watched: int, held: int, log: IO[bytes]
    ) -> None:
        (requests, to_worker), (from_worker, replies) = os.pipe(), os.pipe()
        self.returncode: int | None = None
        self._id = os.fork()
        if self._id == 0:
            try:
                for standard, descriptor in enumerate((requests, replies, log.fileno())):
                    os.dup2(descriptor, standard)
                for descriptor in (held, to_worker, from_worker):
                    os.close(descriptor)
                _set_environment(environment)
                server.serve(framework, watched)
            finally:
                os._exit(1)
        os.close(requests)
        os.close(replies)
        self.stdin, self.stdout = os.fdopen(to_worker, "wb", 0), os.fdopen(from_worker, "rb", 0)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self, timeout: float | None = None) -> int | None:
        return self._reap(0)

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self._id, signal.SIGKILL)

    def _reap(self, options: int) -> int | None:
        if self.returncode is None:
            try:
                ended, status = os.waitpid(self._id, options)
            except ChildProcessError:
                ended, status = self._id, 0
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode
