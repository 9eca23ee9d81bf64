"""Running the parts of a split folder on the user's own back end, against the reference."""

from __future__ import annotations

import re
import shlex
import signal
import subprocess
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final

from skerry import files
from skerry.analysis.calls import CallGraph
from skerry.checker.numerics import tolerances
from skerry.checker.numerics.reference import Reference
from skerry.formats.loading import load
from skerry.interpreter.execution import Entry
from skerry.interpreter.numerics import is_inexact, type_text
from skerry.interpreter.parameters import Parameter, fitted
from skerry.interpreter.runtime import Array, Step, regrouped
from skerry.interpreter.seeded_inputs import SeededInputs
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning, clip, counted
from skerry.tools.excerpts import printable
from skerry.tools.split.folders import Json, file_digest
from skerry.tools.split.recorded_arrays import arrays_of, load_arrays, save_arrays

_PLACEHOLDER: Final = r"\{(module|inputs|outputs)\}"
_MOST_LINES_SHOWN: Final = 20


class _StartError(Error):
    """The command is at fault, and not one module."""


class BackEnd:
    """A `command` that runs one module. Each answer is compared with the reference's on the same
    inputs, so an error in one part is not blamed on the next.

    Floats may differ by their rounding error or, if either is given, by `atol + rtol * |expected|`.
    """

    def __init__(
        self, command: str, folder: Path, rtol: float | None = None, atol: float | None = None
    ) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as problem:
            raise Error(f"cannot read the runner's command: {problem}") from None
        if "{outputs}" not in command:
            raise Error("write the runner as 'COMMAND {module} {inputs} {outputs}'")
        files.note_command(command)
        if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
            raise Error("a tolerance must be zero or more")
        self._stated = None if rtol is None and atol is None else (rtol or 0.0, atol or 0.0)
        self._folder = folder.resolve()
        self._references: dict[str, Entry] = {}
        self.runs: Counter[str] = Counter()

    def take_over(
        self, host: Module, entries: dict[Operation, Json]
    ) -> Callable[[Step], list[Any] | None]:
        """A hook that sends each partition of the stitched `host` here."""
        calls = CallGraph(host)
        entry_of = {call: entries[callee] for callee in entries for call in calls.callers(callee)}

        def send(step: Step) -> list[Any] | None:
            if step.op not in entry_of or step.op.record.call is None:
                return None
            results = self.run(entry_of[step.op], arrays_of(step.operands))
            return regrouped(step.op.result_types, iter(results))

        return send

    def try_each(self, entries: list[Json], seed: int) -> Iterator[Error | None]:
        """Run each module alone, on its saved inputs or else on seeded ones. Yields its failure."""
        for entry in entries:
            try:
                reference = self._reference(entry)
                seeded = SeededInputs(reference.parameters, [reference.module], seed)
                self.run(
                    entry, self._saved(entry, "inputs") if entry.get("arrays") else seeded.draw(0)
                )
            except _StartError:
                raise
            except Error as error:
                yield error
            else:
                yield None

    def run(self, entry: Json, arrays: list[Array]) -> list[Array]:
        """The back end's results. Raises `Error` if it fails or they differ."""
        self.runs[entry["name"]] += 1
        if self.runs[entry["name"]] == 1:
            self._check_edits(entry)
        return self._compared(entry, arrays, None)

    def _check_edits(self, entry: Json) -> None:
        """The reference reads the same file, so only saved arrays can show a fault in an edit."""
        self._reference(entry)
        if file_digest(self._folder / entry["module"]) == entry["sha256"]:
            return
        if entry.get("arrays"):
            try:
                self._compared(entry, self._saved(entry, "inputs"), self._saved(entry, "outputs"))
            except Error as error:
                message = f"'{entry['module']}' was edited, so it ran on the split's saved arrays"
                error.diagnostics.append(Diagnostic(message, severity="note"))
                raise
        else:
            message = (
                f"'{entry['module']}' has changed since the split, and is its own reference: "
                "split with --inputs to compare it with the original"
            )
            warnings.warn(PassWarning(Diagnostic(message, severity="warning")), stacklevel=2)

    def _compared(self, entry: Json, arrays: list[Array], saved: list[Array] | None) -> list[Array]:
        reference = self._reference(entry)
        if len(arrays) != len(reference.parameters):
            raise self._failure(entry, "takes values that no array can stand for")
        arrays = reference.fit(arrays)
        outcome = reference.run(arrays)
        if any(value is not arrays[place] for place, value in outcome.variables.items()):
            raise self._failure(entry, "changes a variable, which a runner cannot give back")
        own = arrays_of(outcome.results)
        expected = own if saved is None else self._like(own, saved, entry)
        found = self._like(own, self._ask(entry, arrays), entry)
        for limits in self._tolerances(reference, arrays, own):
            wrong = list(map(tolerances.mismatch, expected, found, limits))
            if not any(wrong):
                return found
        index = next(index for index, mismatch in enumerate(wrong) if mismatch)
        raise self._failure(entry, f"differs from the reference: result {index}, {wrong[index]}")

    def _tolerances(
        self, reference: Entry, arrays: list[Array], own: list[Array]
    ) -> Iterator[list[Array]]:
        """Ever wider ones, since measuring the rounding error takes further runs."""
        if self._stated is not None:
            rtol, atol = self._stated
            yield [(atol + rtol * tolerances.magnitude(a)) * is_inexact(a.dtype) for a in own]
            return
        least = [tolerances.last_places(array, array) for array in own]
        yield least

        def run(entry: Entry, given: list[Array]) -> dict[str, Array]:
            return {str(at): array for at, array in enumerate(arrays_of(entry.run(given).results))}

        named = {str(at): array for at, array in enumerate(own)}
        for errors in Reference(reference, run).allowed_errors(arrays, named):
            yield [floor + error for floor, error in zip(least, errors.values(), strict=True)]

    def _ask(self, entry: Json, arrays: list[Array]) -> list[Array]:
        with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
            paths = {
                "module": self._folder / entry["module"],
                "inputs": Path(scratch, f"{Path(entry['module']).stem}.in.npz"),
                "outputs": Path(scratch, f"{Path(entry['module']).stem}.out.npz"),
            }
            save_arrays(paths["inputs"], arrays)
            line = [re.sub(_PLACEHOLDER, lambda key: str(paths[key[1]]), w) for w in self._words]
            try:
                done = subprocess.run(
                    line,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    check=False,
                )
            except OSError as problem:
                raise _StartError(
                    f"cannot start the runner '{line[0]}': {problem.strerror}"
                ) from None
            if done.returncode == 0 and paths["outputs"].exists():
                try:
                    return load_arrays(paths["outputs"])
                except Error as error:
                    raise self._failure(entry, f"failed: {error.diagnostics[0].message}") from None
        ending = f"exited with status {done.returncode}" if done.returncode else "wrote no outputs"
        if done.returncode < 0:
            ending = f"died of signal {-done.returncode} ({signal.strsignal(-done.returncode)})"
        said = done.stdout.decode(errors="replace").splitlines()[-_MOST_LINES_SHOWN:]
        shown = "".join([f"\n  {clip(printable(line), 300)}" for line in said])
        raise self._failure(entry, f"failed: the runner {ending}{shown}")

    def _like(self, own: list[Array], given: list[Array], entry: Json) -> list[Array]:
        """`given` with the dtypes of `own`, which a file may have lost."""
        if len(given) != len(own):
            problem = f"has {counted(len(own), 'result')}, but the runner gave {len(given)}"
            raise self._failure(entry, problem)
        function, arrays = self._reference(entry).function, []
        for index, (model, array) in enumerate(zip(own, given, strict=True)):
            try:
                arrays.append(
                    fitted(function, Parameter(0, (), model.shape, model.dtype, False), array)
                )
            except Error:
                problem = f"result {index} is {type_text(array)}, not {type_text(model)}"
                raise self._failure(entry, f"differs from the reference: {problem}") from None
        return arrays

    def _reference(self, entry: Json) -> Entry:
        if entry["module"] not in self._references:
            self._references[entry["module"]] = Entry(load(self._folder / entry["module"]))
        return self._references[entry["module"]]

    def _saved(self, entry: Json, which: str) -> list[Array]:
        return load_arrays(self._folder / entry["arrays"][which])

    def _failure(self, entry: Json, problem: str) -> Error:
        name, layers = entry["name"], entry.get("layers") or []
        facts = [] if entry["module"] == f"{name}.mlir" else [f"in {entry['module']}"]
        facts += [f"call {self.runs[name]}"] if self.runs[name] > 1 else []
        facts += [" .. ".join(dict.fromkeys(map(str, [layers[0], layers[-1]])))] if layers else []
        detail = f" ({printable(', '.join(facts))})" if facts else ""
        return Error(f"{printable(name)}{detail} {problem}")
