"""What makes a candidate interesting: a command that succeeds, or a fault of a pass or back end."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from skerry import files
from skerry.formats.loading import load
from skerry.ir.diagnostics import Error, clip
from skerry.pipeline.borrowed import preload_wheels
from skerry.pipeline.checking import CheckEach
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.runner import VerifyEach, run_steps
from skerry.pipeline.steps import Step
from skerry.tools.reduce.trials import Test, TrialResult, inputs_beside

_SHOWN_OUTPUT = 1000
_SUCCESS = "the command exits with status 0"
_NO_FAULT = "every pass succeeds, and the checker finds no difference"
_UNDECIDED = "every pass succeeds, but the checker cannot tell whether the program has changed"
_AGREES = "the back end agrees with the reference"
_DIFFERS = "the back end differs from the reference"
_FAILS = "the back end fails"
_UNREADABLE = "it cannot be read back"
_PARTICULARS = r'[@%^](?:"[^"]*"|[\w$.#-]+)|(?:tensor|tuple|![\w.]+)<.*>|\b\d+\b'


class Interest(NamedTuple):
    """A `test`, and which kinds of its outcomes on the input are worth reducing."""

    test: Test
    accepts: Callable[[str], bool]


def command_succeeds(command: str, has_inputs: bool = False) -> Interest:
    """`command` is for the shell. `{}` stands for the candidate, and `{inputs}` for its arrays."""
    if "{}" not in command:
        raise Error("the test command needs {} where the name of the file goes")
    if has_inputs and "{inputs}" not in command:
        raise Error("with --inputs, the test command needs {inputs} where the .npz file goes")
    if "{inputs}" in command and not has_inputs:
        raise Error("the test command has {inputs}, which needs --inputs")
    files.note_command(command)
    return Interest(lambda path: _run_command(command, path), lambda kind: kind == _SUCCESS)


def back_end_is_wrong(command: str, rtol: float | None, atol: float | None) -> Interest:
    """`command` is a runner, as for `skerry run`. It fails, or gives wrong results."""
    from skerry.tools.split.back_ends import BackEnd
    from skerry.tools.split.folders import file_digest
    from skerry.tools.split.recorded_arrays import load_arrays

    def test(path: str) -> TrialResult:
        file = Path(path)
        entry = {"name": file.stem, "module": file.name, "sha256": file_digest(file)}
        try:
            arrays = load_arrays(Path(inputs_beside(path)))
            BackEnd(command, file.parent, rtol, atol).run(entry, arrays)
        except Error as error:
            message = error.diagnostics[0].message.removeprefix(f"{file.stem} ")
            if message.startswith("failed: "):
                last = message.removeprefix("failed: ").splitlines()[-1].replace(path, "_")
                return TrialResult(f"{_FAILS}: {re.sub(_PARTICULARS, '_', last).strip()}", message)
            return TrialResult(_DIFFERS if message.startswith("differs") else message)
        return TrialResult(_AGREES)

    BackEnd(command, Path(), rtol, atol)  # This refuses a wrong command before anything runs.
    return Interest(test, lambda kind: kind.startswith((_DIFFERS, _FAILS)))


def pipeline_fails(pipeline: str, timeout: float) -> Interest:
    """A pass reports an error, crashes, hangs, or leaves the module invalid or different."""
    steps = parse_pipeline(pipeline)
    if not steps:
        raise Error("the failing pipeline names no pass")
    for step in steps:
        step.note_files()
    preload_wheels(steps)
    harmless = (_NO_FAULT, _UNDECIDED, _UNREADABLE)
    # A slow check must end as undecided before the try runs out of time, which would be a hang.
    test = partial(_run_pipeline, steps, timeout / 2)
    return Interest(test, lambda kind: kind not in harmless)


def _run_command(command: str, path: str) -> TrialResult:
    quoted = {"": shlex.quote(path), "inputs": shlex.quote(inputs_beside(path))}
    # Quotes that the user put around the braces would undo ours.
    line = re.sub(r"""(["']?)\{(inputs|)\}\1""", lambda found: quoted[found[2]], command)
    # A pipe would stay open for as long as any process that the command left behind.
    with tempfile.TemporaryFile() as output:
        status = subprocess.call(line, shell=True, stdout=output, stderr=output)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN_OUTPUT))
        tail = output.read(_SHOWN_OUTPUT).decode(errors="replace").strip()
    return TrialResult(f"the command exits with status {status}", tail)


def _run_pipeline(steps: Sequence[Step], time_limit: float, path: str) -> TrialResult:
    try:
        module = load(path)
    except Error as error:
        return TrialResult(_UNREADABLE, clip(str(error), _SHOWN_OUTPUT))
    checker = CheckEach(allows_undecided=True, time_limit=time_limit)
    for number, step in enumerate(steps, 1):
        try:
            run_steps(module, [step], [checker, VerifyEach()])
        except Exception as error:
            culprit = f"pass '{step.name}'" + (f" (number {number})" if len(steps) > 1 else "")
            if step in checker.verdicts:
                return TrialResult(f"{culprit} changes what the program does")
            return TrialResult(f"{culprit} {_failure(step, error)}")
    doubts = [str(verdict) for verdict in checker.verdicts.values() if not verdict]
    return TrialResult(_UNDECIDED, doubts[0]) if doubts else TrialResult(_NO_FAULT)


def _failure(step: Step, error: Exception) -> str:
    """What went wrong, without the names, types and counts that change as a module shrinks."""
    if not isinstance(error, Error):
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        return f"raises {type(error).__name__} at {place}"
    message = re.sub(_PARTICULARS, "_", error.diagnostics[0].message.partition("\n")[0])
    return f"{'fails' if step.seconds is None else 'leaves the module invalid'}: {message}"
