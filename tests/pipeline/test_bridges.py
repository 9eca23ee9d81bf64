"""The bridges, beside TensorFlow's whole pipeline, and the options of named pipelines."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, count, dump

import skerry
from skerry.pipeline.builtin_passes import BRIDGES
from skerry.pipeline.parsing import parse_pipeline
from skerry.tools.stats import module_stats

GRAPHS = sorted((Path(__file__).parent / "tpu_graphs").glob("*.mlir"))
EXAMPLE = ROOT / "examples" / "host_ops.mlir"
WHOLE = "tensorflow:tf-replicated-clustering-bridge-v2"
DEVICES = "devices=CPU:0,TPU:0,TPU:1,TPU_SYSTEM:0"


def ops_of(module):
    """Our inliner casts where TensorFlow's lets a type change."""
    return Counter(op.name for op in module.descendants() if op.name != "tf.Cast")


def names(pipeline):
    return [step.name for step in parse_pipeline(pipeline)]


@pytest.mark.tensorflow
@pytest.mark.parametrize("path", GRAPHS, ids=lambda path: path.stem)
def test_the_tpu_bridge_makes_the_ops_and_transfers_that_tensorflows_does(path):
    ours, theirs = skerry.run(skerry.load(path), "tpu-bridge"), skerry.run(skerry.load(path), WHOLE)
    assert count(ours, "tf_device.launch") >= count(ours, "tf_device.cluster_func") == 1
    assert ops_of(ours) == ops_of(theirs)
    assert module_stats(ours)["transfers"] == module_stats(theirs)["transfers"]


def numbers(module, flag):
    """The results, and what the variable then holds."""
    x = np.arange(16, dtype=np.float32).reshape(4, 4) / 8
    arguments = [x, np.array(flag), x.T.copy()][: len(module.functions[0].body.arguments)]
    return [*skerry.execute(module, *arguments), arguments[-1]]


@pytest.mark.tensorflow
@pytest.mark.parametrize("path", GRAPHS, ids=lambda path: path.stem)
def test_the_tpu_bridge_keeps_the_numbers(path):
    before, after = skerry.load(path), skerry.run(skerry.load(path), "tpu-bridge")
    for flag in (True, False):
        for ours, expected in zip(numbers(after, flag), numbers(before, flag), strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-5)


@pytest.mark.tensorflow
@pytest.mark.filterwarnings("error::skerry.PassWarning")
@pytest.mark.parametrize("name", ["nested_control_flow", "print_in_loop"])
def test_check_accepts_each_step_of_the_tpu_bridge(name):
    skerry.run(skerry.load(GRAPHS[0].with_stem(name)), "tpu-bridge", check=True)


@pytest.mark.tensorflow
def test_the_entry_may_have_any_name_and_the_devices_may_be_an_option():
    module = skerry.run(skerry.load(EXAMPLE), "tpu-bridge{devices=/job:w/replica:0/task:3/TPU:0}")
    (launch,) = module.walk("tf_device.launch")
    assert launch.string_attr("device") == "/job:w/replica:0/task:3/device:CPU:0"


@pytest.mark.tensorflow
def test_the_session_bridge_finds_the_clusters_and_accesses_that_tensorflows_does():
    text = dump("tpu_v1.imported.mlir")
    ours = skerry.run(skerry.parse(text), "tpu-bridge-v1")
    theirs = skerry.run(skerry.parse(text), [f"tf-tpu-prepare-bridge{{{DEVICES}}}", WHOLE])
    assert count(ours, "builtin.module") == 0
    for module in (ours, theirs):
        clusters = list(module.walk("tf_device.cluster_func"))
        inputs = sorted(value.op.name for op in clusters for value in op.operands)
        assert inputs.count("tf.ReadVariableOp") == len(clusters) == 2
        assert count(module, "tf.AssignVariableOp") == 2


