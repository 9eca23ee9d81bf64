"""Writes the dumps of real models: `python make_models.py MODEL FOLDER`."""

import sys
from pathlib import Path


def _training_step(model, *inputs):
    """One Adam step of a Keras classifier, as a concrete function."""
    import tensorflow as tf

    optimizer = tf.keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            losses = tf.keras.losses.sparse_categorical_crossentropy(y, model(x, training=True))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    return step.get_concrete_function(tf.TensorSpec(*inputs), tf.TensorSpec([8], tf.int32))


def resnet(folder):
    """A step of Keras's ResNet-50: as imported, with locations, and without islands."""
    import tensorflow as tf

    function = _training_step(tf.keras.applications.ResNet50(weights=None), [8, 224, 224, 3])
    for form, pipeline, locations in (
        ("executor", "", False),
        ("locations", "", True),
        ("functional", "func.func(tf-executor-to-functional-conversion)", False),
    ):
        text = tf.mlir.experimental.convert_function(function, pipeline, locations)
        (folder / f"resnet50_train.{form}.mlir").write_text(text)


def keras(folder):
    """Steps of a small transformer and of two LSTMs, with locations."""
    import tensorflow as tf

    layers = tf.keras.layers

    def transformer(x):
        for _ in range(2):
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 16)(x, x))
            x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, "gelu")(x)))
        return layers.GlobalAveragePooling1D()(x)

    def lstm(x):
        x = layers.Bidirectional(layers.LSTM(32, return_sequences=True))(x)
        return layers.LSTM(32)(layers.Dropout(0.1)(x))

    for body in (transformer, lstm):
        tokens = tf.keras.Input([16], dtype="int32")
        classes = layers.Dense(10, "softmax")(body(layers.Embedding(100, 32)(tokens)))
        function = _training_step(tf.keras.Model(tokens, classes), [8, 16], tf.int32)
        text = tf.mlir.experimental.convert_function(function, "", True)
        (folder / f"keras_step.{body.__name__}.mlir").write_text(text)


def flax(folder):
    """One AdamW step of an 8-layer transformer in Flax and Optax, with locations."""
    import jax
    import optax
    from flax import linen

    class Transformer(linen.Module):
        @linen.compact
        def __call__(self, tokens):
            x = linen.Embed(64, 32)(tokens)
            for _ in range(8):
                x += linen.MultiHeadDotProductAttention(2)(linen.LayerNorm()(x))
                x += linen.Dense(32)(linen.gelu(linen.Dense(64)(linen.LayerNorm()(x))))
            return linen.Dense(64)(x)

    model, optimizer, tokens = Transformer(), optax.adamw(1e-3), jax.numpy.zeros((2, 8), "int32")

    def loss(parameters, tokens):
        logits = model.apply(parameters, tokens)
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens).mean()

    def step(parameters, state, tokens):
        updates, state = optimizer.update(jax.grad(loss)(parameters, tokens), state, parameters)
        return optax.apply_updates(parameters, updates), state

    parameters = jax.eval_shape(model.init, jax.random.key(0), tokens)
    lowered = jax.jit(step).lower(parameters, jax.eval_shape(optimizer.init, parameters), tokens)
    (folder / "flax_step.mlir").write_text(lowered.as_text(debug_info=True))


def frozen(folder):
    """ResNet-50's forward pass, with its random weights as constants."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = tf.keras.applications.ResNet50(weights=None)
    function = tf.function(model).get_concrete_function(tf.TensorSpec([1, 224, 224, 3]))
    text = tf.mlir.experimental.convert_function(convert_variables_to_constants_v2(function), "")
    (folder / "resnet50_frozen.mlir").write_text(text)


def transformer(folder):
    """One step of gradient descent on a 48-layer transformer."""
    import jax
    import jax.numpy as jnp

    def normalize(x):
        return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)

    def loss(parameters, tokens):
        x = parameters["embedding"][tokens]
        for layer in parameters["layers"]:
            q, k, v = (normalize(x) @ layer[name] for name in "qkv")
            x += jax.nn.softmax(q @ k.swapaxes(1, 2) / 8) @ v @ layer["out"]
            x += jax.nn.gelu(normalize(x) @ layer["up"]) @ layer["down"]
        return -jax.nn.log_softmax(x @ parameters["embedding"].T).mean()

    def step(parameters, tokens):
        return jax.tree.map(
            lambda p, g: p - 0.01 * g, parameters, jax.grad(loss)(parameters, tokens)
        )

    shapes = dict.fromkeys(("q", "k", "v", "out"), (32, 32)) | {"up": (32, 64), "down": (64, 32)}
    layer = {name: jnp.zeros(shape) for name, shape in shapes.items()}
    parameters = {"embedding": jnp.zeros((64, 32)), "layers": [layer] * 48}
    text = jax.jit(step).lower(parameters, jnp.zeros((2, 8), jnp.int32)).as_text()
    (folder / "jax_transformer48.mlir").write_text(text)


if __name__ == "__main__":
    makers = {make.__name__: make for make in (resnet, keras, flax, frozen, transformer)}
    makers[sys.argv[1]](Path(sys.argv[2]))
