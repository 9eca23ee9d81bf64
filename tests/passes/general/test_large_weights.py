"""Weights that are too large to hold twice stay in files on their way to XLA."""

import os

import numpy as np
import pytest
from support import command

import skerry
from skerry.frameworks.jax.handoff import buffers_of
from skerry.ir.elements import FileBytes

COUNT = 100_003
TYPE = f"tensor<{COUNT}xf32>"
RAMP = np.arange(COUNT, dtype=np.float32)


def model(*weights):
    lines = [
        f"""%w{n} = stablehlo.constant dense<"0x{weight.tobytes().hex().upper()}"> : {TYPE}
        %v{n + 1} = stablehlo.add %v{n}, %w{n} : {TYPE}"""
        for n, weight in enumerate(weights)
    ]
    body = "\n".join([*lines, f"return %v{len(weights)} : {TYPE}"])
    return skerry.parse(f"func.func @main(%v0: {TYPE}) -> {TYPE} {{\n{body}\n}}")


@pytest.fixture
def external(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skerry.save(
        skerry.run(model(RAMP, 2 * RAMP), "externalize-weights{file=w.safetensors}"), "m.mlir"
    )
    return skerry.load("m.mlir")


def test_embedded_weights_outlive_their_file_and_are_handed_on_as_they_lie(external):
    skerry.run(external, "embed-weights")
    os.truncate("w.safetensors", 0)
    assert str(external) == str(model(RAMP, 2 * RAMP))
    values = [op.attrs.get("value") for op in external.walk("stablehlo.constant")]
    assert values == [
        op.attrs.get("value") for op in model(RAMP, 2 * RAMP).walk("stablehlo.constant")
    ]
    for value, extent in zip(values, buffers_of(values).extents, strict=True):
        assert isinstance(value.stored, FileBytes)
        assert (extent.file, extent.start % 64) == (value.stored.file, 0)


def test_a_change_in_the_last_byte_is_noticed(external):
    with open("w.safetensors", "r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\1")
    with pytest.raises(skerry.Error, match="was made with another"):
        skerry.run(external, "embed-weights")


def test_passes_and_proofs_do_not_need_the_file(external):
    os.remove("w.safetensors")
    assert command("m.mlir", "--cse", "--simplify", "--check", "-o", "out.mlir").returncode == 0
    assert skerry.check(external, skerry.load("out.mlir"))


@pytest.mark.jax
def test_a_call_may_pass_the_weights_or_leave_them_to_the_file(external):
    for run in (skerry.to_callable(external), lambda *given: skerry.execute(external, *given)):
        np.testing.assert_array_equal(run(RAMP)[0], 4 * RAMP)
        np.testing.assert_array_equal(run(RAMP, RAMP, RAMP)[0], 3 * RAMP)


@pytest.mark.jax
def test_thousands_of_small_ops_are_not_compiled_as_one(monkeypatch):
    from skerry.frameworks.jax import xla_programs

    monkeypatch.delattr(xla_programs, "function_program")
    ops = "\n".join(f"%v{n + 1} = stablehlo.add %v{n}, %v0 : !t" for n in range(2000))
    module = skerry.parse(
        f"!t = tensor<f32>\nfunc.func @main(%v0: !t) -> !t {{{ops}\nreturn %v2000 : !t}}"
    )
    assert skerry.execute(module, 1.0)[0] == 2001
