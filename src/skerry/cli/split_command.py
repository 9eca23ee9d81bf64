"""Write the partitions of a module as files that a back end can compile.

  skerry split model.mlir --supported npu_ops.txt -o parts
  skerry split model.mlir --per-op -o ops

Each partition becomes a module with a public @main, beside host.mlir and manifest.json.
`skerry run FOLDER` runs the whole again, and with --runner on your own back end.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from skerry.cli.arguments import add_input, positive_count
from skerry.cli.terminal import load_input, progress
from skerry.ir.diagnostics import Error, counted
from skerry.passes.partition.op_policy import ListPolicy
from skerry.tools.excerpts import printable
from skerry.tools.split.folders import require_replaceable
from skerry.tools.split.part_files import write_ops, write_partitions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add("-o", dest="output", metavar="FOLDER", required=True, help="new, empty or an older split")
    for flag, meaning in (
        ("--supported", "the ops that the back end runs: a file of names, TOML, or names"),
        ("--unsupported", "the ops that it does not run"),
    ):
        add(flag, action="append", default=[], metavar="LIST", help=meaning)
    add("--fit", action="store_true", help="first rewrite what the list lacks into what it has")
    add("--target", help="the back end's name, for the files (default: npu)")
    add("--inputs", metavar="IN.npz", help="also save the arrays that each part takes and gives")
    add("--per-op", action="store_true", help="write each distinct op, in place of partitions")
    add("--min-size", type=positive_count, metavar="N", help="the fewest ops of a part")
    add(
        "--min-intensity",
        type=float,
        metavar="X",
        help="the fewest FLOPs of a part for each byte that goes in or out",
    )
    add(
        "--weights",
        choices=("embed", "arguments"),
        help="whether large constants are in the parts, or are passed to them (default: embed)",
    )


def run(arguments: argparse.Namespace) -> int:
    lists = [_items(given) for given in (arguments.supported, arguments.unsupported)]
    if not any(lists) and not arguments.per_op:
        raise Error("say which ops the back end runs, with --supported or --unsupported")
    policy = ListPolicy(*lists) if any(lists) else None
    options = ("target", "min_size", "min_intensity", "weights")
    chosen = {name: value for name in options if (value := getattr(arguments, name)) is not None}
    if arguments.per_op and chosen:
        flag = next(iter(chosen)).replace("_", "-")
        raise Error(f"--{flag} is for partitions, and --per-op makes none")
    require_replaceable(Path(arguments.output))
    if arguments.fit and policy is None:
        raise Error("--fit needs the ops that the back end runs: give --supported or --unsupported")
    module = load_input(arguments.file)
    if arguments.fit and policy is not None:
        from skerry.passes.fitting.fit import fit_to

        with progress("fitting"):
            fit_to(module, policy)
    if arguments.per_op or policy is None:
        with progress("splitting"):
            entries = write_ops(module, arguments.output, policy, arguments.inputs)["ops"]
        for entry in sorted(entries, key=lambda entry: -entry["count"]):
            print(f"{entry['count']:>7,}  {entry['module']}")
        print(f"{counted(len(entries), 'distinct op')} in {printable(arguments.output)}")
        return 0
    with progress("splitting"):
        manifest, summary = write_partitions(
            module, arguments.output, policy, arguments.inputs, **chosen
        )
    files = {entry["module"] for entry in manifest["partitions"]}
    print(summary)
    print(f"{counted(len(files), 'module')} and the host in {printable(arguments.output)}")
    return 0


def _items(given: list[str]) -> list[str]:
    """A path may hold a comma."""
    split = [[text] if os.path.isfile(text) else text.split(",") for text in given]
    return [item.strip() for items in split for item in items if item.strip()]
