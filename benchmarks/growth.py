"""Inputs whose cost could grow faster than their size, and the two slowest passes.

It needs `pip install ".[tensorflow,jax]"`.
"""

import random
import tempfile
from pathlib import Path

from measuring import PROGRAMS, best, warm, whole
from scaling import measure_family
from scaling_inputs import conditionals, host_ops

import skerry

T = "tensor<8x8xf32>"
TO_EXECUTOR = (
    "tf-region-control-flow-to-functional,"
    "func.func(tf-functional-to-executor-conversion),"
    "tf-executor-break-up-islands"
)
"""The steps of `--to-executor` that TensorFlow has too. Its wheel cannot extract host ops."""


def dense_predicates(count):
    """Sixteen conditionals for each predicate, each using any two earlier values."""
    chooser, predicates = random.Random(0), count // 16
    steps = "".join(
        f"""%c{n} = "tf.IfRegion"(%p{chooser.randrange(predicates)}) ({{
"tf.Yield"(%v{chooser.randrange(n + 1)}) : ({T}) -> ()
}}, {{
"tf.Yield"(%v{chooser.randrange(n + 1)}) : ({T}) -> ()
}}) {{is_stateless = true}} : (tensor<i1>) -> {T}
%v{n + 1} = "tf.Neg"(%c{n}) : ({T}) -> {T}
"""
        for n in range(count)
    )
    arguments = ", ".join(f"%p{n}: tensor<i1>" for n in range(predicates))
    return f"""func.func @main(%v0: {T}, {arguments}) -> {T} {{
%out = "tf_device.cluster"() ({{\n{steps}tf_device.return %v{count} : {T}\n}}) : () -> {T}
return %out : {T}\n}}"""


def small_ops(count):
    kinds = ["stablehlo.add %v{0}, %v0", "stablehlo.tanh %v{0}"]
    steps = "".join(f"%v{n + 1} = {kinds[n % 2].format(n)} : {T}\n" for n in range(count))
    return f"func.func @main(%v0: {T}) -> {T} {{\n{steps}return %v{count} : {T}\n}}"


def mixed_ops(count):
    """No pattern: each op is one of seven, on any two of the last fifty values."""
    chooser, lines = random.Random(0), []
    unary, binary = ["tanh", "sine", "negate"], ["add", "subtract", "multiply", "maximum"]
    for n in range(count):
        name = chooser.choice(unary + binary)
        operands = f"%v{n}" + (f", %v{max(0, n - chooser.randrange(50))}" if name in binary else "")
        lines.append(f"%v{n + 1} = stablehlo.{name} {operands} : {T}\n")
    return f"func.func @main(%v0: {T}) -> {T} {{\n{''.join(lines)}return %v{count} : {T}\n}}"


def distinct_ops(count):
    """No two ops are alike: each shifts its operand by another amount."""
    lines = ["%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"]
    for n in range(count):
        rows, columns = divmod(n, 100)
        sides = f"low = [{rows}, {columns}], high = [{-rows}, {-columns}], interior = [0, 0]"
        lines.append(
            f"%v{n + 1} = stablehlo.pad %v{n}, %zero, {sides} : ({T}, tensor<f32>) -> {T}\n"
        )
    return f"func.func @main(%v0: {T}) -> {T} {{\n{''.join(lines)}return %v{count} : {T}\n}}"


def slowest_passes():
    for family, name in [
        (conditionals, "to-executor"),
        (host_ops, "tf-extract-outside-compilation"),
    ]:
        [sample] = measure_family(family, [name], 100_000, repeat=True)
        print(f"| `--{name}`, the pass alone | 100,000 | {sample.seconds:.2f} s |", flush=True)


def beside_tensorflow(path):
    module = skerry.parse(conditionals(20_000))
    path.write_text(str(skerry.run(module, "tf-device-constant-sinking,tf-dissolve-clusters")))
    tools = ["skerry", "tensorflow"]
    samples = best(*[warm(tool, path, TO_EXECUTOR) for tool in tools], rounds=2)
    for tool, sample in zip(tools, samples, strict=True):
        print(f"| To executor form, text to text, {tool} | 20,000 | {sample.seconds:.2f} s |")


def commands(path):
    rows = [
        (dense_predicates, 4_800, ["opt", "--tf-merge-control-flow"]),
        (small_ops, 10_000, ["run"]),
        (mixed_ops, 10_000, ["run"]),
        (distinct_ops, 2_000, ["run"]),
    ]
    for family, count, line in rows:
        for size in (count, 10 * count):
            path.write_text(family(size))
            seconds = whole(PROGRAMS / "skerry", *line, path)().seconds
            print(f"| {family.__name__} | {size:,} | {seconds:.1f} s |", flush=True)


def main():
    print("| Work | Size | Time |\n| --- | ---: | ---: |")
    slowest_passes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.mlir")
        beside_tensorflow(path)
        commands(path)


if __name__ == "__main__":
    main()
