"""SavedModels in and out: signatures, variables, tables, assets and tags."""

import os
import runpy
import shutil
import sys

import numpy as np
import pytest
from support import ROOT, count
from tensorflow_models import assert_close, normal, randomize_statistics, traced

import skerry
from skerry.cli.opt import main

pytestmark = [pytest.mark.tensorflow, pytest.mark.filterwarnings("error::skerry.PassWarning")]


@pytest.fixture(scope="module")
def two_signatures(tmp_path_factory):
    import tensorflow as tf

    folder = tmp_path_factory.mktemp("saved")
    (folder / "words.txt").write_text("cat\ndog\n")
    model = tf.Module()
    model.weight, model.calls = tf.Variable(normal(2, 2), name="dense/kernel"), tf.Variable(10)
    lines = tf.lookup.TextFileInitializer(str(folder / "words.txt"), tf.string, -2, tf.int64, -1)
    model.words = tf.lookup.StaticHashTable(lines, -1)
    model.ages = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.ages.insert(["dog"], tf.constant([7], tf.int64))

    def predict(x, bias):
        return {"y": x @ model.weight + bias, "calls": model.calls.assign_add(1), "id": x}

    def look_up(word):
        return {"id": model.words.lookup(word), "age": model.ages.lookup(word)}

    specs = tf.TensorSpec([None, 2]), tf.TensorSpec([])
    signatures = {
        "serving_default": tf.function(predict, input_signature=specs),
        "look_up": tf.function(look_up, input_signature=[tf.TensorSpec([None], tf.string)]),
    }
    tf.saved_model.save(model, folder / "model", signatures)
    return folder / "model"


