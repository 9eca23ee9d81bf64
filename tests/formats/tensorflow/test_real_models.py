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


@pytest.mark.parametrize("build", [tensorflow_models.lstm_step, tensorflow_models.branches])
def test_a_function_is_saved_with_what_it_captured(build, tmp_path):
    import tensorflow as tf

    model, _, module = prepared(build)
    skerry.save(module, tmp_path / "model", format="saved-model")
    results, _ = model.expected(steps=2)
    loaded = tf.saved_model.load(tmp_path / "model")
    names = [tensor.op.name for tensor in model.function.inputs]
    for _ in range(2):
        outputs = loaded.signatures["serving_default"](
            **dict(zip(names, map(tf.constant, model.inputs), strict=False))
        )
    assert_close([outputs["output_0"]], results)
