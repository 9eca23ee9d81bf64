"""Whole models: their state, what stays on the host, the check, and the way back."""

import numpy as np
import pytest
from lowering import assert_same, lowered, traced

import skerry
from skerry.cli.opt import main

pytestmark = [pytest.mark.tensorflow, pytest.mark.jax]


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


def served(tf, module, folder):
    skerry.save(module, folder, format="saved-model")
    model = tf.saved_model.load(str(folder))

    def call(**inputs):
        outputs = model.signatures["serving_default"](
            **{key: tf.constant(value) for key, value in inputs.items()}
        )
        return [outputs[key].numpy().tolist() for key in sorted(outputs)]

    return call


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    import tensorflow as tf

    model, folder = tf.Module(), tmp_path_factory.mktemp("counter")
    model.weight, model.count = tf.Variable([2.0, 3.0]), tf.Variable(10.0)
    spec = [tf.TensorSpec([None, 2], name="x")]
    model.step = tf.function(
        lambda x: x * model.weight + model.count.assign_add(1), spec, autograph=False
    )
    tf.saved_model.save(model, str(folder), signatures=model.step)
    return skerry.load(folder)


def test_a_file_keeps_its_weights_and_the_first_value_of_what_it_updates(tf, counter, tmp_path):
    module = skerry.parse(str(skerry.run(counter.clone(), "to-stablehlo")))
    x = np.ones((1, 2), np.float32)
    assert [r.tolist() for r in skerry.execute(module, x)] == [[[13, 14]], 11]
    assert [r.tolist() for r in skerry.to_callable(module)(x, 0)] == [[[3, 4]], 1]
    call = served(tf, module, tmp_path / "back")
    assert [call(x=x), call(x=x)] == [[[[13, 14]]], [[[14, 15]]]]
    original = counter.source.convention.folder
    with pytest.raises(skerry.Error, match="will not replace"):
        skerry.save(skerry.run(counter.clone(), "to-stablehlo"), original, format="saved-model")
    unfrozen = skerry.run(counter.clone(), "to-stablehlo{freeze=false}")
    assert len(unfrozen.functions[0].body.arguments) == 3
    assert skerry.to_callable(unfrozen)(x)[0].tolist() == [[13, 14]]


def checked(before, after):
    from skerry.passes.tf.lowering.to_stablehlo import to_stablehlo

    return skerry.check(before, after, contract=to_stablehlo.contract())


def test_the_check_runs_both_at_several_sizes(tf, counter):
    verdict = checked(counter, skerry.run(counter.clone(), "to-stablehlo"))
    assert verdict
    assert "open sizes of each of 1, 2, 7" in str(verdict)
    function = traced(lambda x: tf.reduce_mean(x, 0), [None, 2])
    right_at_one = lowered(traced(lambda x: tf.reduce_sum(x, 0), [None, 2]))
    verdict = checked(skerry.load(function), right_at_one)
    assert verdict.status == "different"
    assert "open sizes of 2" in str(verdict)


def test_the_check_fails_a_module_that_xla_refuses(tf):
    after = skerry.parse("""func.func @main(%x: tensor<1xi32>) -> tensor<i32> {
      %size = stablehlo.abs %x : tensor<1xi32>
      %0 = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
      %1 = stablehlo.get_dimension_size %0, dim = 0 : (tensor<?xi32>) -> tensor<i32>
      return %1 : tensor<i32> }""")
    verdict = checked(skerry.load(traced(lambda x: tf.abs(x[0]), [1], dtype="int32")), after)
    assert verdict.status == "different"
    assert "XLA refuses" in str(verdict)


def test_strings_stay_on_the_host_and_the_rest_is_one_function(tf, tmp_path):
    layers, words = tf.keras.layers, tf.keras.Input([], dtype="string", name="text")
    ids = layers.TextVectorization(vocabulary=["a", "b"])(words)
    network = tf.keras.Model(
        words, layers.Dense(2)(layers.GlobalMaxPool1D()(layers.Embedding(4, 3)(ids)))
    )
    network.export(tmp_path / "model", verbose=False)
    module = skerry.load(tmp_path / "model")
    with pytest.raises(skerry.Error, match="--to-stablehlo=partial"):
        skerry.run(module, "to-stablehlo")
    module = skerry.parse(str(skerry.run(module, "to-stablehlo{partial}")))
    (last,) = [f for f in module.functions if any(f.walk("stablehlo.dot_general"))]
    assert any(last.walk("stablehlo.gather"))
    serve = served(tf, module, tmp_path / "back")
    for text in (["b a c"], ["a", "", "b b"]):
        expected = network(tf.constant(text))
        np.testing.assert_allclose(serve(text=text)[0], expected, atol=1e-6)
        np.testing.assert_allclose(skerry.execute(module, text)[0], expected, atol=1e-6)


