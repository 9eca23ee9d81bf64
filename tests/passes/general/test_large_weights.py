"""Weights that are too large to hold twice stay in files on their way to XLA."""

import os

import numpy as np
import pytest
from support import command

import skerry
from skerry.frameworks.handoff import buffers_of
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


def test_constants_are_equal_by_their_bytes_however_they_are_spelled():
    def dense(digits):
        return skerry.parse_attribute(f'dense<"0x{digits}"> : {TYPE}')

    digits = RAMP.tobytes().hex()
    assert dense(digits) == dense(digits.upper())
    assert hash(dense(digits)) == hash(dense(digits.upper()))
    assert dense(digits) != dense(digits[:-2] + "00")
    assert dense("0000803F" * COUNT).is_splat
    assert not dense("0000803F" * (COUNT - 1) + "00000000").is_splat


def constant_module(element, size, resource=""):
    """Two ops that share a constant, and one that has another."""
    type, random = f"tensor<20000x{element}>", np.random.default_rng(0)
    first, second = (random.bytes(20_000 * size).hex().upper() for _ in range(2))
    shared = f"dense_resource<{resource}>" if resource else f'dense<"0x{first}">'
    blobs = f'{{-# dialect_resources: {{builtin: {{{resource}: "0x10000000{first}"}}}} #-}}'
    return skerry.parse(f"""func.func @main() -> ({type}, {type}, {type}) {{
      %0 = stablehlo.constant {shared} : {type}
      %1 = stablehlo.constant {shared} : {type}
      %2 = stablehlo.constant dense<"0x{second}"> : {type}
      return %0, %1, %2 : {type}, {type}, {type}
    }} {blobs if resource else ""}""")


@pytest.mark.jax
@pytest.mark.parametrize(
    ("element", "size", "resource", "name", "format"),
    [
        ("f32", 4, "", "m.mlirbc", "bytecode"),
        ("bf16", 2, "weight.0", "m.mlirbc", "bytecode"),
        ("f8E4M3FN", 1, '"a weight"', "m.mlirbc.gz", "bytecode"),
        ("bf16", 2, "", "m.mlirbc", "portable-artifact"),
        ("i64", 8, "", "m.jax", "jax-export"),
    ],
)
def test_weights_come_out_of_a_container_without_being_text(
    element, size, resource, name, format, tmp_path
):
    module = constant_module(element, size, resource)
    skerry.save(module, tmp_path / name, format=format)
    loaded = skerry.load(tmp_path / name)
    os.truncate(tmp_path / name, 0)
    assert len(loaded.source.text) < 5_000
    values = [
        [op.attrs.get("value") for op in m.walk("stablehlo.constant")] for m in (module, loaded)
    ]
    assert set(values[0]) == set(values[1])
    if format == "bytecode":
        assert str(loaded) == str(module)
        skerry.save(loaded, tmp_path / name)
        assert str(skerry.load(tmp_path / name)) == str(module)
