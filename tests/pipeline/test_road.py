"""From an imported graph to clusters, and back."""

import numpy as np
import pytest
from support import count, dump, tensorflow_opt

import skerry
from skerry.ir.nodes import wrapped_op

TOWERS = "tf2_9.tpu_towers.imported.mlir"
REPLICAS = "tpu_replicas.imported.mlir"
TWO_CLUSTERS = "tf2_9.tpu_two_clusters.imported.mlir"
GRAPHS = [
    TOWERS,
    REPLICAS,
    TWO_CLUSTERS,
    "tpu_v1.imported.mlir",
    "lstm_grad.executor.mlir",
    "tf2_4.executor.mlir",
]


def checked(name, pipeline):
    """The dump after `pipeline`, which must keep its meaning at each step and as a whole."""
    before = skerry.parse(dump(name))
    after = skerry.run(before.clone(), pipeline, check=True)
    assert skerry.check(before, after)
    return after


def test_four_towers_end_with_one_conditional():
    module = checked(TOWERS, "to-clusters")
    assert (count(module, "tf_device.cluster"), count(module, "tf.IfRegion")) == (1, 4)
    assert len(module.functions) == 1
    assert count(skerry.run(module, "tf-merge-control-flow", check=True), "tf.IfRegion") == 1
    assert count(skerry.run(module, "to-executor", check=True), "tf.If*") == 1


def test_predicates_that_are_computed_twice_merge_too():
    module = checked(REPLICAS, "to-clusters,tf-merge-control-flow")
    assert (count(module, "tf_device.replicate"), count(module, "tf.IfRegion")) == (1, 2)


@pytest.mark.parametrize("name", [TWO_CLUSTERS, "tpu_v1.imported.mlir"])
def test_clusters_form_around_unrelated_effects_and_even_if_nothing_is_fetched(name):
    module = checked(name, "to-clusters")
    assert count(module, "tf_device.cluster") == 2
    assert count(module, "tf.TPUReplicate*") == 0
    # A session fetches the initializer of the version 1 graph apart from its step.
    assert count(module, "tf_executor.graph") == (name != TWO_CLUSTERS)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", GRAPHS)
def test_the_way_back_ends_in_a_graph_that_tensorflow_can_export(name):
    module = checked(name, "to-clusters,tf-merge-control-flow,to-executor")
    assert all(wrapped_op(island) for island in module.walk("tf_executor.island"))
    assert count(module, "tf_device.*") == count(module, "tf.*Region") == 0
    assert count(module, "tf.TPUReplicateMetadata") == dump(name).count("tf.TPUReplicateMetadata")
    assert "tf_executor.graph" in tensorflow_opt(str(module), "tf-verify-for-export")


def test_the_way_back_keeps_a_write_after_the_read_of_its_variable():
    module = checked(TOWERS, "to-clusters,to-executor")
    writes = list(module.walk("tf.AssignVariableOp"))
    assert len(writes) == 4
    for write in writes:
        waits = [wrapped_op(control.op) for control in write.parent.operands]
        assert [(op.name, op.operands[0]) for op in waits] == [
            ("tf.ReadVariableOp", write.operands[0])
        ]


def test_the_road_can_be_taken_again():
    module = checked(REPLICAS, "to-clusters,to-executor,to-clusters")
    assert (count(module, "tf_device.replicate"), count(module, "tf_device.cluster")) == (1, 1)


@pytest.mark.tensorflow
def test_a_version_1_graph_is_coarsened_outlined_and_inlined():
    steps = "tf-canonicalize-compile-and-replicate-attributes,tf-executor-tpu-v1-island-coarsening"
    module = checked("tpu_v1.imported.mlir", f"{steps},tf-executor-tpu-v1-island-outlining")
    assert count(next(module.walk("builtin.module")), "tf.TPUReplicateMetadata") == 2
    skerry.run(module, "tf-executor-tpu-v1-island-inlining", check=True)
    assert count(module, "tf.*PartitionedCall") == count(module, "builtin.module") == 0
    assert tensorflow_opt(str(module)).count("tf.TPUReplicateMetadata") == 2