def test_a_length_that_values_decide_stays_on_the_host_and_may_be_zero(tf, tmp_path):
    function = traced(lambda x: tf.exp(tf.boolean_mask(x, x > 0)), [None])
    module = lowered(function, "partial")
    assert {op.name for op in module.walk("tf.*")} <= {"tf.Where", "tf.Cast"}
    for x in ([1, -1, 2], [-1]):
        assert_same(function, skerry.to_callable(module), np.float32(x))
    skerry.split(module, tmp_path / "parts")
    assert len(list((tmp_path / "parts").glob("stablehlo_*.mlir"))) == 2


def test_a_jax_export_serves_from_a_saved_model(tf, tmp_path):
    import jax

    weights = np.arange(8192, dtype=np.float32).reshape(2, -1) / 8192
    function = jax.jit(lambda x: jax.lax.top_k(jax.scipy.special.erf(x @ weights), 2)[0])
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2"), np.float32)
    module = skerry.load(jax.export.export(function, platforms=["tpu", "cpu"])(spec))
    x = np.float32([[1, 0], [0, -1], [0.5, 0.5]])
    skerry.save(module, tmp_path / "model", format="saved-model")
    model = tf.saved_model.load(str(tmp_path / "model"))
    (result,) = model.signatures["serving_default"](tf.constant(x)).values()
    np.testing.assert_allclose(result, function(x), rtol=1e-5)


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (
            '"stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}',
            "works across 2 replicas",
        ),
        ("stablehlo.custom_call @lapack_sgetrf_ffi(%x)", "which TensorFlow does not have"),
    ],
)
def test_what_tensorflow_could_not_run_is_not_saved(op, message, tmp_path):
    module = skerry.parse(f"""module attributes {{mhlo.num_replicas = 2 : i32}} {{
      func.func @main(%x: tensor<1xf32>) -> tensor<2xf32> {{
        %0 = {op} : (tensor<1xf32>) -> tensor<2xf32>
        return %0 : tensor<2xf32> }} }}""")
    with pytest.raises(skerry.Error, match=message):
        skerry.save(module, tmp_path / "model", format="saved-model")
    assert not (tmp_path / "model").exists()


def test_an_old_graph_has_only_its_real_inputs_and_its_arrays_lower(tf, tmp_path):
    ops = tf.raw_ops
    with tf.Graph().as_default() as graph:
        x, gain = (
            tf.compat.v1.placeholder(tf.float32, [3], "x"),
            tf.compat.v1.placeholder(tf.float32, [], "y"),
        )
        tf.compat.v1.placeholder(tf.float32, None, "unused")
        handle, flow = ops.TensorArrayV3(size=2, dtype=tf.float32)
        for at in range(2):
            flow = ops.TensorArrayWriteV3(
                handle=handle, index=at, value=x * gain + at, flow_in=flow
            )
        rows = tf.range(ops.TensorArraySizeV3(handle=handle, flow_in=flow))
        ops.TensorArrayGatherV3(handle=handle, indices=rows, flow_in=flow, dtype=tf.float32)
    definition = graph.as_graph_def()
    definition.ClearField("versions")
    (tmp_path / "old.pb").write_bytes(definition.SerializeToString())
    module = skerry.run(skerry.load(tmp_path / "old.pb", input_shapes=[[3], []]), "to-stablehlo")
    assert skerry.to_callable(module)([1, 2, 3], 2)[0].tolist() == [[2, 4, 6], [3, 5, 7]]


def test_functions_that_are_left_out_are_not_overwritten(tmp_path, capsys):
    function = """func.func @NAME(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    text = function.replace("NAME", "main") + function.replace("NAME", "other")
    (path := tmp_path / "m.mlir").write_text(text)
    assert main([str(path), "--to-stablehlo", "-o", str(path)]) == 1
    assert "which alone has @other" in capsys.readouterr().err
    with pytest.warns(skerry.PassWarning, match="left out: @other"):
        module = skerry.run(skerry.load(path), "to-stablehlo")
    with pytest.raises(skerry.Error, match="which alone has @other"):
        skerry.save(module, path)
    assert path.read_text() == text
    skerry.save(module, tmp_path / "lowered.mlir")
    path.write_text(f"module {{ module {{ {text} }} }}")
    nested = "--pass-pipeline=builtin.module(builtin.module(to-stablehlo))"
    assert main([str(path), nested, "-o", str(path)]) == 1
    assert "which alone has @other" in capsys.readouterr().err
