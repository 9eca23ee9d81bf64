"""Clusters with a dynamic batch size, lowered, saved and run by TensorFlow."""

import numpy as np
import pytest

import skerry

pytestmark = [pytest.mark.tensorflow, pytest.mark.jax]


def lowered(tf, body):
    compiled = tf.function(body, jit_compile=True, autograph=False)
    function = tf.function(lambda x: compiled(x), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([None, 8]))
    return skerry.run(skerry.load(concrete), "xla-bridge,lower-clusters")


def test_slices_products_gathers_and_pads_give_tensorflows_numbers(tmp_path):
    import tensorflow as tf

    def body(x):
        cube = tf.reshape(x, [-1, 2, 4])
        parts = [
            *(x[0], x[-1, 1], x[..., None, 1::3], x[None, 1:, -3:100], x[::2, 5:2]),
            *(x[: tf.shape(x)[0] - 1], cube[..., 1], cube[:, ..., None, :-1]),
            tf.matmul(cube, cube + 1, adjoint_b=True),
            tf.einsum("bij,bik->kbj", cube, cube + 1),
            tf.tensordot(cube, np.arange(12, dtype=np.float32).reshape(4, 3), 1),
            tf.gather(x, tf.argmax(x, 1), batch_dims=1),
            tf.gather(x, [2, 1], axis=-1),
            tf.pad(x, [[0, 1], [2, 0]]),
            tf.pad(x, [[1, 0], [0, 1]], constant_values=7),
            tf.where(x > x[0], x, tf.reduce_max(x, 1, keepdims=True)),
        ]
        return tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

    skerry.save(lowered(tf, body), tmp_path / "model", format="saved-model")
    saved = tf.saved_model.load(str(tmp_path / "model"))
    for batch in (1, 3):
        x = tf.constant(np.random.default_rng(0).normal(size=(batch, 8)), tf.float32)
        (result,) = saved.signatures["serving_default"](x).values()
        np.testing.assert_allclose(result, body(x), rtol=1e-5, atol=1e-5)


def test_what_would_fail_only_when_it_runs_is_refused():
    import tensorflow as tf

    with pytest.raises(skerry.Error, match="has a shape that XLA cannot infer"):
        lowered(tf, lambda x: tf.range(tf.cast(x[0, 0], tf.int32)))
    with pytest.raises(skerry.Error, match="StridedSlice' op does not lower"):
        lowered(tf, lambda x: x[:, ::-1])
