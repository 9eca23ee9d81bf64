"""Store a JAX model's large weights as bf16, and compare the results on XLA.

python examples/bf16_weights.py
"""

import ml_dtypes
import numpy as np

import skerry


@skerry.register_pass("bf16-weights")
def bf16_weights(module: skerry.Module, *, min_elements: int = 1024) -> None:
    """Halve each large f32 constant, and convert it back where it is used."""
    bf16 = skerry.parse_type("bf16")
    for op in module.walk("stablehlo.constant"):
        type, weights = op.result.type, op.attributes["value"]
        if type.element.text == "f32" and np.size(weights) >= min_elements:
            builder = skerry.Builder.before(op)
            value = {"value": weights.astype(ml_dtypes.bfloat16)}
            small = builder.create(op.name, [], [skerry.tensor_type(type.shape, bf16)], value)
            op.replace_with(builder.create("stablehlo.convert", [small.result], [type]))


if __name__ == "__main__":
    import jax
    import jax.export

    first, second, x = np.random.default_rng(0).normal(0, 0.1, (3, 64, 64)).astype(np.float32)
    model = jax.jit(lambda x: jax.numpy.tanh(x @ first) @ second)
    # An export holds the weights as constants, where a Lowered may take them as arguments.
    module = skerry.load(jax.export.export(model)(x))
    size = len(str(module))
    skerry.run(module, "bf16-weights")
    (result,) = skerry.to_callable(module)(x)
    print(f"text: {len(str(module)) / size:.0%} of its size")
    print(f"largest error: {np.abs(result - model(x)).max():.1e}")
