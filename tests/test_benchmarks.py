"""The scaling benchmark has work for every pass. Its times are not judged here."""

import re
import subprocess
import sys

from support import ROOT

from skerry.pipeline.registry import is_builtin, pass_names


def test_the_scaling_benchmark_has_a_row_for_each_pass_that_borrows_nothing():
    line = [sys.executable, ROOT / "benchmarks" / "scaling.py", "--ops", "3000"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"(?m)^\| `--([\w-]+)`", done.stdout)
    bridges = {"tpu-bridge", "tpu-bridge-v1", "xla-bridge"}
    borrowing = {"to-stablehlo", "lower-clusters", "fold-constants", "optimize", "fit", *bridges}
    assert set(filter(is_builtin, pass_names())) - set(rows) == borrowing
