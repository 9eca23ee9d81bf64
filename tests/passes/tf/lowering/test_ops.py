"""Ops that TensorFlow's own lowering gets wrong or lacks, against its kernels."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from lowering import assert_lowers, assert_same, lowered, traced
from tensorflow_models import assert_close, normal, training_step

import skerry

pytestmark = [pytest.mark.tensorflow, pytest.mark.jax]


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


@pytest.mark.parametrize("name", ["Mean", "ClipByValue", "Erf", "SplitV"])
def test_narrow_types_extreme_values_and_empty_tensors(name):
    spec = importlib.util.spec_from_file_location(
        "fuzz", Path(__file__).parents[4] / "scripts/fuzz_lowering.py"
    )
    spec.loader.exec_module(fuzz := importlib.util.module_from_spec(spec))
    found = fuzz.fuzz(name, seed=0)
    assert len(found) > 5
    assert [text for kind, text in found if kind != "right"] == []


def test_nothing_becomes_a_custom_call(tf):
    functions = tf.math.erf, tf.sinh, tf.cosh, tf.asinh, tf.acos, tf.asin, tf.atanh
    function = traced(
        lambda x: [
            *tf.math.top_k(x, 2, index_type=tf.int64),
            tf.acosh(x * x + 1),
            *[f(tf.tanh(x)) for f in functions],
        ],
        [9],
    )
    assert not list(assert_lowers(function).walk("stablehlo.custom_call"))


def test_tables_counts_and_segments(tf):
    entries = tf.lookup.KeyValueTensorInitializer(tf.constant([5, 1, 3, -9, 2]), [1.0, 2, 3, 4, 5])
    table = tf.lookup.StaticHashTable(entries, -1.0)

    def body(ids):
        x, kinds = (
            table.lookup(ids),
            (tf.math.segment_mean, tf.math.segment_max, tf.math.segment_prod),
        )
        counts = (
            tf.math.bincount(ids, x, 4, 4, axis=-1),
            tf.math.bincount(ids, None, 8, 8, binary_output=True),
        )
        return x, counts, [kind(tf.transpose(x), [0, 0, 2, 2, 5]) for kind in kinds]

    assert_lowers(traced(body, [None, 5], dtype="int32"), 3)


def test_block_cells(tf):
    ops, weights = (
        tf.raw_ops,
        {"w": normal(7, 16), "b": normal(16), **dict.fromkeys(("wci", "wcf", "wco"), normal(4))},
    )

    def body(x, state):
        given = {"cs_prev": state, "h_prev": state * 2, **weights}
        gru = {"w_ru": normal(7, 8), "w_c": normal(7, 4), "b_ru": normal(8), "b_c": normal(4)}
        return (
            ops.LSTMBlockCell(x=x[0], use_peephole=True, cell_clip=0.5, **given),
            [block(seq_len_max=3, x=x, **given) for block in (ops.BlockLSTM, ops.BlockLSTMV2)],
            ops.GRUBlockCell(x=x[0], h_prev=state, **gru),
        )

    assert_lowers(traced(body, [3, 2, 3], [2, 4]))


def test_crops_and_warps_agree_up_to_the_edge(tf):
    def body(images, drawn):
        boxes = tf.concat([tf.abs(drawn[:, :4]), [[0, 0, 1, 1], [0.3, 0.1, 1, 1]]], 0)
        crops = [
            tf.image.crop_and_resize(images, boxes, [0, 1, 0, 1], [14, 11], m, 0.5)
            for m in ("bilinear", "nearest")
        ]
        warp = {
            "transforms": drawn * [1, 1, 9, 1, 1, 9, 0.01, 0.01],
            "output_shape": [5, 6],
            "fill_value": 2.0,
        }
        return crops, tf.raw_ops.ImageProjectiveTransformV3(
            images=images, interpolation="BILINEAR", fill_mode="REFLECT", **warp
        )

    assert_lowers(traced(body, [2, 20, 23, 3], [2, 8]))


def test_padded_suppression(tf):
    def body(boxes, scores):
        limits = {"max_output_size": 9, "iou_threshold": 0.1, "score_threshold": -0.5}
        plain = tf.raw_ops.NonMaxSuppressionV4(
            boxes=boxes[0, :, 0], scores=scores[0, :, 0], pad_to_max_output_size=True, **limits
        )
        return plain, tf.image.combined_non_max_suppression(boxes, scores, 3, 20, 0.2, 0.0)

    assert_lowers(traced(body, [2, 30, 3, 4], [2, 30, 3]))


def test_stateless_random_numbers_are_those_of_the_kernels(tf):
    def body(seed):
        random = tf.random
        return (
            random.stateless_normal([3, 3], seed),
            random.stateless_uniform([5], -seed),
            random.stateless_uniform([7], seed, 3, 99, tf.int32),
        )

    assert_lowers(traced(body, [2], dtype="int32"))


def test_a_mask_lowers_where_its_length_does_not_show(tf):
    def body(x):
        rows = [tf.boolean_mask(value, x[:, 0] > -1) for value in (x, x + 1)]
        return (
            tf.reduce_mean(rows[0] * rows[1], 0),
            tf.reduce_max(x[x < 0]),
            tf.size(x[x > 0]),
            tf.reduce_sum(x[x > 99]),
        )

    assert_lowers(traced(body, [None, 3]), 1, 7)
    with pytest.raises(
        skerry.Error, match=r"(?s)'boolean_mask/Where'.*not known until it runs.*=partial"
    ):
        lowered(traced(lambda x: x[x > 0], [3]))


def test_unique_values_lower_where_they_are_scattered(tf):
    def body(x):
        values, groups = tf.unique(x)
        sums = tf.math.unsorted_segment_sum(x + 1, groups, tf.shape(values)[0])
        return groups, tf.scatter_nd(values[:, None], sums, [6])

    assert_lowers(traced(body, [9], dtype="int32"))


def test_a_scalar_updates_whole_rows(tf):
    variable = tf.Variable(np.ones((4, 2), np.float32))

    def body(rows):
        tf.raw_ops.ResourceScatterUpdate(resource=variable.handle, indices=rows, updates=5.0)
        tf.raw_ops.ResourceScatterMul(resource=variable.handle, indices=rows[:1], updates=2.0)
        return variable.read_value()

    call = skerry.to_callable(lowered(traced(body, [2], dtype="int32"), "freeze"))
    assert call([3, 1])[0][:, 1].tolist() == [1, 5, 1, 10]


def test_rmsprop_updates_an_embedding(tf):
    network = tf.keras.Sequential(
        [tf.keras.Input([3], dtype="int32"), tf.keras.layers.Embedding(9, 4)]
    )
    model = training_step(
        network, tf.keras.optimizers.RMSprop(0.1), np.int32([[1, 2, 1], [5, 2, 8]]), normal(2, 3, 4)
    )
    results = skerry.to_callable(lowered(model.function, "freeze"))(*model.inputs)
    (loss,), variables = model.expected()
    assert_close(
        [results[0], *[r for r in results if r.ndim == 2]],
        [loss, *[v for v in variables if v.ndim == 2]],
    )


def test_what_grows_in_a_loop_is_refused_or_left_on_the_host(tf):
    def prefix(x):
        shapes = tf.TensorShape([]), tf.TensorShape([None])
        return (
            tf.size(
                tf.while_loop(
                    lambda i, a: i < 3, lambda i, a: (i + 1, x[: i + 1]), (0, x[:1]), shapes
                )[1]
            )
            * 2
        )

    def appended(x):
        rows = tf.TensorArray(tf.float32, size=1, dynamic_size=True)
        _, rows = tf.while_loop(
            lambda i, a: x[i] < 25, lambda i, a: (i + 1, a.write(i, x[i] * 2)), (0, rows)
        )
        return tf.reduce_sum(rows.stack())

    for body, reason in ((prefix, "changes its size in the loop"), (appended, "its list may grow")):
        function = traced(body, [3])
        with pytest.raises(skerry.Error, match=reason):
            lowered(function)
        assert_same(
            function, skerry.to_callable(lowered(function, "partial")), np.float32([10, 20, 30])
        )
