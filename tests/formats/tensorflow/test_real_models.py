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
