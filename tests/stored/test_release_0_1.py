"""What release 0.1 saved still opens. The files in its folder are never edited."""

from pathlib import Path

import pytest
from support import ROOT, command

import skerry

FIRST = Path(__file__).parent / "0.1"


def test_output_opens_whole():
    assert str(skerry.load(FIRST / "outlined.mlir")) == (FIRST / "outlined.mlir").read_text()


@pytest.mark.parametrize(
    "name",
    ["generic_with_locations.mlir", pytest.param("two_dialects.mlirbc", marks=pytest.mark.jax)],
)
def test_other_forms_keep_their_ops_and_locations(name):
    text = command(FIRST / name, "--mlir-print-debuginfo", "--mlir-print-local-scope").stdout
    assert '%1 = stablehlo.sine %0 : tensor<f32> loc("examples/two_dialects.mlir":3:8)' in text


def test_a_reproducer_replays():
    assert (
        "the pass has run before" in command(FIRST / "reproducer.mlir", "--run-reproducer").stderr
    )


def test_a_layout_file_applies():
    module = skerry.load(ROOT / "examples" / "infeed.mlir")
    skerry.run(module, "xla-adjust-layout", layouts=str(FIRST / "layouts.json"))
    assert next(module.walk("stablehlo.infeed")).attributes["layout"] == [[2, 1, 0]]
