"""The benchmark's inputs, made on first use and kept in a folder."""

import random
import subprocess
import sys
from pathlib import Path

MODELS = {
    "resnet50_train": "resnet",
    "keras_step": "keras",
    "flax_step": "flax",
    "resnet50_frozen": "frozen",
    "jax_transformer48": "transformer",
}
SCALAR = "tensor<f32>"


def conditional_chain(length=3000):
    """Conditionals on one predicate in a cluster, each using the result of the last."""
    conditionals = "".join(
        f"""    %v{n + 1} = "tf.IfRegion"(%p) ({{
      %t = "tf.Neg"(%v{n}) : ({SCALAR}) -> {SCALAR}
      "tf.Yield"(%t) : ({SCALAR}) -> ()
    }}, {{
      "tf.Yield"(%v{n}) : ({SCALAR}) -> ()
    }}) {{is_stateless = true}} : (tensor<i1>) -> {SCALAR}
"""
        for n in range(length)
    )
    return f"""func.func @main(%p: tensor<i1>, %v0: {SCALAR}) -> {SCALAR} {{
  %out = "tf_device.cluster"() ({{
{conditionals}    tf_device.return %v{length} : {SCALAR}
  }}) : () -> {SCALAR}
  return %out : {SCALAR}
}}
"""


def unrepeating(length=15_000):
    """No two lines are alike: each op has a result type and an attribute of its own."""
    chooser = random.Random(0)
    types = [f"tensor<{n + 2}x{n % 97 + 2}xf32>" for n in range(length + 1)]
    lines = [f"func.func @main(%v0: {types[0]}) -> {types[-1]} {{"]
    for n in range(1, length + 1):
        left, right = n - 1, chooser.randrange(n)
        operands = f"(%v{left}, %v{right})"
        attributes = f'{{_scope = "layer_{n}", device = ""}}'
        signature = f"({types[left]}, {types[right]}) -> {types[n]}"
        name = chooser.choice(["tf.MatMul", "tf.MatrixSolve", "tf.MatrixSetDiag"])
        lines.append(f'  %v{n} = "{name}"{operands} {attributes} : {signature}')
    return "\n".join([*lines, f"  return %v{length} : {types[-1]}", "}\n"])


def ten_lines():
    ops = [f'  %{n + 1} = "tf.Neg"(%{n}) : ({SCALAR}) -> {SCALAR}\n' for n in range(7)]
    return (
        f"func.func @main(%0: {SCALAR}) -> {SCALAR} {{\n{''.join(ops)}  return %7 : {SCALAR}\n}}\n"
    )


WRITTEN = {"chain3000": conditional_chain, "unrepeating": unrepeating, "ten_lines": ten_lines}


def input_file(folder, name):
    path = folder / f"{name}.mlir"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        if name in WRITTEN:
            path.write_text(WRITTEN[name]())
        else:
            script = Path(__file__).parent / "make_models.py"
            line = [sys.executable, script, MODELS[name.partition(".")[0]], folder]
            subprocess.run(line, check=True, stderr=subprocess.DEVNULL)
    return path
