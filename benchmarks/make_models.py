"""Writes the dumps of real models: `python make_models.py resnet|frozen|transformer FOLDER`."""

import sys
from pathlib import Path


def resnet(folder):
    """One Adam step of Keras's ResNet-50: as imported, with locations, and without islands."""
    import tensorflow as tf

    model = tf.keras.applications.ResNet50(weights=None)
    optimizer = tf.keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            losses = tf.keras.losses.sparse_categorical_crossentropy(y, model(x, training=True))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    images, labels = tf.TensorSpec([8, 224, 224, 3]), tf.TensorSpec([8], tf.int32)
    function = step.get_concrete_function(images, labels)
    for form, pipeline, locations in (
        ("executor", "", False),
        ("locations", "", True),
        ("functional", "func.func(tf-executor-to-functional-conversion)", False),
    ):
        text = tf.mlir.experimental.convert_function(function, pipeline, locations)
        (folder / f"resnet50_train.{form}.mlir").write_text(text)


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
    {"resnet": resnet, "frozen": frozen, "transformer": transformer}[sys.argv[1]](Path(sys.argv[2]))
