"""Cut a function, or a part of one, out of a module, with everything that it refers to.

  skerry extract model.mlir --function while_body --name main -o body.mlir
  skerry extract model.mlir --from %12 --to %40,%41#1 -o part.mlir
  skerry extract model.mlir --from GPT/Block_0 --to GPT/Block_1 -o block.mlir

Values have the names that they have in FILE; %7@120 is the %7 defined on line 120. A layer's name
stands for the values that it gives to other layers. A part becomes
the function @main. It has the ops that the --to values depend on, by data, by control edges or
through a resource, back to the --from values and to block arguments, which are its arguments.
"""

from __future__ import annotations

import argparse

from skerry import files
from skerry.cli.arguments import add_input, add_output
from skerry.cli.terminal import load_input, progress, writing_progress
from skerry.formats.saving import save
from skerry.tools.extract import extract


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--function", metavar="NAME", help="the function to extract, or to find the values in"
    )
    parser.add_argument(
        "--from",
        dest="inputs",
        action="append",
        default=[],
        metavar="VALUES",
        help="values that become arguments, comma-separated or repeated",
    )
    parser.add_argument(
        "--to",
        dest="outputs",
        action="append",
        default=[],
        metavar="VALUES",
        help="values to return (default: what the function or region returns)",
    )
    parser.add_argument("--name", help="what to call the function, such as main")
    add_output(parser)


def run(arguments: argparse.Namespace) -> int:
    # A part is no rewrite of its module, so it may not take that one's place.
    files.note_input(arguments.file, "whole module")
    module = load_input(arguments.file)
    with progress("extracting"):
        extracted = extract(
            module,
            function=arguments.function,
            inputs=arguments.inputs,
            outputs=arguments.outputs,
            name=arguments.name,
        )
    with writing_progress(arguments.output):
        save(extracted, arguments.output)
    return 0
