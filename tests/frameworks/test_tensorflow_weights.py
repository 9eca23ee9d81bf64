"""Large constants reach TensorFlow as arguments, wherever they are, with TensorFlow's results."""

import os
import subprocess
import sys

import numpy as np
import pytest

import skerry
from skerry.cli.main import main
from skerry.frameworks.tensorflow.function_defs import Library

pytestmark = pytest.mark.tensorflow

X = np.linspace(-1, 1, 64, dtype=np.float32).reshape(1, 64)
SIZES = np.arange(8192, dtype=np.int32) % 7


def weight(seed):
    return np.random.default_rng(seed).standard_normal((64, 64), np.float32) / 8


@pytest.fixture
def library_sizes(monkeypatch):
    """The bytes of each library of functions that is made for TensorFlow."""
    sizes, write = [], Library.write

    def measured(self, library):
        write(self, library)
        sizes.append(library.ByteSize())

    monkeypatch.setattr(Library, "write", measured)
    return sizes


def assert_runs(module, expected, library_sizes):
    """Both ways of running hand over one library, which has room for no weight."""
    before = str(module)
    for results in (skerry.to_callable(module)(X), skerry.execute(module, X)):
        np.testing.assert_allclose(results[0], expected, atol=1e-5)
    assert [size < 16_000 for size in library_sizes] == [True, True]
    assert str(module) == before


def nested(tf, x):
    inner = tf.function(lambda x: tf.tanh(x @ weight(1)))
    x = inner(inner(x @ weight(0)))

    def body(i, x):
        return i + 1, tf.cond(i > 0, lambda: x @ weight(2), lambda: inner(x) @ weight(3))

    x = tf.while_loop(lambda i, x: i < 3, body, (0, x))[1]
    return tf.switch_case(tf.cast(x[0, 0] > 0, tf.int32), [lambda: x @ weight(4), lambda: -x])


def sized_by_weights(tf, x):
    def body(i, x):
        size = tf.constant(SIZES)[5] + tf.cast(tf.constant(SIZES.astype(np.float32))[3], tf.int32)
        return i + 1, x @ weight(0) + tf.reduce_sum(tf.range(size, dtype=tf.float32))

    compiled = tf.function(
        lambda x: tf.while_loop(lambda i, x: i < 2, body, (0, x))[1], jit_compile=True
    )
    return compiled(x)


def traced(body):
    import tensorflow as tf

    function = tf.function(lambda x: body(tf, x), autograph=False)
    return function.get_concrete_function(tf.TensorSpec(X.shape))


@pytest.mark.parametrize("body", [nested, sized_by_weights])
@pytest.mark.parametrize("form", ["to-executor", "tf-executor-to-functional-conversion"])
def test_weights_pass_through_calls_loops_and_branches(body, form, library_sizes):
    function = traced(body)
    module = skerry.parse(str(skerry.run(skerry.load(function), form)))
    assert_runs(module, function(X), library_sizes)


def test_weights_are_captured_by_regions(library_sizes):
    function = traced(nested)
    passes = "tf-executor-to-functional-conversion,tf-functional-control-flow-to-regions,inline"
    (result,) = skerry.to_callable(skerry.run(skerry.load(function), passes))(X)
    np.testing.assert_allclose(result, function(X), atol=1e-5)
    assert max(library_sizes) < 16_000


def prepared(tf, x):
    half = tf.constant(np.hstack([weight(0), weight(1)]).astype(np.float16), name="half")
    with tf.compat.v1.colocate_with(half):
        read = tf.identity(half)
        first, second = tf.split(tf.cast(read, tf.float32) * 2, 2, axis=1)
    with tf.control_dependencies([read]):
        x = x @ first @ second + tf.transpose(first)[0]
    mask = tf.constant(weight(2)) > 0
    return tf.where(mask, x, 1.0)[:1] @ weight(3)


@pytest.mark.parametrize("form", ["to-executor", "tf-executor-to-functional-conversion"])
def test_what_follows_from_weights_is_computed_once(form, monkeypatch):
    function, kinds, write = traced(prepared), set(), Library.write
    module = skerry.parse(str(skerry.run(skerry.load(function), form)))

    def noted(self, library):
        write(self, library)
        kinds.update(node.op for function in library.function for node in function.node_def)
        # The input, two halves and the last matrix: the float16 matrix is no longer held.
        assert [len(function.signature.input_arg) for function in library.function] == [4]

    monkeypatch.setattr(Library, "write", noted)
    np.testing.assert_allclose(skerry.to_callable(module)(X)[0], function(X), rtol=1e-4)
    assert "MatMul" in kinds
    assert not kinds & {"Cast", "Split", "Transpose", "Greater"}


def test_an_op_that_fails_on_a_weight_fails_only_when_it_is_reached():
    def body(tf, x):
        return tf.cond(x[0, 0] > 0, lambda: tf.gather(tf.constant(weight(0)), [64]) + 1, lambda: x)

    call = skerry.to_callable(skerry.load(traced(body)))
    np.testing.assert_array_equal(call(X)[0], X)
    with pytest.raises(skerry.Error, match="is not in"):
        call(-X)


