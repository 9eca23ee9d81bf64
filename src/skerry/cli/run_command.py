"""Run a module on the CPU: StableHLO, TensorFlow's dialects, or both.

FILE may be a folder that `skerry split` wrote, whose parts --runner sends to your own back end.

Exits with 1 if it cannot run, if one of its checks fails, or if a NaN that was sought is found.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from skerry import files
from skerry.cli.arguments import add_input, count
from skerry.cli.folder_runs import FolderRun, add_runner_arguments
from skerry.cli.terminal import load_input, progress, show
from skerry.dialects.tf_saved_model import ORDERED
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry, RunResult
from skerry.interpreter.nan_search import NanSearch
from skerry.interpreter.npz import in_order, write_npz
from skerry.interpreter.numerics import range_text, type_text
from skerry.interpreter.runtime import Array
from skerry.interpreter.seeded_inputs import SeededInputs
from skerry.ir.attributes import UNIT
from skerry.ir.diagnostics import Diagnostic
from skerry.passes.general.embed_weights import embed_weights
from skerry.passes.tf.entry_points import with_default_ends
from skerry.tools.entry_weights import takes_file
from skerry.tools.excerpts import printable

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
        "--find-nan", action="store_true", help="stop at the first op that makes a NaN"
    )
    parser.add_argument(
        "--find-inf", action="store_true", help="stop at the first op that makes an infinity"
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
    module = folder.host if folder else with_default_ends(load_input(arguments.file))
    if arguments.output is not None:
        files.claim(arguments.output, _RESULTS)
    weights = arguments.weights or arguments.swap_weights
    if folder and arguments.inputs is None and not (weights or arguments.seed_weights):
        arguments.inputs = folder.saved_inputs()
        for function in module.functions:  # Splitting saved the inputs in the host's own order.
            function.set_attr(ORDERED, UNIT)
    if weights:
        embed_weights(module, file=weights, swap=bool(arguments.swap_weights))
    elif not arguments.seed_weights and takes_file(module, arguments.function, arguments.inputs):
        embed_weights(module)
    entry = Entry(module, arguments.function)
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
        with files.writing(arguments.output, _RESULTS) as file:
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