@pytest.mark.parametrize(
    "mark", ['_embedding_pipelining = "forward"', "_ici_weight_distribution_mlir_bridge_marker"]
)
def test_a_graph_that_needs_other_passes_is_sent_to_tensorflows_pipeline(mark):
    text = f'func.func @f() {{ "tf.NoOp"() {{{mark}}} : () -> () return }}'
    with pytest.raises(skerry.Error, match="use --tf-replicated-clustering-bridge-v2"):
        skerry.run(skerry.parse(text), "tf-tpu-prepare-bridge")


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", BRIDGES)
def test_each_step_of_a_bridge_exists(name):
    assert len(names(name)) == len(BRIDGES[name][1])


def test_a_pipeline_can_stop_skip_and_take_in_a_pass():
    steps = names("to-executor")
    assert names(f"to-executor{{stop-after={steps[1]}}}") == steps[:2]
    assert names(f"to-executor{{skip={steps[0]},{steps[2]}}}") == [steps[1], *steps[3:]]
    assert names(f"--to-executor=insert-after={steps[0]}=cse,dce") == [
        *[steps[0], "cse", "dce"],
        *steps[1:],
    ]


@pytest.mark.tensorflow
def test_a_repeated_step_is_named_by_its_number_and_a_nested_one_takes_its_guest_along():
    stopped = names("tpu-bridge{stop-after=canonicalize#2}")
    assert stopped.count("tensorflow:canonicalize") == 2
    assert stopped[-1] == "tensorflow:canonicalize"
    steps = parse_pipeline("tpu-bridge-v1{insert-after=cse=dce unsupported=Sin}")
    assert [step.depth for step in steps if step.name == "dce"] == [1]
    assert [step.options for step in steps if "mark-ops" in step.name] == [
        {"unsupported": ("Sin",)}
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("stop-after=inlin", "has no step 'inlin'; did you mean 'inline'"),
        ("stop-after=inline#2", "the last is 'inline#1'"),
        ("insert-after=inline", "needs a step and a pass"),
        ("stop-after=inline insert-after=symbol-dce=cse", "would stop before"),
        ("colour=red", "has no option 'colour': its options are stop-after, skip, insert-after"),
    ],
)
def test_bad_options_of_a_pipeline(options, message):
    with pytest.raises(skerry.Error, match=message):
        parse_pipeline(f"to-clusters{{{options}}}")


@pytest.mark.tensorflow
def test_a_cluster_that_talks_to_the_host_is_not_lowered():
    module = skerry.run(skerry.load(EXAMPLE), "tpu-bridge")
    with pytest.warns(skerry.PassWarning, match="is not lowered: it talks to the host"):
        skerry.run(module, "lower-clusters")
    assert count(module, "tf_device.cluster_func") == 1


@pytest.mark.tensorflow
@pytest.mark.parametrize("batch", [2, pytest.param(None, marks=pytest.mark.jax)])
def test_a_compiled_keras_model_goes_through_the_bridge_to_a_saved_model(batch, tmp_path):
    import tensorflow as tf

    layers = tf.keras.layers
    network = tf.keras.Sequential([layers.Input([3]), layers.Dense(4, "relu"), layers.Dense(2)])
    total = tf.Variable(0.0)

    @tf.function(jit_compile=True, autograph=False)
    def compiled(x):
        return network(x) * total.assign_add(1.0)

    function = tf.function(lambda text: compiled(tf.strings.to_number(text)), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([batch, 3], tf.string))
    module = skerry.run(skerry.load(concrete), "xla-bridge,lower-clusters")
    left = ("tf.XlaCallModule", "tf.AssignVariableOp", "tf.MatMul")
    assert [count(module, name) for name in left] == [1, 1, 0]
    skerry.save(module, tmp_path / "model", format="saved-model")
    saved = tf.saved_model.load(str(tmp_path / "model"))
    text = tf.constant([["1", "2.5", "-3"], ["0.5", "4", "1"]])
    (result,) = saved.signatures["serving_default"](text).values()
    np.testing.assert_allclose(result, concrete(text), rtol=1e-5, atol=1e-6)


