"""A SavedModel that is read, rewritten and written is the same model, but for the changes."""

import filecmp
import shutil
from contextlib import nullcontext

import numpy as np
import pytest

import skerry
from skerry.cli.opt import main
from skerry.files import files_under

pytestmark = [pytest.mark.tensorflow, pytest.mark.filterwarnings("error::skerry.PassWarning")]
ROAD = "to-clusters,cse,to-executor"
FREEZE = "inline,tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors"


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


def traced(tf, function, *specs, **options):
    specs = specs or [tf.TensorSpec([], name="x")]
    return tf.function(function, input_signature=specs, autograph=False, **options)


@pytest.fixture(scope="module")
def trained(tf, tmp_path_factory):
    """`f` is w * x + x * x. A custom gradient and a stop_gradient steer its gradient."""

    @tf.custom_gradient
    def steered(value):
        factor = value * 7
        return tf.identity(value), lambda gradient: gradient * factor

    model, folder = tf.Module(), tmp_path_factory.mktemp("trained") / "model"
    model.w, model.slot = tf.Variable(3.0, name="w"), tf.Variable(9.0, name="w", trainable=False)
    model.f = traced(tf, lambda x: steered(model.w * x) + tf.stop_gradient(x * x))
    model.twice = traced(tf, lambda x: model.f(x) * 2)
    model.other = traced(tf, lambda x: model.slot - x)
    options = tf.saved_model.SaveOptions(save_debug_info=True)
    tf.saved_model.save(model, folder, model.f, options)
    for name in ("assets.extra/warmup", "train.py"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    return folder


def written(module, folder, **options):
    import tensorflow as tf

    skerry.save(module, folder, format="saved-model", **options)
    return tf.saved_model.load(folder)


def keys(tf, folder):
    return tf.train.list_variables(f"{folder}/variables/variables")


def with_gradients(tf, model, function):
    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        (y,) = tf.nest.flatten(function(x=x))
    return [float(value) for value in (y, *tape.gradient(y, [x, model.w]))]


def replace_all(module, old, new):
    def replace(op, builder):
        return builder.create(new, op.operands, op.result_types)

    skerry.apply_patterns(module, {old: replace})
    return module


def test_without_a_pass_the_files_are_the_same(tf, trained, tmp_path):
    assert main([str(trained), "-o", str(tmp_path / "model.mlir")]) == 0
    assert main([str(tmp_path / "model.mlir"), "--emit-saved-model", "-o", f"{tmp_path}/out"]) == 0
    names = files_under(trained) - {"train.py"}
    assert files_under(tmp_path / "out") == names
    assert filecmp.cmpfiles(trained, tmp_path / "out", names, False)[1] in ([], ["fingerprint.pb"])
    assert skerry.check(skerry.load(trained), skerry.load(tmp_path / "out"))


@pytest.mark.parametrize("passes", ["tf-functional-to-executor-conversion", ROAD])
@pytest.mark.parametrize("through_text", [False, True])
def test_objects_gradients_and_checkpoint_outlast_passes(
    tf, trained, passes, through_text, tmp_path
):
    module = skerry.run(skerry.load(trained), passes)
    model = written(skerry.parse(str(module)) if through_text else module, tmp_path)
    for function in (model.f, model.signatures["serving_default"]):
        assert with_gradients(tf, model, function) == [10, 126, 84]
    assert with_gradients(tf, model, model.twice) == [20, 252, 168]
    assert (model.other(1.0), model.slot.trainable) == (8, False)
    assert keys(tf, tmp_path) == keys(tf, trained)
    assert (tmp_path / "assets.extra" / "warmup").read_text() == "mine"
    prints = [tf.saved_model.experimental.read_fingerprint(str(f)) for f in (trained, tmp_path)]
    assert prints[0].saved_model_checksum != prints[1].saved_model_checksum
    assert prints[0].checkpoint_hash == prints[1].checkpoint_hash


def test_a_change_reaches_every_way_to_call_the_function_and_a_second_trip_too(
    tf, trained, tmp_path
):
    folder = shutil.copytree(trained, tmp_path / "model")
    for old, new, expected in (("tf.AddV2", "tf.Sub", 2), ("tf.Sub", "tf.Maximum", 6)):
        model = written(replace_all(skerry.run(skerry.load(folder), "inline"), old, new), folder)
        for function in (model.f, model.signatures["serving_default"]):
            assert with_gradients(tf, model, function) == [expected, 126, 84]
        assert model.twice(2.0) == expected * 2
    assert (folder / "train.py").exists()


def test_a_new_value_goes_under_the_old_key(tf, trained, tmp_path):
    module = skerry.load(trained)
    next(module.walk("tf_saved_model.global_tensor")).attributes["value"] = np.array(5, np.float32)
    model = written(module, tmp_path)
    assert (model.w.numpy(), model.slot.numpy(), model.f(2.0)) == (5, 9, 14)
    assert keys(tf, tmp_path) == keys(tf, trained)


def test_values_that_suit_only_the_new_code_reach_no_other_function(tf, tmp_path):
    model = tf.Module()
    model.w, model.apart = tf.Variable(4.0), traced(tf, tf.negative)
    model.f, model.g = traced(tf, lambda x: x * model.w), traced(tf, lambda x: x + model.w)
    tf.saved_model.save(model, tmp_path / "model", model.f)
    module = skerry.run(skerry.load(tmp_path / "model"), ROAD)
    next(module.walk("tf_saved_model.global_tensor")).attributes["value"] = np.array(0.25, "f")
    tuned = written(module, tmp_path / "tuned")
    assert (tuned.f(1.0), tuned.g(1.0)) == (0.25, 1.25)
    with pytest.warns(skerry.PassWarning, match="lacks 'g', which would run old code on the new"):
        folded = written(replace_all(module, "tf.Mul", "tf.RealDiv"), tmp_path / "folded")
    assert (folded.f(1.0), folded.apart(1.0), hasattr(folded, "g")) == (4, -1, False)


def test_a_gradient_that_a_pass_has_falsified_is_refused(tf, trained, tmp_path):
    module = replace_all(skerry.load(trained), "tf.StopGradient", "tf.Identity")
    with pytest.warns(skerry.PassWarning, match="refuses the gradient of 'serving_default'"):
        model = written(module, tmp_path)
    assert model.f(2.0) == 10
    with pytest.raises(LookupError, match="steered this model's gradient"):
        with_gradients(tf, model, model.f)


def test_a_function_that_would_run_the_old_code_is_removed_only_if_that_differs(tf, tmp_path):
    model = tf.Module()
    model.inner, model.apart = traced(tf, lambda x: x + x * x), traced(tf, tf.negative)
    tf.saved_model.save(model, tmp_path / "model", traced(tf, lambda x: model.inner(x) * 10))
    module = skerry.run(skerry.load(tmp_path / "model"), ROAD)
    assert written(module, tmp_path / "same").inner(3.0) == 12
    module = replace_all(skerry.load(tmp_path / "model"), "tf.AddV2", "tf.Sub")
    with pytest.warns(skerry.PassWarning, match="lacks 'inner', which would still compute"):
        changed = written(module, tmp_path / "changed")
    assert changed.signatures["serving_default"](x=tf.constant(3.0))["output_0"] == -60
    assert (hasattr(changed, "inner"), changed.apart(1.0)) == (False, -1)


def test_keras_2_cannot_rebuild_the_old_model_from_its_metadata(tf, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    (folder / "keras_metadata.pb").write_bytes(b"layers")
    written(skerry.run(skerry.load(folder), ROAD), tmp_path / "out")
    assert (tmp_path / "out" / "keras_metadata.pb").read_bytes() == b"layers"
    with pytest.warns(skerry.PassWarning, match="lacks 'keras_metadata.pb'"):
        written(replace_all(skerry.load(folder), "tf.AddV2", "tf.Sub"), tmp_path / "out")
    assert not (tmp_path / "out" / "keras_metadata.pb").exists()


def test_a_signature_that_is_erased_goes_alone(tf, trained, tmp_path):
    module = skerry.load(trained)
    next(f for f in module.functions if f.attributes["sym_name"] == "serving_default").erase()
    model = written(module, tmp_path)
    assert (list(model.signatures), model.f(2.0)) == ([], 10)


def test_a_function_keeps_the_shapes_that_its_signature_narrows(tf, tmp_path):
    model = tf.Module()
    model.size = traced(tf, lambda x: tf.shape(x)[0] + 1, tf.TensorSpec([None]))
    narrow = traced(tf, lambda x: model.size(x), tf.TensorSpec([2]))
    tf.saved_model.save(model, tmp_path / "model", narrow)
    module = skerry.run(skerry.load(tmp_path / "model"), "inline,tf-shape-inference,canonicalize")
    assert not list(module.walk("tf.Shape"))
    skerry.save(module, tmp_path / "out", format="saved-model")
    assert tf.saved_model.load(tmp_path / "out").size([1.0] * 5) == 6


@pytest.mark.parametrize("keeps_symbols", [False, True])
def test_frozen_variables_are_gone_but_not_from_the_only_copy(tf, trained, keeps_symbols, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    module = skerry.run(skerry.load(folder), "inline" if keeps_symbols else FREEZE)

    def constant(op, builder):
        return builder.create("tf.Const", [], op.result_types, {"value": np.array(3, np.float32)})

    skerry.apply_patterns(module, {"tf.ReadVariableOp": constant})
    with pytest.warns(skerry.PassWarning, match=r"no longer (has|reads) the variables 'w"):
        model = written(module, tmp_path / "out")
    assert model.signatures["serving_default"](x=tf.constant(2.0))["output_0"] == 10
    assert not hasattr(model, "w")
    with pytest.raises(skerry.Error, match=r"will not replace.*--rebuild-saved-model"):
        written(module, folder)
    assert not filecmp.dircmp(trained, folder).diff_files
    assert not hasattr(written(module, folder, rebuild=True), "w")


@pytest.mark.parametrize("fate", ["is gone", "has changed"])
def test_text_without_its_original_says_what_is_missing(tf, trained, fate, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    module = skerry.parse(str(skerry.run(skerry.load(folder), ROAD)))
    shutil.move(folder, tmp_path / "moved")
    if fate == "has changed":
        model = tf.saved_model.load(trained)
        model.w.assign(100.0)
        tf.saved_model.save(model, folder, model.signatures)
    with pytest.warns(skerry.PassWarning, match=f"original, .*model', {fate}.*checkpoint keys"):
        model = written(module, tmp_path / "out")
    assert model.signatures["serving_default"](x=tf.constant(2.0))["output_0"] == 10
    assert written(module, tmp_path / "moved").slot.numpy() == 9


@pytest.fixture(scope="module")
def with_assets(tf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    (words := folder / "words.txt").write_text("cat\ndog\n")
    model = tf.Module()
    model.file, model.w = tf.saved_model.Asset(str(words)), tf.Variable(np.int64(2))
    lines = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
    model.words = tf.lookup.StaticHashTable(lines, -1)
    model.ages = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.ages.insert("dog", np.int64(7))
    large = tf.constant(np.arange(10_000))

    def look_up(x):
        number = tf.gather(large, model.words.lookup(x) * model.w + model.ages.lookup(x))
        return {"number": number, "text": tf.io.read_file(model.file)}

    model.f = traced(tf, look_up, tf.TensorSpec([], tf.string))
    tf.saved_model.save(model, folder / "served", model.f)
    tf.saved_model.save(model, folder / "bare", {})
    loaded = tf.saved_model.load(folder / "served")
    tf.saved_model.save(loaded, folder / "saved again", loaded.signatures)
    words.unlink()
    return folder


@pytest.mark.parametrize("name", ["served", "bare", "saved again"])
@pytest.mark.parametrize("passes", ["tf-functional-to-executor-conversion", ROAD])
def test_tables_assets_and_constants_stay_the_models_own(tf, with_assets, name, passes, tmp_path):
    module = skerry.run(skerry.load(with_assets / name), passes)
    assert skerry.to_callable(module)("dog") == (9, b"cat\ndog\n")
    model = written(replace_all(module, "tf.AddV2", "tf.Mul"), tmp_path)
    for function in (model.f, *model.signatures.values()):
        assert function(x=tf.constant("dog")) == {"number": 14, "text": b"cat\ndog\n"}
    sizes = [
        (folder / "saved_model.pb").stat().st_size for folder in (with_assets / name, tmp_path)
    ]
    assert sizes[1] < sizes[0] + 40_000


def test_a_changed_initializer_is_not_ignored(tf, with_assets, tmp_path):
    module = skerry.load(with_assets / "served")
    ages = next(module.walk("tf.LookupTableImportV2")).operands[2].op
    ages.attributes["value"] = np.array([1])
    with pytest.warns(skerry.PassWarning, match="initializers have changed"):
        model = written(module, tmp_path)
    assert model.signatures["serving_default"](x=tf.constant("dog"))["number"] == 3


def test_text_gets_no_file_that_is_not_an_asset_of_its_model(tf, with_assets, tmp_path):
    folder = shutil.copytree(with_assets / "served", tmp_path / "model")
    module = skerry.load(folder)
    text = str(module)
    del module.attributes["skerry.saved_model_origin"]
    older = str(module)  # as release 0.2 wrote it
    model = written(skerry.parse(older), tmp_path / "older")
    assert model.signatures["serving_default"](x=tf.constant("dog"))["number"] == 9
    for path in (tmp_path / "secret", folder / "secret", folder / "assets" / "secret"):
        path.write_text("secret")
        for name in (str(path), f"assets/../../{path.relative_to(tmp_path)}"):
            with pytest.raises(skerry.Error, match="no asset of a SavedModel"):
                written(skerry.parse(older.replace("assets/words.txt", name)), tmp_path / "out")
    with pytest.raises(skerry.Error, match="assets there have changed"):
        written(skerry.parse(text), tmp_path / "out")
    shutil.rmtree(folder)
    with pytest.raises(skerry.Error, match=r"words\.txt', which does not exist"):
        written(skerry.parse(text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("origin", ['"a"', "{}", "{version = 2}"])
def test_an_origin_that_is_not_ours_is_an_error(origin, tmp_path):
    module = skerry.parse(f"module attributes {{skerry.saved_model_origin = {origin}}} {{}}")
    with pytest.raises(skerry.Error, match=r"damaged|newer Skerry"):
        written(module, tmp_path)


def test_a_captured_asset_is_copied(tf, tmp_path):
    (note := tmp_path / "note.txt").write_text("hello")
    asset = tf.saved_model.Asset(str(note))
    read = traced(tf, lambda x: tf.io.read_file(asset) + x, tf.TensorSpec([], tf.string))
    skerry.save(skerry.load(read.get_concrete_function()), tmp_path / "out", format="saved-model")
    note.unlink()
    model = tf.saved_model.load(shutil.move(tmp_path / "out", tmp_path / "moved"))
    assert model.signatures["serving_default"](x=tf.constant("!"))["output_0"] == b"hello!"


@pytest.mark.parametrize("passes", ["to-clusters", "xla-bridge"])
@pytest.mark.parametrize("rebuild", [False, True])
def test_a_compiled_function_stays_compiled(tf, passes, rebuild, tmp_path):
    model, index = tf.Module(), tf.TensorSpec([], tf.int32)
    model.f = traced(tf, lambda i: tf.gather([1.0, 2.0], i), index, jit_compile=True)
    tf.saved_model.save(model, tmp_path / "model", model.f)
    module = skerry.run(skerry.load(tmp_path / "model"), passes)
    model = written(module, tmp_path / "out", rebuild=rebuild)
    # XLA clamps the index, and the kernel would raise.
    assert model.signatures["serving_default"](i=tf.constant(5))["output_0"] == 2
    assert rebuild or model.f(5) == 2


def test_a_recurrent_keras_model_can_be_tuned_afterwards(tf, tmp_path):
    import keras

    layers = [keras.Input((3, 2)), keras.layers.Bidirectional(keras.layers.SimpleRNN(2))]
    keras.Sequential(layers).export(tmp_path / "model", verbose=False)
    module = skerry.run(skerry.load(tmp_path / "model"), ROAD)
    skerry.save(module, tmp_path / "out", format="saved-model")
    seen = []
    for name in ("model", "out"):
        layer = keras.layers.TFSMLayer(str(tmp_path / name))
        with tf.GradientTape() as tape:
            y = layer(tf.ones((2, 3, 2)))
        seen.append([y, *tape.gradient(y, layer.trainable_weights)])
    assert len(seen[1]) == 7
    for before, after in zip(*seen, strict=True):
        np.testing.assert_allclose(after, before, rtol=1e-5)


# Version 1


def save_version_1(tf, folder, is_resource, has_signatures=True):
    """y is w * x * keep, `train` makes it smaller, and `count` gives 1, 2, 3."""
    from tensorflow.python.saved_model import builder_impl

    v1, builder = tf.compat.v1, builder_impl._SavedModelBuilder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        x, keep = v1.placeholder(tf.float32, [], "x"), v1.placeholder_with_default(2.0, [])
        w, calls = (v1.Variable(value, use_resource=is_resource) for value in (3.0, 0))
        note = v1.Variable("", False, collections=[], name="note", use_resource=is_resource)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [5]), -1)
        y = tf.identity(w * x * keep + 0 * (w * x), "y")
        train = v1.train.GradientDescentOptimizer(0.25).minimize(y, var_list=[w], name="train")
        ends = {
            "serving_default": ({"x": x, "keep": keep}, {"y": y}),
            "count": ({}, {"calls": calls.assign_add(1), "id": table.lookup(tf.constant(1))}),
        }
        make = v1.saved_model.utils.build_tensor_info
        signatures = {
            name: v1.saved_model.build_signature_def(
                *({key: make(tf.convert_to_tensor(v)) for key, v in side.items()} for side in sides)
            )
            for name, sides in ends.items()
        }
        session.run(v1.global_variables_initializer())
        start = tf.group(note.assign("ready"), v1.tables_initializer())
        options = {"init_op": start, "train_op": train}
        builder.add_meta_graph_and_variables(
            session, ["serve"], dict(signatures) if has_signatures else {}, **options
        )
        builder.add_meta_graph(["train"], signatures, **options)
    builder.save()
    return folder


def session_on(tf, folder, tag="serve"):
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, [tag], str(folder)).signature_def
    return session, lambda name, key: signatures[name].outputs[key].name


@pytest.mark.parametrize("is_resource", [False, True])
@pytest.mark.parametrize("has_signatures", [True, False])
def test_a_session_trains_and_serves_as_before(tf, is_resource, has_signatures, tmp_path):
    folder = save_version_1(tf, tmp_path / "model", is_resource, has_signatures)
    module = skerry.run(skerry.load(folder), ROAD)
    skerry.save(module, tmp_path / "out", format="saved-model")
    assert keys(tf, tmp_path / "out") == keys(tf, folder)
    for tag in ("train", "serve"):
        session, output = session_on(tf, tmp_path / "out", tag)
        y = output("serving_default", "y") if has_signatures else "y:0"
        assert [session.run(node, {"x:0": 1}) for node in (y, "train", y)] == [6, None, 5]
    if has_signatures:
        fetches = [output("count", key) for key in ("calls", "id")]
        assert [session.run(fetches) for _ in range(2)] == [[1, 5], [2, 5]]
        count = skerry.to_callable(module, "count")
        assert [count(), count()] == [(1, 5), (2, 5)]


@pytest.mark.parametrize("is_resource", [False, True])
def test_a_train_op_goes_when_its_forward_pass_changes(tf, is_resource, tmp_path):
    folder = save_version_1(tf, tmp_path / "model", is_resource)
    module = replace_all(skerry.load(folder), "tf.Mul", "tf.Maximum")
    with pytest.warns(skerry.PassWarning, match="lacks '__saved_model_train_op'"):
        skerry.save(module, tmp_path / "out", format="saved-model")
    session, output = session_on(tf, tmp_path / "out")
    assert session.run(["y:0", output("count", "calls")], {"x:0": 4}) == [8, 1]
    with pytest.raises(KeyError):
        session.graph.get_operation_by_name("train")


def test_values_that_suit_only_the_new_code_reach_no_other_signature_or_graph(tf, tmp_path):
    v1, folder = tf.compat.v1, str(tmp_path / "model")
    with tf.Graph().as_default(), v1.Session() as session:
        x, w = v1.placeholder(tf.float32, [], "x"), v1.Variable(4.0, use_resource=False)
        ends = {"f": x * w, "g": x + w, "apart": -x}
        made = {k: v1.saved_model.predict_signature_def({"x": x}, {"y": ends[k]}) for k in ends}
        session.run(w.initializer)
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], made)
        builder.add_meta_graph(["eval"], made)
        builder.save()
    module = replace_all(skerry.load(folder, signatures=["f"]), "tf.Mul", "tf.RealDiv")
    next(module.walk("tf_saved_model.global_tensor")).attributes["value"] = np.array(0.25, "f")
    with pytest.warns(skerry.PassWarning, match="lacks 'g', 'tags eval'"):
        model = written(module, tmp_path / "out")  # Without tags, it must have just one graph.
    served = {name: float(f(x=tf.constant(1.0))["y"]) for name, f in model.signatures.items()}
    assert served == {"f": 4, "apart": -1}


@pytest.mark.parametrize("is_listed", [False, True])
def test_an_optional_switch_stays_if_the_signature_lists_it(tf, is_listed, tmp_path):
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            x, w = v1.placeholder(tf.float32, [], "x"), v1.Variable(3.0, use_resource=False)
            is_off = v1.placeholder_with_default(False, [], "off")
            y = tf.identity(tf.cond(is_off, lambda: -x, lambda: x * w), "y")
            session.run(w.initializer)
            inputs = {"x": x, "off": is_off} if is_listed else {"x": x}
            v1.saved_model.simple_save(session, str(tmp_path / "model"), inputs, {"y": y})
    finally:
        v1.enable_control_flow_v2()
    module = replace_all(skerry.run(skerry.load(tmp_path / "model"), ROAD), "tf.Mul", "tf.Sub")
    with (
        nullcontext() if is_listed else pytest.warns(skerry.PassWarning, match="defaults of 'off'")
    ):
        skerry.save(skerry.parse(str(module)), tmp_path / "out", format="saved-model")
    session, _ = session_on(tf, tmp_path / "out")
    assert session.run("y:0", {"x:0": 5}) == 2
    with nullcontext() if is_listed else pytest.raises(TypeError, match="off"):
        assert session.run("y:0", {"x:0": 5, "off:0": True}) == -5


def test_an_optional_input_follows_the_signature_that_lists_it(tf, tmp_path):
    v1, folder = tf.compat.v1, str(tmp_path / "model")
    with tf.Graph().as_default(), v1.Session() as session:
        x, scale = v1.placeholder(tf.float32, [], "x"), v1.placeholder_with_default(2.0, [], "s")
        signature = v1.saved_model.predict_signature_def
        made = {
            "changed": signature({"x": x}, {"y": tf.multiply(x, scale, "y")}),
            "same": signature({"x": x, "s": scale}, {"y": x + scale}),
        }
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], made)
        builder.save()
    module = replace_all(skerry.load(folder), "tf.Mul", "tf.Sub")
    with pytest.warns(skerry.PassWarning, match="no longer be fed by name"):
        model = written(module, tmp_path / "out")
    assert float(model.signatures["same"](x=tf.constant(5.0), s=tf.constant(7.0))["y"]) == 12
    session, _ = session_on(tf, tmp_path / "out")
    assert session.run("y:0", {"x:0": 5}) == 3
    with pytest.raises(TypeError, match="s:0"):
        session.run("y:0", {"x:0": 5, "s:0": 1})
