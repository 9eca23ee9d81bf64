"""`skerry split` on a training step of 30,000 ops, beside loading and printing it.

python benchmarks/split_time.py [FILE LIST]
"""

import sys
import tempfile
from pathlib import Path

from measuring import PROGRAMS, medians, whole

import skerry

SUPPORTED = Path(__file__).parent.parent / "tests" / "models" / "npu_ops.txt"
LAYERS = 100


def training_step(path):
    """One step of gradient descent on a transformer, with the locations that name its layers."""
    import jax
    import jax.numpy as jnp

    def normalize(x):
        centred = x - x.mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)

    def loss(parameters, tokens):
        x = parameters["embedding"][tokens]
        for number, layer in enumerate(parameters["layers"]):
            with jax.named_scope(f"Block_{number}"):
                q, k, v = (normalize(x) @ layer[name] for name in "qkv")
                x += jax.nn.softmax(q @ k.swapaxes(1, 2) / 8) @ v @ layer["out"]
                x += jax.nn.gelu(normalize(x) @ layer["up"]) @ layer["down"]
        return -jax.nn.log_softmax(x @ parameters["embedding"].T).mean()

    def step(parameters, tokens):
        gradients = jax.grad(loss)(parameters, tokens)
        return jax.tree.map(lambda p, g: p - 0.01 * g, parameters, gradients)

    shapes = dict.fromkeys(("q", "k", "v", "out"), (32, 32)) | {"up": (32, 64), "down": (64, 32)}
    layer = {name: jnp.zeros(shape) for name, shape in shapes.items()}
    parameters = {"embedding": jnp.zeros((64, 32)), "layers": [layer] * LAYERS}
    lowered = jax.jit(step).lower(parameters, jnp.zeros((2, 8), jnp.int32))
    path.write_text(lowered.as_text(debug_info=True))
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model, supported = sys.argv[1:] or (training_step(Path(scratch, "step.mlir")), SUPPORTED)
        split = ("split", model, "--supported", supported, "-o", Path(scratch, "parts"))
        ours, plain = medians(
            whole(PROGRAMS / "skerry", *split),
            whole(PROGRAMS / "skerry-opt", model, "-o", Path(scratch, "copy.mlir")),
            rounds=3,
        )
        ops = len(skerry.load(model).descendants())
    ratio = ours.seconds / plain.seconds
    print(f"{ops:,} ops: split {ours.seconds:.2f} s, load and print {plain.seconds:.2f} s")
    print(f"ratio {ratio:.1f}")
