"""Modules for any batch or sequence size, against TensorFlow at sizes that were never sampled."""

import numpy as np
import pytest
from lowering import assert_lowers, assert_same, drawn, lowered, traced

import skerry

pytestmark = [pytest.mark.tensorflow, pytest.mark.jax]


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


def test_a_slice_or_a_minimum_bends_beyond_the_first_samples(tf):
    def body(x):
        return (
            x[:5],
            x[:300] * 2,
            x[::2],
            x[::-1],
            x[-1],
            tf.ones([tf.minimum(tf.shape(x)[0], 400)]),
        )

    assert_lowers(traced(body, [None, 3]), 2, 7, 350, 501)


def test_a_size_still_bends_after_it_was_stored_or_mixed_with_data(tf):
    variable = tf.Variable(0)

    def body(x):
        size, data = tf.shape(x)[0], tf.argmax(x, output_type=tf.int32)
        variable.assign(size)
        copies = (
            variable.read_value(),
            tf.stack([size, data])[0],
            tf.TensorArray(tf.int32, 1).write(0, size).read(0),
            tf.while_loop(lambda i, n: i < 2, lambda i, n: (i + 1, tf.shape(x)[0]), (0, size))[1],
        )
        return [tf.minimum(copy, 400) for copy in copies]

    call = skerry.to_callable(lowered(traced(body, [None]), "freeze"))
    for size in (9, 500):
        assert list(call(np.ones(size, np.float32))[:4]) == [min(size, 400)] * 4


def test_a_diagonal_beside_the_main_one_ends_at_the_edge(tf):
    assert_lowers(traced(lambda x: tf.linalg.diag_part(x, k=-5), [None, 300]), 9, 303, 500)


def test_a_shape_that_differs_at_a_single_size_is_right_or_refused(tf):
    def ones(is_special):
        return traced(lambda x: tf.ones([tf.where(is_special(tf.size(x)), 2, 3)]), [None])

    assert_lowers(ones(lambda size: tf.equal(size - 100, 400)), 499, 500)
    call = skerry.to_callable(assert_lowers(ones(lambda size: tf.equal(size * 7 + 3, 3503)), 499))
    with pytest.raises(skerry.Error, match="input-shapes"):
        call(np.ones(500, np.float32))


def test_a_signal_of_any_length_is_cut_into_frames(tf):
    assert_lowers(traced(lambda x: tf.signal.frame(x, 4, 3, pad_end=True), [None]), 9, 500)


def test_a_sequence_is_padded_to_a_least_length(tf):
    function = traced(lambda x: tf.pad(x, [[0, tf.maximum(400 - tf.shape(x)[0], 0)]]), [None])
    assert_lowers(function, 1, 400, 500)


def test_a_size_is_a_number_at_run_time(tf):
    def body(x):
        size = tf.shape(x)[0]
        scaled = x / tf.sqrt(tf.cast(size, tf.float32)) + tf.reduce_mean(x)
        return tf.cond(size > 500, lambda: scaled + 1, lambda: scaled * 2), size % 3

    assert_lowers(traced(body, [None, 3]), 0, 1, 600)


def test_inputs_share_a_size_only_if_they_must(tf):
    function = traced(
        lambda x, y, z: (tf.concat([x, z], 0), (x + y) @ tf.transpose(z)), *[[None, 3]] * 3
    )
    call = skerry.to_callable(assert_lowers(function, (1, 1, 2), (7, 7, 3)))
    with pytest.raises(skerry.Error):
        call(*drawn(function, [2, 3, 3]))


def test_strides_and_dilations_hold_at_every_remainder(tf):
    layers = tf.keras.layers
    network = tf.keras.Sequential(
        [
            layers.Input([None, 2]),
            layers.Conv1D(3, 2, padding="causal", dilation_rate=2),
            layers.MaxPool1D(),
            layers.Conv1D(3, 5, strides=2, padding="same"),
            layers.AveragePooling1D(3, 2, "same"),
        ]
    )
    assert_lowers(traced(lambda x: network(x), [None, None, 2]), (1, 4), (2, 5), (3, 6), (1, 19))


@pytest.mark.parametrize("depth", [1, 2])
def test_a_u_net_takes_any_height_and_width_that_it_can_halve(tf, depth):
    def body(x, depth=depth):
        inner = tf.nn.max_pool2d(x, 2, 2, "VALID")
        inner = body(inner, depth - 1) if depth > 1 else inner
        shape = tf.shape(inner) * [1, 2, 2, 1]
        return x + tf.nn.conv2d_transpose(inner, tf.ones([3, 3, 1, 1]), shape, 2)

    assert_lowers(traced(lambda x: body(x), [None, None, None, 1]), (1, 8, 20), (2, 12, 4))


def test_masked_recurrence_and_causal_attention_take_any_length(tf):
    layers, ids = tf.keras.layers, tf.keras.Input([None], dtype="int32")
    states = layers.GRU(4, return_sequences=True)(layers.Embedding(9, 4, mask_zero=True)(ids))
    network = tf.keras.Model(
        ids, layers.MultiHeadAttention(2, 2)(states, states, use_causal_mask=True)
    )
    assert_lowers(traced(lambda x: network(x), [None, None], dtype="int32"), (1, 1), (2, 5))


def test_a_table_of_positions_limits_the_length(tf):
    table = np.arange(100, dtype=np.float32).reshape(50, 2)
    function = traced(lambda x: x + tf.constant(table)[: tf.shape(x)[0]], [None, 2])
    call = skerry.to_callable(assert_lowers(function, 1, 50))
    with pytest.raises(skerry.Error):
        call(np.ones((51, 2), np.float32))


def test_a_list_that_a_counted_loop_fills_gets_its_length(tf):
    def body(x):
        rows = tf.TensorArray(tf.float32, size=1, dynamic_size=True)
        _, rows = tf.while_loop(
            lambda i, a: i < tf.shape(x)[0], lambda i, a: (i + 1, a.write(i, x[i])), (0, rows)
        )
        return rows.stack(), tf.map_fn(lambda row: row * 2, x)

    assert_lowers(traced(body, [None, 2]), 1, 3)


@pytest.mark.parametrize(("name", "shapes"), [("squeeze", "1,3:"), ("reshape", "8,3:")])
def test_a_size_that_cannot_stay_open_is_refused_with_the_option_that_works(tf, name, shapes):
    bodies = {
        "squeeze": lambda x, y: tf.squeeze(x) + y,
        "reshape": lambda x, y: tf.reshape(x, [8, 3]) + y,
    }
    function = traced(bodies[name], [None, 3], [])
    with pytest.raises(skerry.Error, match=f"--to-stablehlo=input-shapes={shapes}$"):
        lowered(function)
    assert_lowers(function, int(shapes[0]), options=f"input-shapes={shapes}")


def test_a_cluster_takes_the_same_route(tf, tmp_path):
    compiled = tf.function(
        lambda x: tf.split(x[:, ::-1], 2, 1)[0] * tf.one_hot(tf.argmax(x, 1), 2), jit_compile=True
    )
    function = traced(lambda x: compiled(x), [None, 4])
    module = skerry.run(skerry.load(function), "xla-bridge,lower-clusters")
    assert len(list(module.walk("tf.XlaCallModule"))) == 1
    for size in (1, 3):
        assert_same(function, skerry.to_callable(module), *drawn(function, [size]))
