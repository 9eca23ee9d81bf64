"""Small real models. Each builder gives a concrete function, its inputs and its variables."""

import os
from typing import Any, NamedTuple

import numpy as np

os.environ.setdefault("KERAS_BACKEND", "tensorflow")


class Model(NamedTuple):
    function: Any
    inputs: list
    owner: Any = None
    """Keeps what the function captured alive."""

    def expected(self, steps=1):
        """TensorFlow's results and final variables, which then get their old values back."""
        import tensorflow as tf

        before = self.values()
        for _ in range(steps):
            results = tf.nest.flatten(self.function(*map(tf.constant, self.inputs)))
        after = self.values()
        self.restore(before)
        return [result.numpy() for result in results], after

    def values(self):
        return [variable.numpy() for variable in self.function.variables]

    def restore(self, values):
        for variable, value in zip(self.function.variables, values, strict=True):
            variable.assign(value)


def assert_close(actual, expected):
    assert len(actual) == len(expected)
    for ours, theirs in zip(map(np.asarray, actual), map(np.asarray, expected), strict=True):
        assert ours.shape == theirs.shape
        if theirs.dtype.kind in "fc":
            assert ours.dtype == theirs.dtype
            np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5)
        else:
            assert ours.tolist() == theirs.tolist()


def normal(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(np.float32)


def traced(function, *inputs, owner=None, **options):
    import tensorflow as tf

    specs = [tf.TensorSpec.from_tensor(tf.constant(value)) for value in inputs]
    wrapped = tf.function(function, autograph=False, **options)
    return Model(wrapped.get_concrete_function(*specs), list(inputs), (owner, wrapped))


def training_step(network, optimizer, x, y):
    import tensorflow as tf

    optimizer.build(network.trainable_variables)

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(network(x, training=True) - y))
        gradients = tape.gradient(loss, network.trainable_variables)
        optimizer.apply_gradients(zip(gradients, network.trainable_variables, strict=True))
        return loss

    return traced(step, x, y, owner=(network, optimizer))


def randomize_statistics(network):
    """A new BatchNorm is nearly the identity, which would hide a wrong folding."""
    random = np.random.default_rng(0)
    for weight in network.weights:
        if weight.name in ("gamma", "moving_variance"):
            weight.assign(random.uniform(0.5, 1.5, weight.shape).astype(np.float32))
        elif weight.name in ("beta", "moving_mean"):
            weight.assign(random.normal(0, 0.3, weight.shape).astype(np.float32))


def frozen_mobilenet():
    import keras
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    network = keras.applications.MobileNetV2(
        (32, 32, 3), alpha=0.1, weights=None, classes=4, classifier_activation=None
    )
    randomize_statistics(network)
    model = traced(lambda image: network(image, training=False), normal(1, 32, 32, 3))
    return Model(convert_variables_to_constants_v2(model.function), model.inputs)


def transformer_step():
    import keras

    x = keras.Input((4, 8))
    attended = keras.layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    hidden = keras.layers.LayerNormalization()(x + attended)
    network = keras.Model(x, keras.layers.Dense(3, "gelu")(hidden))
    optimizer = keras.optimizers.Adam(0.01, epsilon=1e-3)
    return training_step(network, optimizer, normal(2, 4, 8), normal(2, 4, 3))


def lstm_step():
    import keras

    layers = [keras.layers.Embedding(9, 3), keras.layers.LSTM(4), keras.layers.Dense(2)]
    network = keras.Sequential([keras.Input((3,), dtype="int32"), *layers])
    words = np.array([[1, 2, 8], [4, 4, 0]], np.int32)
    return training_step(network, keras.optimizers.SGD(0.1), words, normal(2, 2))


def branch_gradients():
    import tensorflow as tf

    def gradient(x, index):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(x[0] > 0, lambda: tf.sin(x) * x, lambda: x**3)
            z = tf.switch_case(index, [lambda: y * y, lambda: tf.exp(y) * x])
        return tape.gradient(z, x)

    return traced(gradient, normal(3), np.int32(1))