def test_two_signatures_with_variables_tables_and_assets(two_signatures, tmp_path):
    import tensorflow as tf

    # Written over itself, so that the asset is read from the folder that is replaced.
    folder = str(shutil.copytree(two_signatures, tmp_path / "model"))
    assert main([folder, "--to-clusters", "--cse", "--emit-saved-model", "-o", folder]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    models = tf.saved_model.load(folder), tf.saved_model.load(two_signatures)
    requests = {
        "serving_default": {"x": tf.constant(normal(3, 2)), "bias": tf.constant(0.5)},
        "look_up": {"word": tf.constant(["dog", "emu", "cat"])},
    }
    for name in [*requests, *requests]:
        ours, theirs = (model.signatures[name](**requests[name]) for model in models)
        assert sorted(ours) == sorted(theirs)
        assert_close(tf.nest.flatten(ours), tf.nest.flatten(theirs))
    assert sorted(skerry.to_callable(skerry.load(folder), "look_up")(["dog"])) == [1, 7]


def test_signatures_take_inputs_as_traced_and_give_outputs_in_the_order_of_their_keys(
    two_signatures,
):
    module, x = skerry.load(two_signatures), normal(3, 2)
    predict = skerry.to_callable(module)
    assert_close(predict(x, 1.0), [11, x, x @ normal(2, 2) + 1])
    assert predict(x=x, bias=0)[0] == 12
    assert_close(skerry.to_callable(module, "look_up")(["dog", "cat"]), [[7, 0], [1, 0]])
    assert_close(skerry.execute(module, ["dog", "cat"], function="look_up"), [[7, 0], [1, 0]])


@pytest.mark.jax
def test_a_signature_lowers_with_what_it_only_reads_frozen(two_signatures):
    module, x = skerry.load(two_signatures, signatures=["serving_default"]), normal(3, 2)
    skerry.run(module, "to-stablehlo{freeze=true input-shapes=3,2:}")
    assert_close(skerry.to_callable(module)(x, 1.0, 4), [np.int32(5), x, x @ normal(2, 2) + 1, 5])


def test_ops_that_would_not_lower_are_listed_by_node(two_signatures):
    module = skerry.load(two_signatures, signatures="look_up")
    with pytest.raises(skerry.Error, match=r"op of the node '\S*Lookup\S*' would not lower"):
        skerry.run(module, "to-stablehlo")


def as_graph_with_init(model, function, path):
    """The GraphDef of the SavedModel, and the names of the inputs and outputs of `function`."""
    import tensorflow as tf

    module = skerry.load(model)
    with pytest.warns(skerry.PassWarning, match="run the node 'init'"):
        skerry.save(module, path)
    entry = next(f for f in module.functions if f.attributes["sym_name"] == function)
    return tf.compat.v1.GraphDef.FromString(path.read_bytes()), entry.attributes[
        "tf.entry_function"
    ]


def test_a_model_with_state_becomes_a_graph_with_an_init_node(two_signatures, tmp_path):
    import tensorflow as tf

    graph, names = as_graph_with_init(two_signatures, "look_up", tmp_path / "model.pb")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(graph, name="")
        session.run("init")
        assert session.run(names["outputs"].split(","), {names["inputs"]: ["dog"]}) == [7, 1]


def test_a_mutable_table_gives_no_answer_before_init(tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.ages = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.ages.insert("dog", np.int64(7))
    look_up = tf.function(lambda word: model.ages.lookup(word), autograph=False)
    signature = look_up.get_concrete_function(tf.TensorSpec([], tf.string))
    tf.saved_model.save(model, tmp_path / "model", signature)
    graph, names = as_graph_with_init(tmp_path / "model", "serving_default", tmp_path / "model.pb")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(graph, name="")
        with pytest.raises(tf.errors.FailedPreconditionError, match="run_init_first"):
            session.run(names["outputs"], {names["inputs"]: "dog"})
        session.run("init")
        assert session.run(names["outputs"], {names["inputs"]: "dog"}) == 7


def test_only_a_saved_model_is_replaced_and_only_on_success(two_signatures, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    module = skerry.load(two_signatures)
    with pytest.raises(skerry.Error, match="will not replace"):
        skerry.save(module, tmp_path, format="saved-model")
    folder = shutil.copytree(two_signatures, tmp_path / "model")
    next(module.walk("tf_saved_model.asset")).attributes["filename"] = "assets/lost.txt"
    with pytest.raises(skerry.Error, match=r"lost\.txt', which does not exist"):
        skerry.save(module, folder, format="saved-model")
    assert (folder / "saved_model.pb").read_bytes() == (
        two_signatures / "saved_model.pb"
    ).read_bytes()


def test_saving_over_a_model_touches_only_its_files(two_signatures, tmp_path):
    module = skerry.load(two_signatures)
    folder = shutil.copytree(two_signatures, tmp_path / "model")
    (asset,) = (folder / "assets").iterdir()
    mine = [folder / name for name in ("train.py", ".git/HEAD", "assets/a.json", "variables/notes")]
    for path in [*mine, asset]:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    skerry.save(module, folder, format="saved-model")
    assert asset.read_bytes() == (two_signatures / "assets" / asset.name).read_bytes()

    plain = """func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"""
    skerry.save(skerry.parse(plain), folder, format="saved-model")
    assert not asset.exists()
    assert not list(folder.glob("variables/variables.*"))

    asset.write_text("mine")
    with pytest.raises(skerry.Error, match="no part of the SavedModel"):
        skerry.save(module, folder, format="saved-model")
    assert [path.read_text() for path in [*mine, asset]] == ["mine"] * 5


def test_tag_sets_and_reference_variables(tmp_path):
    import tensorflow as tf

    v1, folder = tf.compat.v1, str(tmp_path / "model")
    builder = v1.saved_model.Builder(folder)
    for tags, function in ((["serve", "tpu"], tf.negative), (["serve"], tf.square)):
        with tf.Graph().as_default(), v1.Session() as session:
            x, weight = v1.placeholder(tf.float32, []), v1.Variable(3.0, use_resource=False)
            signature = v1.saved_model.predict_signature_def({"x": x}, {"y": function(x * weight)})
            session.run(weight.initializer)
            if "tpu" in tags:
                builder.add_meta_graph_and_variables(session, tags, {"run": signature})
            else:
                builder.add_meta_graph(tags, {"run": signature})
    builder.save()
    assert skerry.to_callable(skerry.load(folder))(2) == (36,)
    module = skerry.load(folder, tags=["tpu", "serve"])
    skerry.save(module, tmp_path / "out", format="saved-model")
    assert skerry.to_callable(skerry.load(tmp_path / "out", tags="serve,tpu"))(2) == (-6,)
    with pytest.raises(skerry.Error, match="choose from 'serve,tpu', 'serve'"):
        skerry.load(folder, tags="gpu")


def test_functions_without_a_signature_are_read_or_named(tmp_path):
    import tensorflow as tf

    model, spec = tf.Module(), [tf.TensorSpec([])]
    model.weight = tf.Variable(3.0)
    model.scale = tf.function(lambda x: x * model.weight, input_signature=spec)
    model.shift = tf.function(lambda x: x + model.weight, input_signature=spec)
    tf.saved_model.save(model, tmp_path / "none", signatures={})
    tf.saved_model.save(model, tmp_path / "one", signatures=model.scale)
    module = skerry.load(tmp_path / "none")
    assert [skerry.to_callable(module, name)(2) for name in ("scale", "shift")] == [(6,), (5,)]
    skerry.save(module, tmp_path / "out", format="saved-model", rebuild=True)
    loaded = tf.saved_model.load(tmp_path / "out")
    assert loaded.signatures["shift"](x=tf.constant(2.0))["output_0"] == 5
    skerry.save(skerry.load(tmp_path / "one"), tmp_path / "frozen.pb")
    assert skerry.to_callable(skerry.load(tmp_path / "frozen.pb"))(2) == (6,)
    assert skerry.to_callable(skerry.load(tmp_path / "one", signatures="shift"))(2) == (5,)


def test_variables_that_have_no_values_are_named_and_no_model_is_built_of_them(tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.weight = tf.Variable(3.0, name="weight")
    model.scale = tf.function(lambda x: x * model.weight, input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(model, tmp_path, model.scale)
    shutil.rmtree(tmp_path / "variables")
    with pytest.warns(skerry.PassWarning, match="no checkpoint.*'weight'"):
        module = skerry.load(tmp_path)
    with pytest.raises(skerry.Error, match="would fail at its first call"):
        skerry.save(module, tmp_path / "out", format="saved-model", rebuild=True)


def test_sparse_inputs_and_method_names(tmp_path):
    import tensorflow as tf
    from tensorflow.python.saved_model import builder_impl

    v1, folder = tf.compat.v1, str(tmp_path / "model")
    with tf.Graph().as_default(), v1.Session() as session:
        sparse = v1.sparse_placeholder(tf.float32, [None, 2])
        total = tf.sparse.reduce_sum(sparse)
        outputs = {"y": total, "calls": -total, "id": total * 2}
        signature = v1.saved_model.predict_signature_def({"s": sparse}, outputs)
        signature.method_name = "tensorflow/serving/regress"
        builder = builder_impl._SavedModelBuilder(folder)
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"run": signature}, train_op=tf.no_op()
        )
        builder.save()
    with pytest.warns(skerry.PassWarning, match="split into their components: 's'"):
        module = skerry.load(folder)
    parts = {"s_indices": [[0, 0], [1, 1]], "s_values": [1, 2], "s_dense_shape": [2, 2]}
    assert skerry.to_callable(module)(**parts) == (-3, 6, 3)
    skerry.save(module, tmp_path / "out", format="saved-model", rebuild=True)
    with tf.Graph().as_default(), v1.Session() as session:
        saved = v1.saved_model.load(session, ["serve"], str(tmp_path / "out")).signature_def["run"]
    assert (saved.method_name, set(saved.inputs)) == (signature.method_name, set(parts))


def test_a_signature_without_outputs_keeps_its_effects(tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.total = tf.Variable(1.0)

    @tf.function(input_signature=[tf.TensorSpec([])], autograph=False)
    def add(x):
        model.total.assign_add(x)
        return {}

    get = tf.function(lambda: model.total + 0, input_signature=[], autograph=False)
    tf.saved_model.save(model, tmp_path / "model", {"add": add, "get": get})
    with pytest.warns(skerry.PassWarning, match="'add' has no outputs"):
        module = skerry.load(tmp_path / "model")
    skerry.save(skerry.run(module, "to-clusters"), tmp_path / "copy", format="saved-model")
    copy = tf.saved_model.load(tmp_path / "copy")
    copy.signatures["add"](x=tf.constant(2.0))
    assert copy.signatures["get"]()["output_0"] == 3

    module = skerry.load(add.get_concrete_function())
    with pytest.warns(skerry.PassWarning, match="gets the output 'done'"):
        skerry.save(module, tmp_path / "traced", format="saved-model")
    traced = tf.saved_model.load(tmp_path / "traced")
    traced.signatures["serving_default"](x=tf.constant(4.0))
    assert traced.variables[0] == 5


def test_dense_tables_keep_their_entries(tmp_path):
    import tensorflow as tf

    model, table = tf.Module(), tf.lookup.experimental.DenseHashTable
    model.words = table(tf.string, tf.float32, 0.0, "", "-", initial_num_buckets=8)
    model.words.insert(["a", "b"], [1.0, 2.0])
    model.words.remove(tf.constant(["a"]))
    model.pairs = table(tf.int64, tf.int32, [0, 0], [0, 0], [1, 1], initial_num_buckets=8)
    model.pairs.insert(np.array([[0, 1]]), [[3, 4]])

    def look_up(words):
        pairs = model.pairs.lookup(np.array([[0, 1], [2, 2]]))
        return model.words.lookup(words), model.words.size(), pairs

    tf.saved_model.save(model, tmp_path, traced(look_up, [b"a", b"b"]).function)
    results = skerry.to_callable(skerry.load(tmp_path))(["a", "b"])
    assert [result.tolist() for result in results] == [[0, 2], 1, [[3, 4], [0, 0]]]


@pytest.mark.parametrize("has_signature", [True, False])
def test_variables_stay_trainable_or_not(has_signature, tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.mean = tf.Variable(2.0, name="same", trainable=False)
    model.weight = tf.Variable(3.0, name="same")
    model.run = tf.function(lambda: model.weight - model.mean, input_signature=[], autograph=False)
    tf.saved_model.save(model, tmp_path, model.run if has_signature else {})
    for _ in range(2):  # the second time, it is a version 1 model
        skerry.save(skerry.load(tmp_path), tmp_path, format="saved-model", rebuild=True)
        variables = tf.saved_model.load(tmp_path).variables
        assert {float(v): v.trainable for v in variables} == {2: False, 3: True}


def test_variables_that_loops_and_gathers_read_are_frozen(tmp_path):
    import tensorflow as tf

    model = tf.Module()
    model.rows = tf.Variable([1.0, 2.0, 4.0])

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def total(count):
        def body(i, sum):
            return i + 1, sum + tf.gather(model.rows, i)

        return tf.while_loop(lambda i, _: i < count, body, (0, 0.0))[1]

    tf.saved_model.save(model, tmp_path / "model", total)
    skerry.save(skerry.load(tmp_path / "model"), tmp_path / "frozen.pb")
    assert skerry.to_callable(skerry.load(tmp_path / "frozen.pb"))(3) == (7,)


def test_captured_values_of_every_kind_are_saved(tmp_path):
    import tensorflow as tf

    values = [b"a\0", [b"", b"b\0"], tf.constant([1.5], tf.bfloat16), tf.constant([-3], tf.qint8)]
    captured = [*map(tf.constant, values), *map(tf.Variable, values)]
    function = tf.function(lambda: [tf.identity(value) for value in captured], autograph=False)
    skerry.save(skerry.load(function.get_concrete_function()), tmp_path, format="saved-model")
    loaded = tf.saved_model.load(tmp_path)
    results = tf.nest.flatten(loaded.signatures["serving_default"]())
    assert [result.dtype for result in results] == [value.dtype for value in captured]
    for result, value in zip(results, captured, strict=True):
        assert np.array_equal(result.numpy(), value.numpy())


@pytest.mark.skipif(
    "SKERRY_LARGE_TESTS" not in os.environ, reason="it holds several copies of 2 GiB"
)
def test_a_variable_over_2_gib_is_saved(tmp_path):
    import tensorflow as tf

    size = (1 << 29) + 8
    large = tf.Variable(tf.zeros([size]))
    large[size - 1].assign(7)
    last = tf.function(lambda: tf.gather(large, size - 1), autograph=False)
    skerry.save(skerry.load(last.get_concrete_function()), tmp_path, format="saved-model")
    assert tf.saved_model.load(tmp_path).signatures["serving_default"]()["output_0"] == 7
    assert skerry.execute(skerry.load(tmp_path)) == (7,)


def test_large_variables_are_read_without_being_text(tmp_path):
    import tensorflow as tf

    model, ramp = tf.Module(), np.arange(30_000).reshape(100, 300) % 251
    dtypes = ["bfloat16", "float16", "float32", "float64", "complex64", "complex128"]
    dtypes += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    model.ramps = [tf.Variable(tf.cast(ramp, dtype)) for dtype in dtypes]
    model.ones, model.unused = tf.Variable(tf.ones(30_000)), tf.Variable(ramp)
    read = tf.function(lambda: [v[::-1] for v in (*model.ramps, model.ones)], autograph=False)
    tf.saved_model.save(model, tmp_path / "model", signatures=read.get_concrete_function())
    module = skerry.load(tmp_path / "model")
    assert len(module.source.text) < 60_000
    assert "dense<1.000000e+00> : tensor<30000xf32>" in str(module)
    skerry.save(module, tmp_path / "copy", format="saved-model")
    for loaded in (module, skerry.parse(str(module)), skerry.load(tmp_path / "copy")):
        for found, expected in zip(skerry.execute(loaded), read(), strict=True):
            np.testing.assert_array_equal(found, expected)


def test_large_variables_are_gathered_from_and_changed(tmp_path):
    import tensorflow as tf

    model, ramp = tf.Module(), np.arange(300_001) % 251
    model.tables = [tf.Variable(tf.cast(ramp, dtype)) for dtype in ("bfloat16", "complex128")]
    model.deep = tf.Variable(np.arange(3**9, dtype="f").reshape([3] * 9))
    model.sums = tf.Variable(ramp)

    def step(at):
        with tf.control_dependencies([model.sums.scatter_add(tf.IndexedSlices(np.int64(5), at))]):
            found = [tf.gather(table, at) for table in (*model.tables, model.sums)]
        return [*found, tf.reshape(model.deep, [-1])[-2:]]

    traced = tf.function(step, autograph=False).get_concrete_function(tf.TensorSpec([2], "int32"))
    tf.saved_model.save(model, tmp_path / "model", signatures=traced)
    module, at = skerry.load(tmp_path / "model"), np.array([7, 300_000], np.int32)
    expected = traced(at)
    for results in (skerry.execute(module, at), skerry.to_callable(module)(at)):
        for found, wanted in zip(results, expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_a_mapped_weight_reaches_tensorflow_without_its_pages_being_touched():
    from skerry.frameworks.tensorflow.worker.eager import as_tensor
    from skerry.ir.buffer_file import BufferFile

    ramp, file = np.arange(300_001, dtype=np.float32), BufferFile()
    file.append([b"before"])
    mapped = np.frombuffer(file.view(file.append([ramp.data]), ramp.nbytes), np.float32)
    np.testing.assert_array_equal(as_tensor(mapped), ramp)
    if sys.platform == "linux":
        with open("/proc/self/smaps") as maps:
            own = maps.read().split(f" {os.fstat(file.descriptor).st_ino} ")[1]
        assert own.partition("Rss:")[2].split()[0] == "0"


def test_a_captured_constant_over_2_gib_is_refused(tmp_path):
    import tensorflow as tf

    constant = tf.zeros([(1 << 29) + 8])
    last = tf.function(lambda at: constant[at], autograph=False)
    module = skerry.load(last.get_concrete_function(tf.TensorSpec([], tf.int32)))
    with pytest.raises(skerry.Error, match=r"more than 2 GiB.*keep large values in variables"):
        skerry.save(module, tmp_path / "constant", format="saved-model")
    assert not (tmp_path / "constant").exists()


def test_stablehlo_inside_a_model_is_run_saved_and_lowered(tmp_path):
    import tensorflow as tf
    from tensorflow.compiler.mlir.stablehlo import stablehlo
    from tensorflow.compiler.tf2xla.python import xla

    text = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.multiply %x, %x : tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    artifact = stablehlo.serialize_portable_artifact_str(text, "1.0.0")
    options = {"Tout": [tf.float32], "Sout": [[2]], "platforms": ["CPU"], "version": 9}
    x = np.array([2, 3], np.float32)
    model = traced(lambda x: xla.call_module([x], module=artifact, **options)[0] + 1, x)
    skerry.save(skerry.load(model.function), tmp_path / "model", format="saved-model")
    loaded = tf.saved_model.load(tmp_path / "model")
    assert_close([loaded.signatures["serving_default"](x=tf.constant(x))["output_0"]], [x * x + 1])
    module = skerry.load(tmp_path / "model")
    assert_close(skerry.to_callable(module)(x), [x * x + 1])
    assert count(skerry.run(module, "to-stablehlo"), "stablehlo.multiply") == 1


def test_the_example_folds_batch_norm_and_its_model_serves(tmp_path, monkeypatch):
    import keras
    import tensorflow as tf

    def fused(x):
        parameters = [np.abs(normal(2)) + shift for shift in (1, 0.5, 0.2, 0.7)]
        return tf.compat.v1.nn.fused_batch_norm(x, *parameters, is_training=False)[0]

    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((6, 6, 3), name="image"),
            *(
                layers.Conv2D(4, 3, bias_initializer="ones"),
                layers.BatchNormalization(),
                layers.ReLU(),
            ),
            *(
                layers.DepthwiseConv2D(3, depth_multiplier=2, use_bias=False),
                layers.BatchNormalization(),
            ),
            *(layers.Conv2D(2, 1), layers.Lambda(fused)),
        ]
    )
    randomize_statistics(network)
    network.export(tmp_path / "model", verbose=False)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "model"), str(tmp_path / "folded")])
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples" / "fold_batch_norm.py"), run_name="__main__")
    folded, image = skerry.load(tmp_path / "folded"), normal(2, 6, 6, 3)
    assert count(folded, "tf.Conv2D")
    assert not count(folded, "tf.Mul") + count(folded, "tf.Rsqrt") + count(folded, "tf.Fused*")
    loaded = tf.saved_model.load(tmp_path / "folded")
    outputs = loaded.signatures["serving_default"](image=tf.constant(image))
    assert_close([outputs["output_0"]], [network(image)])
