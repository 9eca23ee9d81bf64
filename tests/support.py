"""Helpers that all tests share."""

import functools
import gzip
import json
import subprocess
import sys
from pathlib import Path

import skerry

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
    return _ask("tensorflow_server.py", text=text, pipeline=pipeline, debug_info=debug_info)


def jaxlib_opt(text, generic=False, debug_info=False):
    """What jaxlib prints for `text`. Mark the test with `pytest.mark.jax`."""
    return _ask("jaxlib_server.py", text=text, generic=generic, debug_info=debug_info)


@functools.cache
def _server(script):
    """Each reference carries its own LLVM, so each lives in its own process."""
    line = [sys.executable, ROOT / "tests" / "references" / script]
    pipe = subprocess.PIPE
    return subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


def _ask(script, **request):
    server = _server(script)
    print(json.dumps(request), file=server.stdin, flush=True)
    line = server.stdout.readline()
    if not line:
        _server.cache_clear()
        raise RejectedError(f"{script} crashed")
    reply = json.loads(line)
    if "error" in reply:
        raise RejectedError(reply["error"])
    return reply["text"]
