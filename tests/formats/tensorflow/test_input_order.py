"""A signature is called by position only in the order that its author gave its inputs."""

import numpy as np
import pytest

import skerry
from skerry.cli.main import main

pytestmark = pytest.mark.tensorflow
NAMES = ("user", "item", "Zone", "age")


def digits(*values):
    return sum(value * 10**place for place, value in enumerate(reversed(values)))


def specs():
    import tensorflow as tf

    return [tf.TensorSpec([], name=name) for name in NAMES]


def save_traced(folder, function, signature):
    import tensorflow as tf

    model = tf.Module()
    model.run = tf.function(function, input_signature=signature, autograph=False)
    tf.saved_model.save(model, folder, model.run)
    return folder


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    return save_traced(tmp_path_factory.mktemp("ordered"), digits, specs())


@pytest.fixture(scope="module")
def unordered(tmp_path_factory):
    import tensorflow as tf

    v1, folder = tf.compat.v1, str(tmp_path_factory.mktemp("unordered") / "model")
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {name: v1.placeholder(tf.float32, []) for name in NAMES}
        v1.saved_model.simple_save(session, folder, inputs, {"y": digits(*inputs.values())})
    return folder


def copies(folder, tmp_path):
    module = skerry.load(folder)
    skerry.save(module, tmp_path / "copy", format="saved-model")
    rewritten = skerry.run(module.clone(), "to-clusters,canonicalize")
    return [module, skerry.parse(str(module)), skerry.load(tmp_path / "copy"), rewritten]


def test_the_traced_order_lasts_through_text_saving_and_passes(ordered, tmp_path):
    for module in copies(ordered, tmp_path):
        assert skerry.to_callable(module)(1, 2, 3, 4) == (1234,)
        assert skerry.execute(module, 1, 2, 3, 4) == (1234,)
        assert skerry.execute(module, 1, 2, age=4, Zone=3) == (1234,)


def test_without_an_order_inputs_must_be_named(unordered, tmp_path):
    named = dict(zip(NAMES, (1, 2, 3, 4), strict=True))
    for module in copies(unordered, tmp_path):
        assert skerry.to_callable(module)(**named) == skerry.execute(module, **named) == (1234,)
        with pytest.raises(skerry.Error, match=r"by name \(Zone, age, item, user\)"):
            skerry.to_callable(module)(1, 2, 3, 4)
        with pytest.raises(skerry.Error, match="by name"):
            skerry.execute(module, 1, 2, 3, 4)


def test_arrays_in_a_file_go_by_position_only_if_there_is_an_order(ordered, unordered, tmp_path):
    np.savez(tmp_path / "in.npz", *np.float32([1, 2, 3, 4]))
    flags = ["--inputs", str(tmp_path / "in.npz"), "-o", str(tmp_path / "out.npz")]
    assert main(["run", unordered, *flags]) != 0
    assert main(["run", str(ordered), *flags]) == 0
    assert list(np.load(tmp_path / "out.npz").values()) == [1234]


def test_a_split_model_runs_on_the_inputs_that_it_saved(unordered, tmp_path):
    named = dict(zip(NAMES, np.float32([1, 2, 3, 4]), strict=True))
    module = skerry.run(skerry.load(unordered), "to-clusters")
    skerry.split(module, tmp_path / "parts", ["tf.Mul"], inputs=named)
    assert main(["run", str(tmp_path / "parts"), "-o", str(tmp_path / "out.npz")]) == 0
    assert list(np.load(tmp_path / "out.npz").values()) == [1234]


@pytest.mark.jax
def test_lowering_keeps_the_order_or_the_need_for_names(ordered, unordered):
    lowered = skerry.run(skerry.load(ordered), "to-stablehlo")
    assert skerry.to_callable(lowered)(1, 2, 3, 4) == (1234,)
    call = skerry.to_callable(skerry.run(skerry.load(unordered), "to-stablehlo"))
    assert call(user=1, item=2, Zone=3, age=4) == (1234,)
    with pytest.raises(skerry.Error, match="by name"):
        call(1, 2, 3, 4)


def test_a_concrete_function_keeps_its_order_when_saved(tmp_path):
    import tensorflow as tf

    concrete = tf.function(digits, autograph=False).get_concrete_function(*specs())
    skerry.save(skerry.load(concrete), tmp_path, format="saved-model")
    assert skerry.to_callable(skerry.load(tmp_path))(1, 2, 3, 4) == (1234,)


def test_a_keras_model_takes_its_inputs_in_their_order(tmp_path):
    import keras

    inputs = [keras.Input((), name=name) for name in NAMES]
    keras.Model(inputs, digits(*inputs)).export(tmp_path, verbose=False)
    call = skerry.to_callable(skerry.load(tmp_path))
    assert call([1], [2], [3], [4])[0].tolist() == [1234]


def test_the_entries_of_a_dictionary_have_no_order(tmp_path):
    signature = [dict(zip(NAMES, specs(), strict=True))]
    save_traced(tmp_path, lambda batch: batch["user"] - batch["item"], signature)
    with pytest.raises(skerry.Error, match="by name"):
        skerry.to_callable(skerry.load(tmp_path))(1, 2, 3, 4)


@pytest.mark.parametrize("has_signature", [True, False])
def test_keywords_have_no_order(has_signature, tmp_path):
    import tensorflow as tf

    model, scalar = tf.Module(), tf.TensorSpec([])
    model.run = tf.function(lambda user, *, z, a: digits(user, z, a), autograph=False)
    concrete = model.run.get_concrete_function(scalar, z=scalar, a=scalar)
    tf.saved_model.save(model, tmp_path, concrete if has_signature else {})
    call = skerry.to_callable(skerry.load(tmp_path))
    assert call(user=1, z=2, a=3) == (123,)
    with pytest.raises(skerry.Error, match="by name"):
        call(1, 2, 3)


@pytest.mark.parametrize("options", [{}, {"input_shapes": [[]] * 4}])
def test_a_graph_def_keeps_the_order(ordered, options, tmp_path):
    skerry.save(skerry.load(ordered), tmp_path / "first.pb")
    skerry.save(skerry.load(tmp_path / "first.pb", **options), tmp_path / "second.pb")
    for name in ("first.pb", "second.pb"):
        module = skerry.load(tmp_path / name, **options)
        assert skerry.execute(module, 1, 2, 3, 4) == (1234,)
        assert skerry.to_callable(module)(1, 2, 3, 4) == (1234,)


def test_a_graph_def_with_state_keeps_the_order(tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.last = tf.Variable(0.0)
    model.run = tf.function(lambda *x: model.last.assign(digits(*x)), specs(), autograph=False)
    tf.saved_model.save(model, tmp_path / "model", model.run)
    with pytest.warns(skerry.PassWarning, match="cannot be frozen"):
        skerry.save(skerry.load(tmp_path / "model"), tmp_path / "model.pb")
    module = skerry.load(tmp_path / "model.pb", output_arrays=["StatefulPartitionedCall"])
    assert skerry.to_callable(module)(1, 2, 3, 4) == (1234,)
