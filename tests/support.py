"""Helpers that all tests share."""

import gzip
import subprocess
import sys
from pathlib import Path

import skerry
from skerry.frameworks import client

ROOT = Path(__file__).parent.parent
DUMPS = ROOT / "tests" / "dumps"


def dump(name):
    """The text of a real dump in tests/dumps."""
    path = DUMPS / name
    return gzip.decompress(path.read_bytes()).decode() if name.endswith(".gz") else path.read_text()


def opt(text, pipeline=""):
    """The text after `pipeline`."""
    return str(skerry.run(skerry.parse(text), pipeline))


def count(module, name):
    return len(list(module.walk(name)))


def command(*arguments, program="skerry-opt", stdin=None, **options):
    """Run one of the installed commands."""
    executable = Path(sys.executable).parent / program
    line = [executable, *map(str, arguments)]
    return subprocess.run(line, input=stdin, capture_output=True, text=True, check=False, **options)


class RejectedError(Exception):
    """TensorFlow or jaxlib refused the text."""


def tensorflow_opt(text, pipeline="", debug_info=False):
    """What TensorFlow prints after `pipeline`. Mark the test with `pytest.mark.tensorflow`."""
    function = "tensorflow.python.pywrap_mlir:experimental_run_pass_pipeline"
    return _ask("tensorflow", function, text, pipeline, debug_info)


def jaxlib_opt(text, generic=False, debug_info=False):
    """What jaxlib prints for `text`. Mark the test with `pytest.mark.jax`."""
    return _ask("jax", "jaxlib_reference:reprint", text, generic, debug_info)


def _ask(framework, function, *arguments):
    try:
        return client.ask(framework, function, *arguments, task="consult the reference")
    except (client.RefusedError, client.CrashError) as error:
        raise RejectedError(str(error)) from None
