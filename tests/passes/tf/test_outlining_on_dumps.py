"""The passes that move ops into and out of functions, on real programs."""

from pathlib import Path

import pytest
from support import DUMPS, count, dump, jaxlib_opt, opt, tensorflow_opt

import skerry

OUTLINE = "tf-executor-tpu-v1-island-outlining"
INLINE = "tf-executor-tpu-v1-island-inlining"
TO_REGIONS = "tf-functional-control-flow-to-regions"
TO_FUNCTIONAL = "tf-region-control-flow-to-functional"
GROUP = "tf-group-by-dialect"

CHANGES = [
    ("tpu_v1.coarsened.mlir", OUTLINE),
    ("tpu_v1.coarsened.mlir", f"{OUTLINE},{INLINE}"),
    ("tpu_towers.cluster.mlir", "tf-device-constant-sinking,tf-device-cluster-outlining"),
    ("tpu_towers.cluster.mlir", TO_FUNCTIONAL),
    ("lstm_grad.regions.mlir", TO_FUNCTIONAL),
    ("lstm_grad.executor.mlir", f"{TO_REGIONS},inline"),
    ("tf2_9.tpu_towers.imported.mlir", f"{TO_REGIONS},inline,{TO_FUNCTIONAL},symbol-dce"),
    ("saved_model.mlir", "inline"),
    ("saved_model.mlir", f"{GROUP},{OUTLINE}"),
    ("tpu_v1.imported.mlir", GROUP),
]


def unmarked(text):
    """Without the mark that keeps the unused nodes of a graph that has no fetches."""
    return text.replace(" attributes {skerry.exposed}", "").replace(", skerry.exposed", "")


@pytest.mark.parametrize(("name", "pipeline"), CHANGES)
def test_meaning_is_kept(name, pipeline):
    before = skerry.parse(dump(name))
    after = skerry.run(before.clone(), pipeline)
    verdict = skerry.check(before, after)
    assert verdict, str(verdict)


@pytest.mark.tensorflow
@pytest.mark.parametrize(("name", "pipeline"), CHANGES)
def test_tensorflow_reads_the_result_back(name, pipeline):
    text = opt(dump(name), pipeline)
    assert tensorflow_opt(text).strip() == text.strip()


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("name", "pipeline"),
    [
        ("lstm_grad.executor.mlir", TO_REGIONS),
        ("lstm_grad.regions.mlir", TO_FUNCTIONAL),
        ("tpu_towers.cluster.mlir", "tf-device-cluster-outlining"),
        ("saved_model.mlir", "inline{default-pipeline=}"),
        ("v1_control_flow.mlir", GROUP),
    ],
)
def test_result_equals_that_of_tensorflow(name, pipeline):
    ours = unmarked(opt(dump(name), pipeline))
    assert ours.strip() == tensorflow_opt(dump(name), pipeline).strip()


@pytest.mark.tensorflow
def test_the_outlined_module_equals_that_of_tensorflow():
    text = dump("tpu_v1.coarsened.mlir")
    ours, theirs = unmarked(opt(text, OUTLINE)), tensorflow_opt(text, OUTLINE)
    assert ours.partition("  module @")[2] == theirs.partition("  module @")[2] != ""


@pytest.mark.tensorflow
def test_tensorflow_cannot_delete_a_relayed_write():
    case = Path(__file__).parent / "tpu_v1_island_outlining" / "stateful_island.mlir"
    relayed = str(skerry.run(skerry.load(case), OUTLINE, relay=True, check=True))
    simplified = tensorflow_opt(relayed, "canonicalize")
    assert '"tf.StatefulPartitionedCall"' in simplified
    assert "f = @_tpu_v1_compat_outlined::@_tpu_v1_compat_outlined_func0" in simplified
    assert "tf.AssignVariableOp" in tensorflow_opt(simplified, f"{INLINE},canonicalize,symbol-dce")


def relayed_callee(name):
    """An island calls `@name`, which has a stateful island too. `@main` is copied, others move."""
    case = Path(__file__).parent / "tpu_v1_island_outlining" / "callee_has_tpu_island.mlir"
    text = case.read_text().replace("@main", "@caller").replace("@helper", f"@{name}")
    module = skerry.parse(text.replace('"tf.Neg"', '"tf.Unknown"').replace("private ", ""))
    return skerry.run(module, OUTLINE, relay=True, check=True)


@pytest.mark.parametrize(("name", "relays_inside"), [("helper", 0), ("main", 1)])
def test_a_callee_takes_its_relay_into_the_outlined_module(name, relays_inside):
    module = relayed_callee(name)
    nested = next(module.walk("builtin.module"))
    assert sum("_tpu_v1_compat_relay" in each.attrs for each in nested.functions) == relays_inside
    assert "_tpu_v1_compat_relay" not in str(skerry.run(module, INLINE, check=True))


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["helper", "main"])
def test_tensorflow_reads_a_relayed_callee(name):
    assert "tf.Unknown" in tensorflow_opt(str(relayed_callee(name)))


def test_two_clusters_are_outlined_and_come_back():
    module = skerry.parse(dump("tpu_v1.coarsened.mlir"))
    original = str(module)
    nested = next(skerry.run(module, OUTLINE).walk("builtin.module"))
    assert count(nested, "tf.TPUReplicateMetadata") == count(module, "tf.TPUReplicateMetadata") == 2
    assert count(module.functions[0], "tf.StatefulPartitionedCall") == 2
    lines = str(skerry.run(module, INLINE)).splitlines()
    assert sorted(lines) == sorted(original.splitlines())


@pytest.mark.parametrize("name", sorted(path.name for path in DUMPS.glob("*.mlir")))
def test_grouping_leaves_only_calls_and_is_done_after_one_run(name):
    module = skerry.run(skerry.parse(dump(name)), GROUP)
    for function in module.functions:
        dialect = function.attributes.get("dialect", "func")
        for block in function.regions[0].blocks:
            assert {op.dialect for op in block.ops[:-1]} <= {dialect}
    grouped = str(module)
    assert opt(grouped, GROUP) == grouped


@pytest.mark.jax
@pytest.mark.parametrize("name", ["jax_conds.mlir", "jax_sharded.mlir"])
def test_jaxlib_verifies_grouped_programs(name):
    assert 'dialect = "stablehlo"' in jaxlib_opt(opt(dump(name), GROUP))
