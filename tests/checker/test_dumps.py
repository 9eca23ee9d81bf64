"""No pass raises a false alarm on a real dump."""

import pytest
from properties.every_pass import PASSES, verdicts
from support import DUMPS, ROOT, dump

import skerry
from skerry.checker.equivalence import check

MODELS = ["callback", "shmap", "tpu_outside_compilation", "tpu_two_replicas"]
PATHS = sorted(DUMPS.glob("*.mlir")) + [
    ROOT / "tests" / "models" / f"{name}.mlir" for name in MODELS
]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
def test_every_pass_is_accepted(path):
    module = skerry.load(path)
    assert skerry.check(module, skerry.parse(str(module)))
    for flag, _, verdict in verdicts(module, PASSES):
        assert verdict is None or verdict.basis == "proved", f"--{flag}: {verdict}"


@pytest.mark.parametrize(
    "name", ["tf2_9.tpu_towers.imported.mlir", "lstm_grad.executor.mlir", "tpu_v1.imported.mlir"]
)
def test_the_way_to_clusters_and_back_is_accepted_as_text(name):
    after = skerry.run(skerry.parse(dump(name)), "to-clusters,tf-merge-control-flow,to-executor")
    verdict = skerry.check(skerry.parse(dump(name)), skerry.parse(str(after)))
    assert verdict, verdict


def test_a_node_that_nothing_uses_counts_in_a_graph_without_fetches():
    text = dump("v1_control_flow.mlir")
    for old, new in [
        ("tf.Neg", "tf.Tanh"),
        ("tf.Mul", "tf.Div"),
        ("%falseOutput_58, %outputs_28", "%trueOutput_59, %outputs_28"),
    ]:
        assert (
            check(skerry.parse(text), skerry.parse(text.replace(old, new, 1)), test=False).status
            == "different"
        )


def test_a_graph_without_fetches_is_still_compared():
    text = dump("tpu_v1.imported.mlir")
    changed = text.replace("transpose_a = false", "transpose_a = true", 1)
    verdict = check(skerry.parse(text), skerry.parse(changed), test=False)
    assert "attribute 'transpose_a' was false and is now true" in str(verdict)


def test_wrapping_layers_and_opening_them_again_is_proved():
    module = skerry.load(ROOT / "tests" / "models" / "gpt.mlir")
    for name in ("wrap-composites", "inline-composites"):
        ((_, module, verdict),) = verdicts(module, [name])
        assert verdict.basis == "proved", f"--{name}: {verdict}"
