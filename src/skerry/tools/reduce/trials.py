"""Running a test on one candidate, in a process group that can be ended at any moment."""

from __future__ import annotations

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from skerry.frameworks import client
from skerry.ir.diagnostics import Error


class TrialResult(NamedTuple):
    """How a test ended. Candidates with one `kind` show the same fault; `detail` is for people."""

    kind: str
    detail: str = ""


Test = Callable[[str], TrialResult]
"""Takes the path of a candidate."""

TIMED_OUT = TrialResult("it runs out of time")


def inputs_beside(path: str) -> str:
    """Where the arrays for the module at `path` go."""
    return f"{os.path.splitext(path.removesuffix('.gz'))[0]}.inputs.npz"


class Trial:
    """A test that has been started on `text`, with a folder of its own inside `folder`."""

    def __init__(
        self, test: Test, text: Iterable[bytes], inputs: bytes | None, folder: str, timeout: float
    ) -> None:
        if not hasattr(os, "fork"):
            raise Error("the reducer needs a POSIX system, such as Linux or macOS")
        self._folder = tempfile.mkdtemp(dir=folder)
        path = os.path.join(self._folder, "candidate.mlir")
        with open(path, "wb") as file:
            file.writelines(text)
        if inputs is not None:
            with open(inputs_beside(path), "wb") as file:
                file.write(inputs)
        self._answers, answer = multiprocessing.Pipe(duplex=False)
        self._is_stopped = False
        self._process = multiprocessing.get_context("fork").Process(
            target=_run_as_child, args=(test, path, timeout, answer)
        )
        with answer:
            self._process.start()
        self._group = self._process.pid or 0
        # The child does this too, so that the group exists whichever of the two runs first.
        with suppress(OSError):
            os.setpgid(self._group, self._group)

    def outcome(self) -> TrialResult:
        """Wait for the test to end."""
        try:
            result, frameworks = self._answers.recv()
        except EOFError:
            status = self.stop()
            is_late = status == -signal.SIGALRM
            return TIMED_OUT if is_late else TrialResult(f"it dies with status {status}")
        self.stop()
        # The checker needed these, and would import them again for every later test.
        for framework in frameworks:
            client.preload(framework, "reduce")
        return TrialResult(*result)

    def stop(self) -> int | None:
        """End the test and all that it started, and return its exit status."""
        if not self._is_stopped:
            self._is_stopped = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
            self._process.join()
            self._answers.close()
            shutil.rmtree(self._folder, ignore_errors=True)
        return self._process.exitcode


def _run_as_child(test: Test, path: str, timeout: float, answer: Connection) -> None:
    """The child keeps its own time, so that a verdict does not depend on how busy the parent is."""
    os.setpgid(0, 0)
    nowhere = open(os.devnull, "r+")  # noqa: SIM115 (lives as the child)
    for descriptor in range(3):
        os.dup2(nowhere.fileno(), descriptor)
    sys.stdout = sys.stderr = nowhere
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    result = test(path)
    signal.setitimer(signal.ITIMER_REAL, 0)
    answer.send((result, client.started_frameworks()))