@pytest.mark.parametrize(("waits", "writes"), [("", 0), ("(%written)", 1)])
def test_a_write_that_a_graph_never_runs_does_not_start_to(waits, writes):
    handle = "tensor<!tf_type.resource<tensor<f32>>>"
    module = skerry.parse(f"""func.func @f(%v: {handle}, %x: tensor<f32>) -> tensor<f32> {{
      %r = tf_executor.graph {{
        %written = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x)
          : ({handle}, tensor<f32>) -> ()
        %y, %read = tf_executor.island{waits} wraps "tf.ReadVariableOp"(%v)
          : ({handle}) -> tensor<f32>
        tf_executor.fetch %y : tensor<f32>
      }}
      return %r : tensor<f32>
    }}""")
    assert len(list(skerry.run(module, "to-clusters").walk("tf.AssignVariableOp"))) == writes


@pytest.mark.parametrize(
    "pipeline",
    [
        "to-clusters",
        pytest.param(
            "tpu-bridge{stop-after=tf-executor-graph-pruning}", marks=pytest.mark.tensorflow
        ),
        pytest.param("xla-bridge", marks=pytest.mark.tensorflow),
    ],
)
def test_a_graph_that_names_nothing_to_fetch_is_not_pruned_away(pipeline):
    module = skerry.parse("""func.func @main(%x: tensor<f32>)
        attributes {tf.entry_function = {control_outputs = "", inputs = "x", outputs = ""}} {
      tf_executor.graph {
        %done = tf_executor.island wraps "tf.OutfeedEnqueue"(%x) : (tensor<f32>) -> ()
        tf_executor.fetch
      }
      return
    }""")
    assert len(list(skerry.run(module, pipeline).walk("tf.OutfeedEnqueue"))) == 1


HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"
SESSION = f"""func.func @main() {{
  tf_executor.graph {{
    %w, %a = tf_executor.island wraps "tf.VarHandleOp"() {{shared_name = "w"}} : () -> {HANDLE}
    %one, %b = tf_executor.island wraps "tf.Const"() {{value = dense<1.0> : tensor<f32>}}
      : () -> tensor<f32>
    %set = tf_executor.island wraps "tf.AssignVariableOp"(%w, %one) : ({HANDLE}, tensor<f32>) -> ()
    %add = tf_executor.island wraps "tf.AssignAddVariableOp"(%w, %one)
      : ({HANDLE}, tensor<f32>) -> ()
    %init = tf_executor.island(%set) wraps "tf.NoOp"() : () -> ()
    %train = tf_executor.island(%add) wraps "tf.NoOp"() : () -> ()
    tf_executor.fetch
  }}
  return
}}"""


@pytest.mark.parametrize(
    "pipeline",
    [
        "to-clusters,cse,dce,to-executor",
        "tf-executor-island-coarsening",
        "tf-executor-to-functional-conversion",
    ],
)
def test_the_parts_of_a_graph_without_fetches_are_not_tied_together(pipeline):
    module = skerry.parse(SESSION)
    assert str(skerry.run(module.clone(), pipeline, check=True)) == str(module)


@pytest.mark.parametrize(
    "later",
    [
        "",
        "to-clusters",
        "to-executor",
        "tf-executor-graph-pruning",
        "tf-executor-island-coarsening",
        pytest.param("tensorflow:tf-executor-graph-pruning", marks=pytest.mark.tensorflow),
    ],
)
def test_an_order_that_splitting_leaves_implicit_is_kept(later):
    before = skerry.parse(f"""func.func @f(%v: {HANDLE}, %x: tensor<f32>) -> tensor<f32> {{
      "tf.AssignVariableOp"(%v, %x) : ({HANDLE}, tensor<f32>) -> ()
      %y = "tf.ReadVariableOp"(%v) : ({HANDLE}) -> tensor<f32>
      return %y : tensor<f32>
    }}""")
    split = "tf-functional-to-executor-conversion,tf-executor-split-into-island-per-op"
    text = str(skerry.run(before.clone(), split, check=True))
    after = skerry.run(skerry.parse(text), later, check=True)
    assert skerry.check(before, after)
    assert skerry.execute(after, np.zeros((), np.float32), 5.0, on_op=lambda *_: None) == (5,)
