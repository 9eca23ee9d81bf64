"""Run a module on the CPU: StableHLO, TensorFlow's dialects, or both.

FILE may be a folder that `skerry split` wrote, whose parts --runner sends to your own back end.

Exits with 1 if it cannot run, if one of its checks fails, or if a NaN that was sought is found.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from skerry import files
from skerry.cli.arguments import add_input, add_tolerances, count
from skerry.cli.terminal import load_input, progress, show, writing_progress
from skerry.dialects.tf_saved_model import ORDERED
from skerry.frameworks import client
from skerry.frameworks.tensorflow.signatures import is_tensorflow
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry, RunResult
from skerry.interpreter.nan_search import NanSearch
from skerry.interpreter.npz import in_order, write_npz
from skerry.interpreter.numerics import range_text, type_text
from skerry.interpreter.runtime import Array, Step
from skerry.interpreter.seeded_inputs import SeededInputs
from skerry.ir.attributes import UNIT
from skerry.ir.diagnostics import Diagnostic, Error, counted
from skerry.passes.tf.executor.feeds_and_fetches import with_default_ends
from skerry.passes.weights.embed_weights import embed_weights
from skerry.tools.entry_weights import takes_file
from skerry.tools.excerpts import printable
from skerry.tools.split.back_ends import BackEnd
from skerry.tools.split.folders import MANIFEST, entries_of, files_of, read_manifest
from skerry.tools.split.standalone import stitched

_RESULTS = "results"
_MOST_ROWS = 40
_SECONDS_BETWEEN_COUNTS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--inputs", metavar="IN.npz", help="the arguments, in order or by name (default: seeded)"
    )
    parser.add_argument(
        "-o", dest="output", metavar="OUT.npz", help="save the results (default: print a table)"
    )
    parser.add_argument("--function", metavar="NAME", help="the function to run (default: main)")
    parser.add_argument("--seed", type=count, default=0, help="chooses the seeded inputs")
    parser.add_argument(
        "--find-nan", action="store_true", help="name the op whose NaN reaches a result"
    )
    parser.add_argument(
        "--find-inf", action="store_true", help="name the op whose infinity reaches a result"
    )
    weights = parser.add_mutually_exclusive_group()
    for flag, meaning in (
        ("--weights", "what --externalize-weights took out (default: the file that FILE names)"),
        ("--swap-weights", "other weights of the same names and types, such as fine-tuned ones"),
    ):
        weights.add_argument(flag, metavar="FILE.safetensors", help=meaning)
    weights.add_argument("--seed-weights", action="store_true", help="make the weights up")
    add_runner_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = FolderRun.of(arguments)
    if folder and not folder.has_host:
        return folder.try_each_op(arguments.seed)
    module = folder.host if folder else load_input(arguments.file)
    if arguments.output is not None:
        files.claim(arguments.output, _RESULTS)
    weights = arguments.weights or arguments.swap_weights
    if folder and arguments.inputs is None:
        saved = folder.saved_inputs()
        if not (weights or arguments.seed_weights) or takes_file(module, arguments.function, saved):
            arguments.inputs = saved
            for function in module.functions:  # Splitting saved the inputs in the host's own order.
                function.set_attr(ORDERED, UNIT)
    if not is_tensorflow(module):
        client.start("jax")
    with progress("reading the weights"):
        if weights:
            embed_weights(module, file=weights, swap=bool(arguments.swap_weights))
        elif not arguments.seed_weights and takes_file(
            module, arguments.function, arguments.inputs
        ):
            embed_weights(module)
    with progress("preparing the inputs"):
        entry = Entry(module if folder else with_default_ends(module), arguments.function)
        arrays = _inputs(entry, arguments)
    search = NanSearch(entry, arguments.find_nan, arguments.find_inf)
    is_searching = arguments.find_nan or arguments.find_inf
    with _counting_ops(entry):
        take_over = folder.take_over() if folder else None
        hooks = Hooks(take_over=take_over)
        outcome = search.run(arrays, hooks) if is_searching else entry.run(arrays, hooks)
    if folder:
        folder.report()
    if is_searching:
        _note(f"no op made {' or '.join(search.sought)}")
    outputs = _outputs(entry, outcome)
    if arguments.output is None:
        _print_table(outputs)
    else:
        with writing_progress(arguments.output), files.writing(arguments.output, _RESULTS) as file:
            write_npz(file, {key: array for key, _, array in outputs})
    return 0


def _inputs(entry: Entry, arguments: argparse.Namespace) -> list[Array]:
    def seeded() -> list[Array]:
        return SeededInputs(entry.parameters, [entry.module], arguments.seed, entry.replicas).draw(
            0
        )

    if arguments.inputs is not None:
        weights = seeded() if arguments.seed_weights else []
        made_up = (lambda parameter: weights[parameter.place]) if weights else None
        return entry.fit(
            in_order(entry.function, entry.parameters, arguments.inputs, entry.replicas, made_up)
        )
    if not entry.parameters:
        return []
    arrays = seeded()
    _note(f"without --inputs, the inputs are seeded (seed {arguments.seed})")
    for parameter, array in zip(entry.parameters, arrays, strict=True):
        if parameter.shape is None or None in parameter.shape:
            _note(f"{parameter.label} is taken to be {type_text(array)}")
    return arrays


def _outputs(entry: Entry, outcome: RunResult) -> list[tuple[str, str, Array]]:
    """The key in a file, the label in a table, and the value of each result and variable."""
    arrays = entry.result_arrays(outcome)
    outputs = [(f"arr_{index}", f"result {index}", array) for index, array in enumerate(arrays)]
    for place, value in outcome.variables.items():
        outputs.append((f"variable_{place}", f"variable in {entry.parameters[place].label}", value))
    for name, value in outcome.state.items():
        if name not in outcome.unwritten:
            outputs.append((f"state/{name}", f"variable {printable(name)}", value))
    return outputs


def _print_table(outputs: list[tuple[str, str, Array]]) -> None:
    rows = [
        (label, type_text(array), range_text(array)) for _, label, array in outputs[:_MOST_ROWS]
    ]
    widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
    for label, type, values in rows:
        print(f"{label:{widths[0]}}  {type:{widths[1]}}  {values}")
    if len(outputs) > len(rows):
        print(f"and {len(outputs) - len(rows):,} more: save them all with -o")
    elif not rows:
        print("no results")


@contextmanager
def _counting_ops(entry: Entry) -> Iterator[None]:
    """A thread reads the count, because a hook would keep the module from running whole."""
    done = Event()
    with progress("running") as bar:

        def keep_count() -> None:
            while not done.wait(_SECONDS_BETWEEN_COUNTS):
                if entry.evaluator.executed:
                    bar.update(f"running: {entry.evaluator.executed:,} ops")

        thread = Thread(target=keep_count, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _note(message: str) -> None:
    show(Diagnostic(message, severity="note"))


# What `skerry run` adds for a folder that `skerry split` wrote.


_OF_A_WHOLE = {
    "inputs": "--inputs",
    "output": "-o",
    "function": "--function",
    "weights": "--weights",
    "swap_weights": "--swap-weights",
    "find_nan": "--find-nan",
    "find_inf": "--find-inf",
}


def add_runner_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("if FILE is a folder that `skerry split` wrote")
    group.add_argument(
        "--runner",
        metavar="'COMMAND {module} {inputs} {outputs}'",
        help="run each part with this command, and compare its .npz outputs with the reference",
    )
    add_tolerances(group)


class FolderRun:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._folder = Path(arguments.file)
        self._manifest = read_manifest(self._folder)
        for name in files_of(self._manifest):
            files.note_input(self._folder / name, files.SPLIT)
        self._back_end = None
        if arguments.runner is not None:
            self._back_end = BackEnd(arguments.runner, self._folder, arguments.rtol, arguments.atol)
        self.has_host = "ops" not in self._manifest
        given = [name for name in _OF_A_WHOLE if getattr(arguments, name)]
        if given and not self.has_host:
            raise Error(
                f"'{self._folder}' holds single ops, and {_OF_A_WHOLE[given[0]]} needs a whole"
            )
        if self._back_end and (arguments.find_nan or arguments.find_inf):
            raise Error("--find-nan and --find-inf cannot see inside a --runner: run without it")
        if self.has_host:
            self.host, self._entries = stitched(self._folder, self._manifest)

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> FolderRun | None:
        if arguments.runner is None and (arguments.rtol, arguments.atol) != (None, None):
            raise Error("--rtol and --atol need a --runner")
        # A SavedModel is a folder too.
        if os.path.exists(os.path.join(arguments.file, MANIFEST)):
            return cls(arguments)
        if arguments.runner is not None:
            raise Error(f"--runner needs a folder that skerry split wrote, not '{arguments.file}'")
        return None

    def take_over(self) -> Callable[[Step], list[Any] | None] | None:
        return self._back_end.take_over(self.host, self._entries) if self._back_end else None

    def saved_inputs(self) -> str | None:
        arrays = self._manifest.get("arrays")
        return str(self._folder / arrays["inputs"]) if arrays else None

    def report(self) -> None:
        if self._back_end is not None:
            runs = self._back_end.runs
            message = f"the runner agrees with the reference on {counted(len(runs), 'partition')}"
            if idle := len(entries_of(self._manifest)) - len(runs):
                message += f"; {idle:,} did not run on these inputs"
            show(Diagnostic(message, severity="note"))

    def try_each_op(self, seed: int) -> int:
        """Single ops do not depend on each other, so all are tried."""
        if self._back_end is None:
            raise Error(f"'{self._folder}' holds single ops, and no whole: give a --runner")
        entries, failures = entries_of(self._manifest), 0
        for error in self._back_end.try_each(entries, seed):
            if error is not None:
                failures += 1
                show(*error.diagnostics)
        print(f"{len(entries) - failures:,} of {counted(len(entries), 'op')} agree")
        return int(failures > 0)
