"""What a proof costs: beside loading and printing the ResNet step, and as conditionals multiply.

    python benchmarks/checker_speed.py FOLDER

The ResNet step is made in FOLDER unless it is there.
"""

import sys
import time
from pathlib import Path

from inputs import input_file

import skerry

HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"


def timed(action):
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def time_proof(before, pipeline):
    after = skerry.run(before.clone(), pipeline)
    seconds, verdict = timed(lambda: skerry.check(before, after))
    if verdict.basis != "proved":
        raise SystemExit(str(verdict))
    return seconds


def conditionals(count):
    """Pairs of conditionals, each on a predicate of its own, that update one variable."""
    arguments = ", ".join(f"%p{n}: tensor<i1>" for n in range(count // 2))
    update = f'"tf.AssignAddVariableOp"(%v, %x) : ({HANDLE}, tensor<f32>) -> ()'
    end = '"tf.Yield"() : () -> ()'
    body = "\n".join(
        f'"tf.IfRegion"(%p{n // 2}) ({{\n{update}\n{end}\n}}, {{\n{end}\n}}) '
        "{is_stateless = false} : (tensor<i1>) -> ()"
        for n in range(count)
    )
    signature = f"%v: {HANDLE}, %x: tensor<f32>, {arguments}"
    return skerry.parse(f"func.func @main({signature}) {{\n{body}\nreturn\n}}")


def main():
    for form, pipeline in (("functional", "cse"), ("executor", "tf-executor-island-coarsening")):
        path = input_file(Path(sys.argv[1]), f"resnet50_train.{form}")
        loading, module = timed(lambda path=path: skerry.load(path))
        baseline = loading + timed(lambda module=module: str(module))[0]
        seconds = time_proof(module, pipeline)
        print(
            f"{form}, --{pipeline}: proof {seconds:.3f} s, load and print {baseline:.3f} s, "
            f"ratio {seconds / baseline:.2f}"
        )
    for count in (500, 1000, 2000):
        seconds = time_proof(conditionals(count), "merge-conditionals")
        print(f"{count} conditionals: {seconds:.3f} s, {seconds / count * 1e6:.0f} µs each")


if __name__ == "__main__":
    main()
