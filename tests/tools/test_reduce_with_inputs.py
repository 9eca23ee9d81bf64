"""`skerry reduce --inputs`: a fault in the numbers shrinks to a few ops with their real data."""

import io
import sys

import numpy as np
import pytest
from support import command

import skerry
from skerry.tools.reduce.interest import Interest
from skerry.tools.reduce.real_values import FedModule
from skerry.tools.reduce.search import Reducer
from skerry.tools.reduce.trials import TrialResult, inputs_beside

ROW = "tensor<4xf32>"

LOOP = f"""
func.func @main(%x: {ROW}, %n: tensor<i32>) -> {ROW} {{
  %one = stablehlo.constant dense<1> : tensor<i32>
  %step = stablehlo.abs %x : {ROW}
  %i, %y = stablehlo.while(%left = %n, %v = %x) : tensor<i32>, {ROW}
  cond {{
    %more = stablehlo.compare GE, %left, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %fewer = stablehlo.subtract %left, %one : tensor<i32>
    %w = func.call @f(%v, %step) : ({ROW}, {ROW}) -> {ROW}
    stablehlo.return %fewer, %w : tensor<i32>, {ROW}
  }}
  %z = stablehlo.negate %y : {ROW}
  return %z : {ROW}
}}
func.func private @f(%v: {ROW}, %step: {ROW}) -> {ROW} {{
  %0 = stablehlo.add %v, %step : {ROW}
  %1 = stablehlo.floor %0 : {ROW}
  %2 = stablehlo.maximum %1, %v : {ROW}
  return %2 : {ROW}
}}"""

CHAIN = f"""
func.func @main(%x: {ROW}) -> {ROW} {{
  %0 = stablehlo.add %x, %x : {ROW}
  %1 = stablehlo.negate %0 : {ROW}
  %2 = stablehlo.add %1, %x : {ROW}
  return %2 : {ROW}
}}"""

BACK_END = '''
"""Runs additions and negations, and takes the negative of a number above 5 to be 0."""
import re, sys
import numpy as np

text, given = open(sys.argv[1]).read(), np.load(sys.argv[2]).values()
values = {f"%arg{place}": array for place, array in enumerate(given)}
for result, kind, operands in re.findall(r"(%\\w+) = stablehlo.(\\w+) (.*) :", text):
    first, *rest = [values[name] for name in operands.split(", ")]
    values[result] = first + rest[0] if kind == "add" else np.where(first > 5, 0, -first)
returned = re.search(r"return (.*) :", text)[1].split(", ")
np.savez(sys.argv[3], *[values[name] for name in returned])
'''


KERNELS = {"compare": np.greater_equal, "negate": np.negative}


def right(op, operands):
    kind = op.name.partition(".")[2]
    is_leaf = kind not in ("constant", "while", "call")
    return (KERNELS.get(kind) or getattr(np, kind))(*operands) if is_leaf else None


def wrong(op, operands):
    is_hit = op.name == "stablehlo.floor" and operands[0][0] == 4.5
    return operands[0] + 1 if is_hit else right(op, operands)


def differs(path):
    candidate, arrays = skerry.load(path), np.load(inputs_beside(path)).values()
    runs = [skerry.execute(candidate, *arrays, runner=runner) for runner in (wrong, right)]
    return TrialResult(str(not all(map(np.array_equal, *runs))))


@pytest.mark.jax
def test_a_fault_in_one_trip_of_a_call_in_a_loop_keeps_the_data_of_that_trip(tmp_path):
    inputs = [np.array([1.5, 1, 2, 3], np.float32), np.int32(5)]
    subject = FedModule.of(skerry.parse(LOOP), inputs, None)
    reducer = Reducer(subject, Interest(differs, "True".__eq__), str(tmp_path), 60, 1)
    reducer.run(lambda reduction: None)
    (function,) = reducer.best.module.functions
    assert [op.name for op in function.body.ops] == ["stablehlo.floor", "func.return"]
    arrays = np.load(io.BytesIO(reducer.best.inputs)).values()
    assert [array.tolist() for array in arrays] == [[4.5, 3, 6, 9]]


@pytest.fixture
def reduce(tmp_path):
    (tmp_path / "big.mlir").write_text(CHAIN)
    (tmp_path / "back_end.py").write_text(BACK_END)
    np.savez(tmp_path / "in.npz", np.array([1, 2, 3, 4], np.float32))
    return lambda *flags: command("reduce", "big.mlir", *flags, program="skerry", cwd=tmp_path)


@pytest.mark.jax
@pytest.mark.parametrize(
    "fault",
    [
        ["--runner", f"{sys.executable} back_end.py {{module}} {{inputs}} {{outputs}}"],
        ["--test", "grep -q negate {} && test -s {inputs}"],
    ],
)
def test_the_result_is_written_with_its_inputs(reduce, tmp_path, fault):
    done = reduce("--inputs", "in.npz", *fault, "-o", "small.mlir")
    assert done.returncode == 0, done.stderr
    (function,) = skerry.load(tmp_path / "small.mlir").functions
    assert [op.name for op in function.body.ops] == ["stablehlo.negate", "func.return"]
    assert [a.tolist() for a in np.load(tmp_path / "small.inputs.npz").values()] == [[2, 4, 6, 8]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--runner", "x {outputs}"], "--runner needs --inputs"),
        (["--test", "x {} {inputs}"], "needs --inputs"),
        (["--inputs", "in.npz", "--test", "x {} {inputs}"], "--inputs needs -o with a file"),
        (["--inputs", "in.npz", "--test", "x {}", "-o", "s.mlir"], "needs {inputs}"),
    ],
)
def test_flags_that_do_not_fit_are_errors(reduce, flags, message):
    done = reduce(*flags)
    assert done.returncode == 1
    assert message in done.stderr
