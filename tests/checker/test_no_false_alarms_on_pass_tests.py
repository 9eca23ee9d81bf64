"""Right rewrites from the passes' own tests that are easy to take for wrong ones."""

import pytest
from support import ROOT, command


@pytest.mark.parametrize(
    ("path", "flag"),
    [
        ("dialects/old_text/tf2_4.datasets.mlir", "--to-clusters"),
        ("passes/tf/tpu_v1_island_outlining/kinds.mlir", "--tf-executor-tpu-v1-island-outlining"),
        ("passes/general/symbol_dce.mlir", "--symbol-dce"),
        ("passes/general/merge_conditionals.mlir", "--merge-conditionals"),
    ],
)
def test_the_check_agrees(path, flag):
    done = command(
        ROOT / "tests" / path, flag, "--split-input-file", "--verify-diagnostics", "--check"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "func.func" in done.stdout
