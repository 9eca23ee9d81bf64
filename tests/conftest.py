"""Runs each .mlir file that has RUN lines as a test, and skips tests whose reference is absent."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-references",
        action="store_true",
        help="fail instead of skipping where TensorFlow, JAX or another program is missing",
    )


def pytest_runtest_setup(item):
    missing = [
        package
        for package in ("tensorflow", "jax", "iree", "torch", "pygraphviz", "z3")
        if item.get_closest_marker(package) and importlib.util.find_spec(package) is None
    ]
    for marker in item.iter_markers("program"):
        missing += [program for program in marker.args if shutil.which(program) is None]
    if missing:
        give_up = pytest.fail if item.config.getoption("--require-references") else pytest.skip
        give_up(f"needs {', '.join(missing)}")


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".mlir" and b"// RUN:" in file_path.read_bytes():
        return RunFile.from_parent(parent, path=file_path)
    return None


class RunFile(pytest.File):
    def collect(self):
        lines = re.findall(r"^// RUN: (.*)$", self.path.read_text(), re.MULTILINE)
        for number, line in enumerate(lines, 1):
            yield RunLine.from_parent(self, name=f"run{number}", line=line)


class RunLine(pytest.Item):
    """As in LLVM's lit: `%s` is the file, `%S` its folder, and `not` expects exit status 1."""

    def __init__(self, *, line, **arguments):
        super().__init__(**arguments)
        self.line = line

    def runtest(self):
        line = self.line.replace("FileCheck", _filecheck())
        line = line.replace("%s", shlex.quote(str(self.path)))
        line = line.replace("%S", shlex.quote(str(self.path.parent)))
        script = f'set -o pipefail; not() {{ "$@"; test $? -eq 1; }}; {line}'
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path}
        done = subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True, env=environment, check=False
        )
        if done.returncode:
            pytest.fail(f"{self.line}\n{done.stdout[-2000:]}{done.stderr[-6000:]}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: {self.line}"


def _filecheck():
    """LLVM's FileCheck where it is installed, else its Python twin."""
    if os.environ.get("FILECHECK"):
        return os.environ["FILECHECK"]
    installed = sorted(Path("/usr/lib").glob("llvm-*/bin/FileCheck"))
    return shutil.which("FileCheck") or (str(installed[-1]) if installed else "filecheck")