@pytest.mark.tensorflow
def test_lowered_replicas_are_saved_and_run_on_one_machine(tmp_path):
    import tensorflow as tf

    tpu, scale = tf.compat.v1.tpu, tf.Variable([2.0, 3.0])

    def replica(x):
        y = tpu.outside_compilation(tf.sin, x) * scale
        return y, tpu.outside_compilation(tf.cos, y)

    def step(x):
        return tf.stack(tpu.replicate(replica, [[x], [-x]]))

    concrete = tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec([2]))
    module = skerry.run(skerry.load(concrete), "tpu-bridge,lower-clusters")
    assert count(module, "tf.XlaCallModule") == 2
    skerry.save(module, tmp_path / "model", format="saved-model")
    saved, x = tf.saved_model.load(str(tmp_path / "model")), tf.constant([0.5, 1.0])
    (result,) = saved.signatures["serving_default"](x).values()
    y = np.sin(x) * [2, 3]
    np.testing.assert_allclose(result, [[y, np.cos(y)], [-y, np.cos(y)]], rtol=1e-5)


@pytest.mark.parametrize("name", ["tf.CollectivePermute", "tf.CrossReplicaSum"])
def test_a_cluster_that_needs_the_other_replicas_is_not_lowered(name):
    module = skerry.parse(f"""!f = tensor<f32>
    !p = tensor<1x2xi32>
    func.func @main(%x: !f, %y: !f, %p: !p) -> !f {{
      %0:2 = tf_device.replicate([%x, %y] as %a: !f) {{n = 2 : i32}} {{
        %1 = "tf_device.cluster_func"(%a, %p) {{func = @f}} : (!f, !p) -> !f
        tf_device.return %1 : !f
      }}
      return %0#1 : !f
    }}
    func.func private @f(%x: !f, %p: !p) -> !f {{
      %0 = "{name}"(%x, %p) : (!f, !p) -> !f
      return %0 : !f
    }}""")
    with pytest.warns(skerry.PassWarning, match="depends on the other replicas"):
        skerry.run(module, "lower-clusters")
    assert count(module, "tf_device.cluster_func") == count(module, "tf_device.replicate") == 1


def test_the_session_bridge_says_that_it_leaves_a_function_alone():
    with pytest.warns(skerry.PassWarning, match="leaves it: use --tpu-bridge"):
        skerry.run(skerry.load(EXAMPLE), "tf-tpu-validate-session-inputs")


def test_devices_that_contradict_the_module_are_refused():
    module = skerry.parse("module {}")
    skerry.run(module, "tf-tpu-prepare-bridge{devices=CPU:0,TPU:0}")
    skerry.run(module, "tf-tpu-prepare-bridge{devices=TPU:0,CPU:0}")
    with pytest.raises(skerry.Error, match=r"has other 'tf\.devices' already"):
        skerry.run(module, "tf-tpu-prepare-bridge{devices=CPU:0,TPU:1}")


@pytest.mark.tensorflow
@pytest.mark.parametrize("bridge", ["xla-bridge", "tpu-bridge"])
def test_a_bridged_function_runs_both_ways_on_what_it_captured(bridge):
    import tensorflow as tf

    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 1.0)
    total = tf.Variable(0.0)

    def add(x):
        return total.assign_add(x) + 0

    def step(word):
        x = table.lookup(word)
        table.insert(word, x * 2)
        if bridge == "tpu-bridge":
            return tf.compat.v1.tpu.rewrite(add, [x])
        return tf.function(add, jit_compile=True, autograph=False)(x)

    traced = tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec([], tf.string))
    module = skerry.run(skerry.load(traced), bridge)
    assert list(module.walk("tf_device.cluster_func"))
    call = skerry.to_callable(module)
    assert [call("a"), skerry.execute(module, "a"), call("a")] == [(1,), (3,), (7,)]
