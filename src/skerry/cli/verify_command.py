"""Check a module's structure and types, and list each fault as an error.

Prints nothing, and exits with 0, if the module is valid.
"""

from __future__ import annotations

import argparse

from skerry.cli.arguments import add_input
from skerry.cli.terminal import is_long, progress, read_input, show
from skerry.formats import splitting
from skerry.formats.loading import read_module
from skerry.ir.diagnostics import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument(
        "--split-input-file",
        action="store_true",
        help="treat each part between '// -----' or 'IR Dump' lines on its own",
    )


def run(arguments: argparse.Namespace) -> int:
    source, status = read_input(arguments.file), 0
    for part in splitting.split(source) if arguments.split_input_file else [source]:
        try:
            with progress("verifying", at_once=is_long(part)):
                read_module(part, strict=True)
        except Error as error:
            show(*error.diagnostics)
            status = 1
    return status
