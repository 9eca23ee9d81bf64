"""Running a test on one candidate, in a process group that can be ended at any moment."""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn

from skerry.frameworks import client
from skerry.ir.diagnostics import Error
from skerry.ir.strings import to_bytes


class Outcome(NamedTuple):
    """How a test ended. Candidates with one `kind` show the same fault; `detail` is for people."""

    kind: str
    detail: str = ""


Test = Callable[[str], Outcome]
"""Takes the path of a candidate."""

TIMED_OUT = Outcome("it runs out of time")


class Trial:
    """A test that has been started on `text`, with a folder of its own inside `folder`."""

    def __init__(self, test: Test, text: str, folder: str, timeout: float) -> None:
        if not hasattr(os, "fork"):
            raise Error("the reducer needs a POSIX system, such as Linux or macOS")
        self._folder = tempfile.mkdtemp(dir=folder)
        path = os.path.join(self._folder, "candidate.mlir")
        with open(path, "wb") as file:
            file.write(to_bytes(text))
        self._reading, writing = os.pipe()
        self._status: int | None = None
        self._process = os.fork()
        if self._process == 0:
            _run_as_child(test, path, timeout, writing)
        os.close(writing)
        # The child does this too, so that the group exists whichever of the two runs first.
        with suppress(OSError):
            os.setpgid(self._process, self._process)

    def outcome(self) -> Outcome:
        """Wait for the test to end."""
        with open(self._reading, "rb", closefd=False) as pipe:
            answer = pipe.read()
        status = self.stop()
        if answer:
            outcome, frameworks = json.loads(answer)
            # The checker needed these, and would import them again for every later test.
            for framework in frameworks:
                client.preload(framework, "reduce")
            return Outcome(*outcome)
        return TIMED_OUT if status == -signal.SIGALRM else Outcome(f"it dies with status {status}")

    def stop(self) -> int:
        """End the test and all that it started, and return its exit status."""
        if self._status is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._process, 0)[1])
            os.close(self._reading)
            shutil.rmtree(self._folder, ignore_errors=True)
        return self._status


def _run_as_child(test: Test, path: str, timeout: float, answer: int) -> NoReturn:
    """The child keeps its own time, so that a verdict does not depend on how busy the parent is."""
    status = 1
    try:
        os.setpgid(0, 0)
        with open(os.devnull, "r+") as nowhere:
            for descriptor in range(3):
                os.dup2(nowhere.fileno(), descriptor)
            sys.stdout = sys.stderr = nowhere
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, timeout)
            outcome = test(path)
            signal.setitimer(signal.ITIMER_REAL, 0)
        os.write(answer, json.dumps([outcome, client.started_frameworks()]).encode())
        status = 0
    finally:
        os._exit(status)
