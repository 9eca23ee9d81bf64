"""GraphDefs in and out: feeds, fetches, names, and version 1 control flow."""

import numpy as np
import pytest
from support import DUMPS, count
from tensorflow_models import assert_close, normal

import skerry
from skerry.cli.opt import main
from skerry.formats.tensorflow.models import TO_EXECUTOR
from skerry.frameworks import client
from skerry.pipeline.parsing import parse_pipeline

needs_tensorflow = pytest.mark.tensorflow


def graph_of(build):
    import tensorflow as tf

    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            build(tf, tf.compat.v1)
    finally:
        tf.compat.v1.enable_control_flow_v2()
    return graph.as_graph_def().SerializeToString()


def session_run(data, fetches, feeds, first=()):
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(tf.compat.v1.GraphDef.FromString(data), name="")
        session.run(first)
        return session.run(fetches, feeds)


def exported(module, folder):
    skerry.save(module, folder / "out.pb")
    return (folder / "out.pb").read_bytes()


def node_names(data):
    import tensorflow as tf

    return sorted(node.name for node in tf.compat.v1.GraphDef.FromString(data).node)


def two_heads(tf, v1):
    x, y = v1.placeholder(tf.float32, [None, 4], "x"), v1.placeholder(tf.float32, [], "y")
    left, right = tf.split(tf.tanh(x, "hidden"), 2, axis=1, name="halves")
    tf.add(left, right, "head/sum")
    tf.negative(y, "minus")


def nested_arrays(tf, v1):
    def body(i, value):
        return i + 1, tf.map_fn(tf.sin, value)

    sums = tf.scan(tf.add, v1.placeholder(tf.float32, [3], "x"))
    tf.identity(tf.while_loop(lambda i, _: i < 2, body, (0, sums))[1], "out")


def loops(tf, v1):
    x = v1.placeholder(tf.float32, [3], "x")

    def body(i, value, steps):
        value = tf.cond(i > 1, lambda: value * 2, lambda: value + 1)
        return i + 1, value, steps.write(i, value)

    start = (0, x, tf.TensorArray(tf.float32, 4, element_shape=[3]))
    _, last, steps = tf.while_loop(lambda i, *_: i < 4, body, start)
    tf.add(steps.stack(), last, "out")


def test_export_runs_the_passes_of_to_executor():
    assert [step.function for step in parse_pipeline("to-executor")] == list(TO_EXECUTOR)


@needs_tensorflow
@pytest.mark.filterwarnings("error::skerry.PassWarning")
@pytest.mark.parametrize("passes", ["", "to-clusters,cse,dce"])
def test_nodes_keep_their_names_and_need_only_their_own_feeds(passes, tmp_path):
    original = graph_of(two_heads)
    data = exported(skerry.run(skerry.load(original), passes), tmp_path)
    assert node_names(data) == node_names(original)
    assert session_run(data, "minus:0", {"y:0": 2}) == -2
    feeds = {"x:0": normal(2, 4)}
    assert_close(*[session_run(g, ["head/sum:0", "halves:1"], feeds) for g in (data, original)])


@needs_tensorflow
def test_a_part_of_a_graph_is_read_by_flags_and_written_as_text(tmp_path):
    (tmp_path / "in.pb").write_bytes(graph_of(two_heads))
    flags = [
        "--tf-input-arrays=hidden",
        "--tf-output-arrays=halves:1,head/sum",
        "--tf-input-shapes=1,4",
    ]
    assert main([str(tmp_path / "in.pb"), *flags, "-o", str(tmp_path / "out.pbtxt")]) == 0
    assert 'name: "head/sum"' in (tmp_path / "out.pbtxt").read_text()
    module = skerry.load(tmp_path / "out.pbtxt", output_arrays=["head/sum", "halves:1"])
    assert not count(module, "tf.Tanh")
    assert module.functions[0].body.arguments[0].type.text == "tensor<1x4xf32>"
    total, right = skerry.to_callable(module)([[1, 2, 3, 4]])
    assert (total.tolist(), right.tolist()) == ([[4, 6]], [[3, 4]])


@needs_tensorflow
def test_a_part_of_a_graph_does_not_replace_the_whole(tmp_path, capsys):
    (path := tmp_path / "in.pb").write_bytes(whole := graph_of(two_heads))
    assert main([str(path), "--tf-output-arrays=hidden", "-o", str(path)]) == 1
    assert "which alone has the whole model" in capsys.readouterr().err
    with pytest.raises(skerry.Error, match="which alone has the whole model"):
        skerry.save(skerry.load(path, output_arrays=["hidden"]), path)
    assert path.read_bytes() == whole


@needs_tensorflow
def test_without_flags_placeholders_are_fed_and_unused_nodes_fetched():
    call = skerry.to_callable(skerry.load(graph_of(two_heads)))
    assert_close(call(np.zeros((1, 4)), y=3), [np.zeros((1, 2), np.float32), np.float32(-3)])
    with pytest.raises(skerry.Error, match=r"takes 2 arguments \(x, y\)"):
        call(1)
    with pytest.raises(skerry.Error, match=r"'x' has the shape \(None, 4\)"):
        call(1, 2)


