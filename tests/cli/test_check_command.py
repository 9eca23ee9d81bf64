"""`skerry check`."""

import json

import pytest
from support import DUMPS, command

NEGATE = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.negate %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""


@pytest.fixture
def run(tmp_path):
    def check(before, after, *flags):
        (tmp_path / "before.mlir").write_text(before)
        (tmp_path / "after.mlir").write_text(after)
        return command("check", "before.mlir", "after.mlir", *flags, program="skerry", cwd=tmp_path)

    return check


def test_equivalent_modules_give_0(run):
    done = run(NEGATE, NEGATE.replace("stablehlo", "mhlo"))
    assert done.returncode == 0
    assert done.stdout.startswith("equivalent: ")


def test_different_modules_give_1(run):
    done = run(NEGATE, "\n" + NEGATE.replace("negate %x", "add %x, %x"), "--json")
    assert done.returncode == 1
    difference = json.loads(done.stdout)["difference"]
    assert difference["before"] == {"op": "stablehlo.negate", "file": "before.mlir", "line": 2}
    assert difference["after"] == {"op": "stablehlo.add", "file": "after.mlir", "line": 3}


def test_bad_input_gives_2(run):
    done = run(NEGATE, NEGATE.replace("return %y", "return %nothing"))
    assert done.returncode == 2
    assert done.stderr.startswith("after.mlir:3:")
    assert "--rtol needs --execute" in run(NEGATE, NEGATE, "--rtol=1").stderr
    assert command("check", DUMPS / "absent", DUMPS / "absent", program="skerry").returncode == 2


def test_undecided_gives_3(run):
    private = NEGATE.replace("@main", "private @f")
    done = run(private, private.replace("@f", "@g"))
    assert done.returncode == 3
    assert "nothing in common" in done.stdout


@pytest.mark.jax
def test_execute_compares_numbers(run):
    subtracted = NEGATE.replace(
        "%y = stablehlo.negate %x",
        "%o = stablehlo.subtract %x, %x : tensor<4xf32>\n%y = stablehlo.subtract %o, %x",
    )
    done = run(NEGATE, subtracted, "--execute", "--function=main", "--atol=0")
    assert (done.returncode, done.stdout[:11]) == (0, "equivalent:")