def nested_gradients():
    """Branches that save values of different types, one inside another and inside a loop."""
    import tensorflow as tf

    def body(i, x):
        def inner():
            return tf.cond(i > 1, lambda: tf.sin(x) * x, lambda: tf.exp(x) * x)

        return i + 1, tf.cond(i > 0, inner, lambda: tf.reduce_sum(x[:2] ** 2) * x)

    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            _, y = tf.while_loop(lambda i, _: i < 3, body, (0, x), maximum_iterations=3)
        return y, tape.gradient(y, x)

    return traced(gradient, normal(3))


def partial_updates():
    import tensorflow as tf

    weight = tf.Variable(normal(4, 3))

    def update(x):
        weight[1:, ::-2].assign(x[:3, :2])
        weight[0].assign(x[3])
        weight.scatter_sub(tf.IndexedSlices(x[:1], [2]))
        return weight * 2

    return traced(update, normal(4, 3) * 3, owner=weight)


def tensor_lists():
    import tensorflow as tf

    dtypes = (tf.float32, tf.float64, tf.int32, tf.int64, tf.bool, tf.float16, tf.complex64)

    def fill(x):
        def body(i, lists):
            return i + 1, [list.write(i, tf.cast(x[i] * 3, list.dtype)) for list in lists]

        empty = [tf.TensorArray(dtype, 4, element_shape=[2]) for dtype in dtypes]
        return [list.stack() for list in tf.while_loop(lambda i, _: i < 4, body, (0, empty))[1]]

    return traced(fill, normal(4, 2))


def branches():
    import tensorflow as tf

    count, scale = tf.Variable(0), tf.constant(normal(200))

    def choose(x, index):
        y = tf.cond(x[0] > 0, lambda: x * tf.cast(count.assign_add(2), x.dtype), lambda: -x)
        z = tf.cond(x[0] < 0, lambda: y * tf.cast(count.assign_add(5), x.dtype), lambda: y + 1)
        return tf.switch_case(index, [lambda: z + scale[:3], lambda: tf.tanh(z) * scale[3:6]])

    return traced(choose, normal(3), np.int32(1), owner=count)


def lookup_table():
    import tensorflow as tf

    pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([1, 2], tf.int64))
    table = tf.lookup.StaticHashTable(pairs, -1)

    def look_up(words):
        ids = table.lookup(tf.strings.lower(words))
        return ids, tf.strings.format("ids: {}", ids), tf.strings.split(words, "x").values

    return traced(look_up, np.array([b"B", b"axz", b"a"], object), owner=table)


def table_of_vectors():
    import tensorflow as tf

    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, [0.0, 0.0])
    table.insert(["a"], [[1.0, 2.0]])
    return traced(lambda keys: table.lookup(keys), np.array([b"z", b"a"], object), owner=table)


def dataset():
    import tensorflow as tf

    total = tf.Variable(0.0)

    def consume(x):
        rows = tf.data.Dataset.from_tensor_slices(x).filter(lambda row: row[0] < 1)
        rows = rows.map(lambda row: tf.cond(row[1] > 0, lambda: row * 2, lambda: -row)).batch(2)
        summed = rows.reduce(0.0, lambda state, batch: state + tf.reduce_sum(batch))
        return total.assign_add(summed), next(iter(rows))

    return traced(consume, normal(6, 2), owner=total)


def nested_jit():
    import tensorflow as tf

    weight = tf.Variable(normal(3, 3))

    @tf.function(jit_compile=True, autograph=False)
    def inner(x):
        weight.assign_sub(0.1 * tf.tanh(weight))
        return x @ weight

    return traced(lambda x: inner(inner(x)) + 1, normal(2, 3), owner=(weight, inner))


def whole_jit():
    import tensorflow as tf

    bias = tf.Variable(normal(3))
    return traced(lambda x: tf.nn.relu(x + bias), normal(2, 3), owner=bias, jit_compile=True)


NUMERIC = [
    frozen_mobilenet,
    transformer_step,
    lstm_step,
    tensor_lists,
    branches,
    branch_gradients,
    nested_gradients,
    partial_updates,
    nested_jit,
    whole_jit,
]
ALL = [*NUMERIC, lookup_table, dataset]