@needs_tensorflow
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"output_arrays": "head/sun"}, "no node 'head/sun'; did you mean 'head/sum'"),
        ({"output_arrays": "halves:2"}, "that node has 2 outputs"),
        ({"input_arrays": ["x"], "input_shapes": [[1, 5]]}, r"cannot be \(1, 5\)"),
        ({"input_shapes": "1,4"}, "1 shapes for the inputs x, y"),
        ({"input_shapes": "1x4"}, "'1x4' is no size"),
        ({"tags": "serve"}, "is for a SavedModel"),
    ],
)
def test_a_wrong_selection_is_explained(keywords, message):
    with pytest.raises(skerry.Error, match=message):
        skerry.load(graph_of(two_heads), **keywords)


def test_a_selection_is_not_ignored_for_text():
    with pytest.raises(skerry.Error, match=r"--tf-input-arrays.* is for a GraphDef"):
        skerry.load(DUMPS / "jax_conds.mlir", input_arrays=["x"])


@needs_tensorflow
@pytest.mark.parametrize("outputs", [None, ["out", "while/Exit_1"]])
def test_a_version_1_loop_becomes_a_function(outputs, tmp_path):
    original, x = graph_of(loops), normal(3)
    module = skerry.run(skerry.load(original, output_arrays=outputs), "to-clusters,cse,dce")
    assert (count(module, "tf.WhileRegion"), count(module, "tf.IfRegion")) == (1, 1)
    request = ["out:0", "while/Exit_1:0"], {"x:0": x}
    expected = session_run(original, *request)
    assert_close(session_run(exported(module, tmp_path), *request), expected)
    assert_close(skerry.to_callable(module)(x)[:1], expected[:1])


@needs_tensorflow
@pytest.mark.jax
@pytest.mark.parametrize("build", [loops, nested_arrays])
def test_a_version_1_loop_lowers(build):
    original, x = graph_of(build), normal(3)
    module = skerry.run(skerry.load(original, output_arrays="out"), "to-stablehlo")
    assert_close(skerry.to_callable(module)(x), session_run(original, ["out:0"], {"x:0": x}))


@needs_tensorflow
def test_control_flow_that_has_no_functional_form_stays_and_is_exported(tmp_path):
    def build(tf, v1):
        total = v1.Variable(1.0, name="total", use_resource=False)

        def body(i):
            with tf.control_dependencies([i]), tf.control_dependencies([v1.assign_add(total, 2.0)]):
                return i + 1

        with tf.control_dependencies([tf.while_loop(lambda i: i < 3, body, [0])[0]]):
            v1.assign_add(total, 0.0, name="out")

    with pytest.warns(skerry.PassWarning, match="version 1 control flow stays"):
        module = skerry.load(graph_of(build))
    assert count(module, "tf_executor.Merge")
    assert session_run(exported(module, tmp_path), "out:0", {}, first="total/Assign") == 7


def test_an_op_that_tensorflow_lacks_is_named_and_nothing_is_written(tmp_path):
    module = skerry.parse("""
      func.func @main(%x: tensor<f32>) -> tensor<f32> {
        %0 = arith.negf %x : tensor<f32>
        return %0 : tensor<f32>
      }""")
    with pytest.raises(skerry.Error, match=r":3:.*'arith.negf' op has no form in a TensorFlow"):
        exported(module, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.tensorflow
def test_a_live_graph_loads_as_its_graphdef():
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        tf.negative(tf.compat.v1.placeholder(tf.float32, [2], name="x"), name="y")
    module = skerry.load(graph, input_arrays=["x"], output_arrays=["y"])
    assert skerry.to_callable(module)([1, 2])[0].tolist() == [-1, -2]


@needs_tensorflow
@pytest.mark.parametrize("is_resource", [False, True])
@pytest.mark.parametrize(
    "passes", ["to-clusters,cse", "to-clusters,to-executor", "tf-executor-island-coarsening"]
)
def test_a_session_fetches_each_node_of_a_training_graph_as_before(is_resource, passes, tmp_path):
    import tensorflow as tf

    def build(tf, v1):
        count = v1.get_variable("count", initializer=0.0, use_resource=is_resource)
        tf.group(count.assign(0.0), name="init")
        tf.group(count.assign_add(1.0), name="train")
        tf.function(tf.negative, autograph=False)(count.read_value())

    data = exported(skerry.run(skerry.load(graph_of(build)), passes, check=True), tmp_path)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(tf.compat.v1.GraphDef.FromString(data), name="")
        seen = [session.run(node) for node in ["init", *["train", "PartitionedCall:0"] * 3]]
    assert seen[2::2] == [-1, -2, -3]


def test_a_graph_without_fetches_that_has_lost_its_edges_is_refused(tmp_path):
    module = skerry.parse("""module attributes {tf.versions = {producer = 2474 : i32}} {
      func.func @main() {
        "tf.Init"() : () -> ()
        "tf.Train"() : () -> ()
        return
      }
    }""")
    with pytest.raises(skerry.Error, match="no longer says which effects each node waits for"):
        exported(module, tmp_path)


@needs_tensorflow
@pytest.mark.parametrize("caller", ["by name", "If", "lowered If", "partitioned"])
def test_an_unfetched_write_in_a_defun_runs_as_in_a_session(caller, tmp_path):
    def build(tf, v1):
        from tensorflow.python.framework.function import Defun

        @Defun(tf.resource, tf.float32)
        def body(handle, x):
            tf.raw_ops.AssignAddVariableOp(resource=handle, value=x)
            return 2 * x

        x = v1.placeholder(tf.float32, [], "x")
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="v")
        body.add_to_graph(x.graph)
        given, types = [handle, x], [tf.float32]
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=x)]):
            if caller == "by name":
                y = body(*given)
            elif caller == "partitioned":
                (y,) = tf.raw_ops.StatefulPartitionedCall(args=given, Tout=types, f=body)
            else:
                branches = {"then_branch": body, "else_branch": body}
                (y,) = tf.raw_ops.If(cond=x > 0, input=given, Tout=types, **branches)
                y.op._set_attr("_lower_using_switch_merge", v1.AttrValue(b=caller != "If"))
        with tf.control_dependencies([y]):
            tf.add(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32), y, "out")

    data = graph_of(build)
    (tmp_path / "in.pb").write_bytes(data)
    module = skerry.load(tmp_path / "in.pb", input_arrays=["x"], output_arrays=["out"])
    skerry.run(module, "tf-executor-to-functional-conversion", check=True)
    results = [session_run(one, "out:0", {"x:0": 1}) for one in (data, exported(module, tmp_path))]
    assert results == [4 if caller in ("by name", "If") else 3] * 2


