"""Rank a model's layers by their error in 16 bits, or find the fewest to keep in f32.

  skerry precision model.mlir --inputs in.npz --type bf16
  skerry precision model.mlir --inputs in.npz --max-error 0.01 -o mixed.mlir

Error is the largest difference from the model in f64, over the largest value, for each result.
Exits with 1, and writes nothing, if no choice meets the bound.
"""

from __future__ import annotations

import argparse
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skerry import files
from skerry.cli.arguments import add_input, positive_count
from skerry.cli.tables import print_table
from skerry.cli.terminal import load_input, progress
from skerry.formats import saving
from skerry.formats.names import described
from skerry.ir.diagnostics import Error
from skerry.ir.strings import to_bytes
from skerry.passes.weights.embed_weights import embed_weights
from skerry.tools.entry_weights import takes_file
from skerry.tools.precision.findings import Findings
from skerry.tools.precision.ranking import error_curve, rank_layers
from skerry.tools.precision.search import search
from skerry.tools.precision.study import Study

_REPORT = "report"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--inputs",
        metavar="IN.npz",
        action="append",
        required=True,
        help="real arguments, in order or by name; repeat it for more sets",
    )
    parser.add_argument(
        "--type", choices=("bf16", "f16"), default="bf16", help="the narrow type (default: bf16)"
    )
    parser.add_argument("--function", metavar="NAME", help="the function to run (default: main)")
    parser.add_argument(
        "--max-error", type=_bound, metavar="E", help="find the fewest FLOPs to keep in f32"
    )
    parser.add_argument("-o", dest="output", metavar="OUT", help="write the module that it finds")
    parser.add_argument(
        "--runs",
        type=positive_count,
        default=32,
        metavar="N",
        help="about how often the search may run the model (default: 32)",
    )
    parser.add_argument("--top", type=positive_count, metavar="N", help="show only N layers")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--report", metavar="FILE.html", help="write a page with the ranking and a plot"
    )


def run(arguments: argparse.Namespace) -> int:
    bound, output, report = arguments.max_error, arguments.output, arguments.report
    if output is not None and bound is None:
        raise Error("-o needs --max-error; to convert everything, use skerry-opt --to-precision")
    if "-" in (output, report):
        raise Error("the findings go to standard output, so -o and --report need a file")
    module = load_input(arguments.file)
    for path in arguments.inputs:
        files.note_input(path, "arrays")
    if output is not None:
        files.claim(output, files.MODULE, described(saving.format_for(output)))
    if report is not None:
        files.claim(report, _REPORT)
    flags = []
    if takes_file(module, arguments.function, arguments.inputs[0]):
        embed_weights(module)
        flags.append("--embed-weights")
    with progress("running in f64"):
        study = Study(module, arguments.inputs, arguments.type, arguments.function)
    findings = Findings(study, flags)
    if bound is not None:
        with _counting_runs(study, "searching", arguments.runs):
            findings.chosen = search(study, bound, arguments.runs)
    if bound is None or report is not None:
        with progress("converting everything, and watching each op"):
            findings.everything = study.keeping(())
            findings.f32_error = study.narrowing_only(()).error
            study.profile.ranges()
        with _counting_runs(study, "ranking layers", len({part.layer for part in study.flops})):
            findings.layers = rank_layers(study)
    if report is not None:
        with _counting_runs(study, "plotting", None):
            findings.curve = error_curve(study, findings.layers)
        with files.writing(report, _REPORT) as file:
            file.write(to_bytes(findings.page(os.path.basename(arguments.file))))
    if output is not None and findings.chosen is not None:
        saving.save(findings.chosen.module, output)
    if arguments.json:
        print(json.dumps(findings.to_json(), indent=2))
    else:
        print("\n".join(findings.summary()))
        print_table(*findings.table(), arguments.top)
    return 0


@contextmanager
def _counting_runs(study: Study, task: str, total: int | None) -> Iterator[None]:
    first = study.runs
    with progress(task, total) as bar:
        study.on_run = lambda: bar.update(f"{task}: run {study.runs - first}", study.runs - first)
        yield


def _bound(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected an error of 0 or more, not '{text}'")