def frozen_graph(folder):
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, X.shape, "x")
        tf.matmul(
            x @ tf.constant(weight(0), name="first"), tf.constant(weight(1), name="w"), name="y"
        )
    (folder / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return folder / "frozen.pb"


@pytest.mark.parametrize("ends", [{}, {"input_arrays": "x", "output_arrays": "y"}])
@pytest.mark.parametrize("has_file", [False, True])
def test_a_frozen_graph_keeps_its_inputs(ends, has_file, tmp_path, library_sizes):
    module, expected = skerry.load(frozen_graph(tmp_path), **ends), X @ weight(0) @ weight(1)
    if has_file:
        skerry.run(module, f"externalize-weights{{file={tmp_path}/w.safetensors}}")
    assert_runs(module, expected, library_sizes)
    np.testing.assert_allclose(skerry.to_callable(module)(x=X)[0], expected, atol=1e-5)


def test_the_command_runs_a_whole_graph_with_its_weights_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module = skerry.load(frozen_graph(tmp_path))
    skerry.save(skerry.run(module, "externalize-weights{file=w.safetensors}"), "small.mlir")
    np.savez("x.npz", X)
    assert main(["run", "small.mlir", "--inputs", "x.npz", "-o", "y.npz"]) == 0
    (found,) = np.load("y.npz").values()
    np.testing.assert_allclose(found, X @ weight(0) @ weight(1), atol=1e-5)
    assert main(["run", "small.mlir", "--seed-weights"]) == 1
    assert "read the GraphDef with --tf-output-arrays" in capsys.readouterr().err


def test_a_whole_graph_with_as_many_inputs_as_weights_takes_its_file(tmp_path):
    graph = traced(lambda tf, x: x @ weight(0)).graph.as_graph_def().SerializeToString()
    module = skerry.run(skerry.load(graph), f"externalize-weights{{file={tmp_path}/w.safetensors}}")
    for (found,) in (skerry.execute(module, X), skerry.to_callable(module)(X)):
        np.testing.assert_allclose(found, X @ weight(0), atol=1e-5)


def test_a_weight_can_be_fed_and_fetched_and_is_no_argument_to_count(tmp_path):
    module = skerry.load(frozen_graph(tmp_path), input_arrays="x,first", output_arrays="y,w")
    call = skerry.to_callable(module)
    call(X, weight(2))[1][...] = 0
    y, w = call(first=weight(2), x=X)
    np.testing.assert_allclose(y, X @ weight(2) @ weight(1), atol=1e-5)
    np.testing.assert_array_equal(w, weight(1))
    with pytest.raises(skerry.Error, match=r"takes 2 arguments \(x, first\), but got 3"):
        call(X, weight(2), weight(3))


def test_captured_values_can_still_be_passed_beside_weights():
    import tensorflow as tf

    scale = tf.Variable(2.0)
    call = skerry.to_callable(skerry.load(traced(lambda tf, x: x @ weight(0) * scale)))
    np.testing.assert_allclose(call(X)[0], 2 * X @ weight(0), atol=1e-5)
    np.testing.assert_allclose(call(X, tf.Variable(3.0))[0], 3 * X @ weight(0), atol=1e-5)


def test_a_saved_model_takes_weights_beside_its_variables_and_tables(tmp_path, library_sizes):
    import tensorflow as tf

    model, keys = tf.Module(), np.arange(16)
    model.count = tf.Variable(0.0)
    model.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, -keys), 0)

    def serve(tf, x):
        found = tf.cast(model.table.lookup(tf.constant(9, tf.int64)), tf.float32)
        return x @ weight(0) + model.count.assign_add(1.0) + found

    tf.saved_model.save(model, tmp_path, traced(serve))
    call = skerry.to_callable(skerry.load(tmp_path))
    for count in (1, 2):
        np.testing.assert_allclose(call(x=X)[0], X @ weight(0) + count - 9, atol=1e-5)
    assert max(library_sizes) < 16_000


def test_a_constant_in_a_version_1_loop_stays_in_its_frame():
    digits = weight(0).tobytes().hex()
    module = skerry.parse(f"""
    func.func @main(%x: tensor<1x64xf32>) -> tensor<1x64xf32> {{
      %r = tf_executor.graph {{
        %in, %entered = tf_executor.Enter %x frame "loop" : tensor<1x64xf32>
        %w, %c0 = tf_executor.island(%entered) wraps
          "tf.Const"() {{value = dense<"0x{digits}"> : tensor<64x64xf32>}} : () -> tensor<64x64xf32>
        %y, %c1 = tf_executor.island wraps
          "tf.MatMul"(%in, %w) : (tensor<1x64xf32>, tensor<64x64xf32>) -> tensor<1x64xf32>
        %out, %c2 = tf_executor.Exit %y : tensor<1x64xf32>
        tf_executor.fetch %out : tensor<1x64xf32>
      }}
      return %r : tensor<1x64xf32>
    }}""")
    np.testing.assert_allclose(skerry.to_callable(module)(X)[0], X @ weight(0), atol=1e-5)


def test_the_worker_is_gone_before_the_caller_imports_tensorflow(tmp_path):
    code = """import sys, numpy, skerry
from skerry.frameworks import client
module, x, seen = skerry.load(sys.argv[1]), numpy.ones((1, 64), "f"), []
def note(event, arguments):
    if event == "import" and arguments[0] == "tensorflow":
        seen.append(client.started_frameworks())
(ran,) = skerry.execute(module, x, on_op=lambda *op: None)
sys.addaudithook(note)
numpy.testing.assert_allclose(skerry.to_callable(module)(x)[0], ran, atol=1e-5)
assert seen[0] == [], seen"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, "-c", code, frozen_graph(tmp_path)], env=environment, check=True
    )