def large_weights(tf, v1, has_loop=False):
    ramp, x = np.arange(32_768).reshape(128, 256) % 251, v1.placeholder(tf.float32, [256], "x")
    dtypes = ["bfloat16", "float32", "float64", "int8", "uint8"]
    weights = [tf.constant(ramp.astype(tf.as_dtype(d).as_numpy_dtype), name=d) for d in dtypes]
    weights.append(tf.constant(np.ones(ramp.shape, np.float32), name="ones"))

    def step(value):
        return value + tf.add_n([tf.cast(weight, tf.float32)[-1] for weight in weights])

    if has_loop:
        x = tf.while_loop(lambda i, _: i < 2, lambda i, value: (i + 1, step(value)), (0, x))[1]
    # A size that follows from a weight shows whether the importer saw other values.
    tf.identity(step(x)[: tf.cast(weights[1][0, 5], tf.int32)], "out")


@needs_tensorflow
@pytest.mark.parametrize("has_loop", [False, True])
def test_large_constants_are_read_without_being_text(has_loop, tmp_path):
    data, x = graph_of(lambda tf, v1: large_weights(tf, v1, has_loop)), np.arange(256, dtype="f")
    module, expected = skerry.load(data), session_run(data, "out:0", {"x:0": x})
    assert len(module.source.text) < 60_000
    assert "_skerry_weight" not in str(module)
    assert not any("Placeholder" in op.location.text for op in module.walk("tf.Const"))
    saved = exported(module, tmp_path)
    assert {"bfloat16", "float32", "ones"} <= set(node_names(saved))
    np.testing.assert_array_equal(session_run(saved, "out:0", {"x:0": x}), expected)
    part = skerry.load(data, output_arrays="out")
    np.testing.assert_array_equal(skerry.execute(part, x)[0], expected)


@needs_tensorflow
def test_a_graph_runs_whole_with_its_large_constants_as_arguments(monkeypatch):
    data, x = graph_of(large_weights), np.arange(256, dtype="f")
    module, ask, requests = skerry.load(data, output_arrays="out"), client.ask, []
    monkeypatch.setattr(
        client, "ask", lambda *given, task: requests.append(given) or ask(*given, task=task)
    )
    found = skerry.execute(module, x)[0]
    np.testing.assert_array_equal(found, session_run(data, "out:0", {"x:0": x}))
    ((_, _, _, library, *_),) = requests
    assert len(library) < 16_000


@needs_tensorflow
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_stated_gradient_is_never_replaced_by_a_derived_one(is_nested, tmp_path):
    def build(tf, v1):
        from tensorflow.python.framework.function import Defun

        @Defun(tf.float32, tf.float32)
        def gradient(x, dy):
            return 7 * dy

        @Defun(tf.float32, grad_func=gradient)
        def double(x):
            return 2 * x

        @Defun(tf.float32)
        def outer(x):
            return double(x)

        x = v1.placeholder(tf.float32, [], "x")
        tf.identity(tf.gradients((outer if is_nested else double)(x), x)[0], "out")

    module, x = skerry.load(graph_of(build), output_arrays="out"), np.float32(1)
    assert session_run(exported(module, tmp_path), "out:0", {"x:0": x}) == 7
    for run in (lambda: skerry.execute(module, x), lambda: skerry.to_callable(module)(x)):
        if is_nested:
            with pytest.raises(skerry.Error, match="a gradient of its own"):
                run()
        else:
            assert run()[0] == 7
