"""Each report gives what its header says: `PASS:` has the flags, `Output:` and `Error:` text that must appear, and `Absent:` text that must not."""

import re
import shlex
from pathlib import Path

import pytest
from support import command, jaxlib_opt, tensorflow_opt

REPORTS = sorted(Path(__file__).parent.glob("*/*.mlir"))
PASS_REPORTS = [path for path in REPORTS if path.parent.name == "passes"]


def header(path, key):
    return re.findall(rf"^// {key}: (.*)$", path.read_text(), re.MULTILINE)


def run(path):
    return command(path, *shlex.split(" ".join(header(path, "PASS"))), cwd=path.parent)


def with_its_needs(path):
    folds = "--fold-constants" in "".join(header(path, "PASS"))
    return pytest.param(path, marks=[pytest.mark.jax] if folds else [], id=path.stem)


@pytest.mark.parametrize("path", [with_its_needs(path) for path in REPORTS])
def test_the_header_holds(path):
    done, errors = run(path), header(path, "Error")
    assert done.returncode == (1 if errors else 0), done.stderr
    assert "could not be checked" not in done.stderr
    assert [text for text in errors if text not in done.stderr] == []
    assert [text for text in header(path, "Output") if text not in done.stdout] == []
    assert [text for text in header(path, "Absent") if text in done.stdout] == []


def for_its_reference(path):
    is_tensorflow = '"tf.' in path.read_text()
    reference, mark = (tensorflow_opt, "tensorflow") if is_tensorflow else (jaxlib_opt, "jax")
    return pytest.param(path, reference, marks=getattr(pytest.mark, mark), id=path.stem)


@pytest.mark.parametrize(("path", "reference"), [for_its_reference(path) for path in PASS_REPORTS])
def test_the_real_tools_accept_the_output(path, reference):
    assert "func.func" in reference(run(path).stdout)
