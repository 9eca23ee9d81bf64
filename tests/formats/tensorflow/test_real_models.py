"""Real models, through load, our passes, and each way out."""

import functools

import pytest
import tensorflow_models
from tensorflow_models import assert_close

import skerry

pytestmark = pytest.mark.tensorflow

PASSES = "to-clusters,tf-merge-control-flow,cse,dce"


@functools.cache
def prepared(build):
    """The model, what TensorFlow gives for it, and its module after our passes."""
    model = build()
    return model, model.expected(), skerry.run(skerry.load(model.function), PASSES)


def check(build, run):
    model, (results, variables), _ = prepared(build)
    before = model.values()
    try:
        assert_close(run(), results)
        assert_close(model.values(), variables)
    finally:
        model.restore(before)


@pytest.mark.parametrize("build", tensorflow_models.ALL)
def test_a_callable_gives_the_numbers_and_updates_the_variables(build):
    model, _, module = prepared(build)
    check(build, lambda: skerry.to_callable(module)(*model.inputs))


@pytest.mark.parametrize("build", tensorflow_models.ALL)
def test_plain_tensorflow_runs_the_graph_def_by_the_original_names(build, tmp_path):
    import tensorflow as tf

    model, _, module = prepared(build)
    skerry.save(module, tmp_path / "model.pb")
    graph = tf.compat.v1.GraphDef.FromString((tmp_path / "model.pb").read_bytes())
    wrapped = tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(graph, name=""), [])
    ends = model.function.inputs, model.function.outputs
    function = wrapped.prune(*[[tensor.name for tensor in tensors] for tensors in ends])
    arguments = [*map(tf.constant, model.inputs), *model.function.captured_inputs]
    check(build, lambda: function(*arguments))


@pytest.mark.jax
@pytest.mark.parametrize("build", tensorflow_models.NUMERIC)
def test_lowered_it_gives_the_numbers_on_xla(build):
    model, (results, variables), module = prepared(build)
    lowered = skerry.run(module.clone(), "to-stablehlo")
    assert {op.dialect for op in lowered.walk()} <= {"func", "stablehlo"}
    handles = {id(v.handle): at for at, v in enumerate(model.function.variables)}
    places = [handles.get(id(tensor)) for tensor in model.function.captured_inputs]
    values = model.values()
    captured = [
        tensor.numpy() if at is None else values[at]
        for at, tensor in zip(places, model.function.captured_inputs, strict=True)
    ]
    outputs = skerry.to_callable(lowered)(*model.inputs, *captured)
    assert_close(outputs[: len(results)], results)
    attrs = lowered.functions[0].attributes.get("arg_attrs", [])[len(model.inputs) :]
    updated = [
        (at, a["tf.aliasing_output"])
        for at, a in zip(places, attrs, strict=True)
        if "tf.aliasing_output" in a
    ]
    assert [output for _, output in updated] == list(range(len(results), len(outputs)))
    for at, output in updated:
        values[at] = outputs[output]
    assert_close(values, variables)


@pytest.mark.parametrize("name", ["lstm_step", "branches", "lookup_table", "table_of_vectors"])
def test_a_function_is_saved_with_what_it_captured(name, tmp_path):
    import tensorflow as tf

    model, _, module = prepared(getattr(tensorflow_models, name))
    skerry.save(module, tmp_path / "model", format="saved-model")
    results, _ = model.expected(steps=2)
    loaded = tf.saved_model.load(tmp_path / "model")
    names = [tensor.op.name for tensor in model.function.inputs]
    for _ in range(2):
        outputs = loaded.signatures["serving_default"](
            **dict(zip(names, map(tf.constant, model.inputs), strict=False))
        )
    assert_close([outputs[key] for key in sorted(outputs)], results)


def test_a_callable_takes_the_arguments_as_they_were_traced_or_flat():
    import tensorflow as tf

    scalar, ragged = tf.TensorSpec([]), tf.ragged.constant([[1.0], [2.0, 3.0]])
    nested = tf.function(lambda d, k: d["a"] * k + tf.reduce_sum(d["rows"]), autograph=False)
    concrete = nested.get_concrete_function({"a": scalar, "rows": ragged}, 3)
    call = skerry.to_callable(skerry.load(concrete))
    assert call({"rows": ragged, "a": 2}, 3) == call(2, ragged.values, ragged.row_splits) == (12,)
    with pytest.raises(skerry.Error, match="traced with 3 where 4 is given"):
        call({"rows": ragged, "a": 2}, 4)
    keywords = tf.function(lambda x, *, z, a: x * z["p"] - z["q"] * a, autograph=False)
    concrete = keywords.get_concrete_function(scalar, z={"p": scalar, "q": scalar}, a=scalar)
    assert skerry.to_callable(skerry.load(concrete))(1, z={"q": 3, "p": 2}, a=5) == (-13,)
    flat = tf.function(lambda k, x, y: x * k + y, autograph=False)
    call = skerry.to_callable(skerry.load(flat.get_concrete_function(3, scalar, scalar)))
    assert call(3, 3, 2) == call(3, 2) == call(3, y=2) == (11,)


def test_a_call_of_python_runs_and_is_written_with_a_warning(tmp_path):
    import tensorflow as tf

    model = tensorflow_models.traced(lambda x: tf.numpy_function(abs, [x], x.dtype), -2.0)
    module = skerry.load(model.function)
    assert skerry.to_callable(module)(-2) == (2,)
    for format in ("graphdef", "saved-model"):
        with pytest.warns(skerry.PassWarning, match="only the process that traced it"):
            skerry.save(module, tmp_path / format, format=format)


def test_a_graph_def_object_is_loaded():
    model = prepared(tensorflow_models.tensor_lists)[0]
    last = model.function.outputs[-1].name
    module = skerry.load(model.function.graph.as_graph_def(), output_arrays=[last])
    assert_close(skerry.to_callable(module)(*model.inputs), model.expected()[0][-1:])


def test_lowering_names_the_node_whose_size_depends_on_values():
    import tensorflow as tf

    def total(x):
        values, _ = tf.unique(x, name="distinct")
        return tf.cond(x[0] > 0, lambda: values, lambda: x)

    module = skerry.load(tensorflow_models.traced(total, tensorflow_models.normal(3)).function)
    with pytest.raises(skerry.Error, match=r"node 'distinct'.* not known until it runs"):
        skerry.run(module, "to-stablehlo")


@pytest.mark.jax
@pytest.mark.filterwarnings("error::skerry.PassWarning")
def test_lowering_is_checked_by_running():
    module = prepared(tensorflow_models.whole_jit)[2].clone()
    assert any(skerry.run(module, "to-stablehlo", check=True).walk("stablehlo.*"))
