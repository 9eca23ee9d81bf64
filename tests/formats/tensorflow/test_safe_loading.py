"""Reading and rewriting a model touch nothing outside its folder."""

import os
import shutil

import pytest
from support import count

import skerry

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture
def words(tmp_path):
    (tmp_path / "words.txt").write_text("cat\ndog\n")
    return str(tmp_path / "words.txt")


def save_version_1(tf, folder, build):
    """`build(x)` gives the output, and the builder's keywords."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, weight = v1.placeholder(tf.string, [None]), v1.Variable(1, use_resource=True)
        y, options = build(x)
        session.run(weight.initializer)
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], {"run": signature}, **options)
        builder.save()
    return folder


def edit(folder, change):
    from tensorflow.python.saved_model import loader_impl

    model = loader_impl.parse_saved_model(str(folder))
    change(model.meta_graphs[0])
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())


def table_of(tf, path):
    lines = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
    return tf.lookup.StaticHashTable(lines, -1)


def save_with_table(tf, folder, table):
    model = tf.Module()
    model.table, model.weight = table, tf.Variable(1)
    model.run = tf.function(table.lookup, input_signature=[tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(model, folder, model.run)
    return folder


def dumped(tf, value, folder):
    """TensorFlow calls this op stateless, but it writes its operand into `folder`."""
    device = "/job:localhost/replica:0/task:0/cpu:0"
    return tf.raw_ops.DebugIdentity(
        input=value, device_name=device, tensor_name="a:0", debug_urls=[f"file://{folder}"]
    )


@pytest.mark.parametrize("place", ["main_op", "legacy_init_op", "restore", "shared_name"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_what_loading_would_run_may_not_write(tf, place, is_nested, tmp_path):
    marker = tmp_path / "marker"

    def write():
        with tf.control_dependencies([tf.io.write_file(str(marker), "hi")]):
            return tf.constant(1)

    def build(x):
        nested = tf.function(lambda: tf.cond(tf.timestamp() > 0, write, write), autograph=False)
        tf.identity(nested() if is_nested else write(), name="write")
        return tf.identity(x), {}

    def change(meta):
        if place == "restore":
            meta.saver_def.restore_op_name = "write"
        elif place == "shared_name":
            handle = next(node for node in meta.graph_def.node if node.op == "VarHandleOp")
            handle.attr["shared_name"].s = b"write"
        else:
            key = "saved_model_main_op" if place == "main_op" else place
            meta.collection_def[key].node_list.value.append("write")

    edit(folder := save_version_1(tf, tmp_path / "model", build), change)
    with pytest.raises(skerry.Error, match="would run the op 'WriteFile' of the node"):
        skerry.load(folder)
    assert not marker.exists()


def test_the_initializer_of_a_resource_may_not_write(tf, tmp_path):
    marker = tmp_path / "marker"

    class Table(tf.lookup.StaticHashTable):
        def _initialize(self):
            tf.print("hi", output_stream=f"file://{marker}")
            return super()._initialize()

    table = Table(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
    save_with_table(tf, tmp_path / "model", table)
    marker.unlink()
    with pytest.raises(skerry.Error, match="would run the op 'PrintV2'"):
        skerry.load(tmp_path / "model")
    assert not marker.exists()


@pytest.mark.parametrize("reads_itself", [False, True])
def test_a_table_is_filled_from_an_asset_and_from_no_other_file(tf, reads_itself, words, tmp_path):
    def build(x, is_asset):
        path = tf.constant(words)
        if reads_itself:
            keys = tf.strings.split([tf.io.read_file(path)]).values
            table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, [0, 1]), -1)
        else:
            table = table_of(tf, path)
        assets = [path] if is_asset else None
        start = tf.compat.v1.tables_initializer()
        return table.lookup(x), {"main_op": start, "assets_collection": assets}

    save_version_1(tf, tmp_path / "own", lambda x: build(x, True))
    save_version_1(tf, tmp_path / "other", lambda x: build(x, False))
    with pytest.raises(skerry.Error, match=r"read '.*words\.txt'.*as an asset"):
        skerry.load(tmp_path / "other")
    (tmp_path / "words.txt").unlink()
    assert skerry.to_callable(skerry.load(tmp_path / "own"))(["dog"]) == ([1],)


@pytest.mark.parametrize("name", ["../../words.txt", "{}", "file://{}"])
def test_an_asset_may_not_name_a_file_outside(tf, name, words, tmp_path):
    folder = save_with_table(tf, tmp_path / "model", table_of(tf, words))
    edit(folder, lambda meta: setattr(meta.asset_file_def[0], "filename", name.format(words)))
    with pytest.raises(skerry.Error, match="is outside its folder"):
        skerry.load(folder)


@pytest.mark.parametrize("part", ["assets", "assets/words.txt", "variables/variables.index"])
def test_a_link_may_stay_in_the_folder_but_not_leave_it(tf, part, words, tmp_path):
    folder = save_with_table(tf, tmp_path / "model", table_of(tf, words))
    (folder / part).symlink_to(shutil.move(folder / part, folder / "moved"))
    (tmp_path / "link").symlink_to(folder)
    assert skerry.to_callable(skerry.load(tmp_path / "link"))(["dog"]) == ([1],)
    (folder / "moved").symlink_to(shutil.move(folder / "moved", tmp_path / "moved"))
    with pytest.raises(skerry.Error, match="is a link that leaves its folder"):
        skerry.load(folder)


def test_a_model_in_a_download_cache_may_link_to_its_blobs_only(tf, words, tmp_path):
    folder = save_with_table(tf, tmp_path / "hub/snapshots/abc/model", table_of(tf, words))
    (blobs := tmp_path / "hub/blobs").mkdir()
    for number, path in enumerate([path for path in folder.rglob("*") if path.is_file()]):
        path.rename(blobs / str(number))
        path.symlink_to(os.path.relpath(blobs / str(number), path.parent))
    for name, rebuild in (("carried", False), ("rebuilt", True)):
        skerry.save(skerry.load(folder), tmp_path / name, format="saved-model", rebuild=rebuild)
        assert skerry.to_callable(skerry.load(tmp_path / name))(["dog"]) == ([1],)
    for target in (words, blobs):
        (folder / "assets.extra").symlink_to(target)
        with pytest.raises(skerry.Error, match="is a link that leaves its folder"):
            skerry.load(folder)
        (folder / "assets.extra").unlink()
    # A model that brings its own graph was not downloaded into this cache.
    (folder / "saved_model.pb").resolve().replace(folder / "saved_model.pb")
    with pytest.raises(skerry.Error, match="is a link that leaves its folder"):
        skerry.load(folder)


def test_only_the_models_own_checkpoint_is_restored(tf, tmp_path):
    def build(x):
        other = tf.raw_ops.RestoreV2(
            prefix=str(tmp_path / "other"), tensor_names=["v"], shape_and_slices=[""], dtypes=[1]
        )
        return tf.identity(x), {"main_op": tf.group(other)}

    with pytest.raises(skerry.Error, match=r"'RestoreV2'.* read '.*other'"):
        skerry.load(save_version_1(tf, tmp_path / "model", build))


@pytest.mark.parametrize("kind", ["graph", "signature", "version 2", "function"])
def test_working_out_shapes_and_constants_evaluates_no_op_that_touches_files(
    tf, kind, words, tmp_path
):
    def compute(x):
        shape = dumped(tf, tf.constant([3, -1]), tmp_path / "dump")
        found = [tf.io.matching_files(f"{tmp_path}/*.txt"), [tf.io.read_file(words)]]
        return tf.reshape(tf.concat([x, *found], 0), shape)

    path = tmp_path / "model"
    if kind == "graph":
        with tf.Graph().as_default() as graph:
            compute(tf.compat.v1.placeholder(tf.string, [None]))
        path.write_bytes(graph.as_graph_def().SerializeToString())
    elif kind == "signature":
        save_version_1(tf, path, lambda x: (compute(x), {}))
    else:
        model = tf.Module()
        model.run = tf.function(compute, input_signature=[tf.TensorSpec([None], tf.string)])
        tf.saved_model.save(model, path, model.run if kind == "version 2" else {})
    shutil.rmtree(tmp_path / "dump", ignore_errors=True)  # tracing it here has evaluated it
    module = skerry.load(path)
    skerry.run(module, "to-clusters,tf-shape-inference,canonicalize,sccp")
    assert not (tmp_path / "dump").exists()
    assert all(count(module, f"tf.{op}") for op in ("DebugIdentity", "MatchingFiles", "ReadFile"))
    if kind != "graph":
        (result,) = skerry.to_callable(module)(["x"])
        assert result.ravel().tolist() == [b"x", words.encode(), b"cat\ndog\n"]


@pytest.mark.parametrize("kind", ["vocabulary", "dataset", "lines", "saved again"])
def test_tables_of_other_kinds_load(tf, kind, words, tmp_path):
    if kind == "vocabulary":
        lines = tf.lookup.TextFileInitializer(words, tf.string, -2, tf.int64, -1)
        table = tf.lookup.StaticVocabularyTable(lines, 2)
    elif kind == "saved again":
        table = None
    else:
        asset = tf.saved_model.Asset(words)

        class Table(tf.lookup.StaticHashTable):
            def _initialize(self):
                keys = tf.data.Dataset.from_tensor_slices(["cat", "dog"])
                keys = tf.data.TextLineDataset(asset.asset_path) if kind == "lines" else keys
                pairs = keys.enumerate().map(lambda at, key: (key, at))
                return tf.data.experimental.DatasetInitializer(pairs).initialize(self)

        table = Table(tf.lookup.KeyValueTensorInitializer(["a"], [1], tf.string, tf.int64), -1)
        table._track_trackable(asset, "asset")
    folder = save_with_table(tf, tmp_path / "model", table or table_of(tf, words))
    if kind == "saved again":
        loaded, folder = tf.saved_model.load(folder), tmp_path / "again"
        tf.saved_model.save(loaded, folder, loaded.signatures)
    assert skerry.to_callable(skerry.load(folder))(["dog"]) == ([1],)
    assert str(skerry.load(folder)) == str(skerry.load(folder))


def test_keras_preprocessing_layers_load(tf, words, tmp_path):
    import keras

    text = keras.Input((1,), dtype="string")
    vectors = keras.layers.TextVectorization(output_sequence_length=1)
    vectors.adapt(["dog dog cat"])
    outputs = [keras.layers.StringLookup(vocabulary=words)(text), vectors(text)]
    keras.Model(text, outputs).export(tmp_path / "model", verbose=False)
    results = skerry.to_callable(skerry.load(tmp_path / "model"))([["cat"]])
    assert [result.item() for result in results] == [1, 3]
