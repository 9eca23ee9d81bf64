"""What a proof costs: beside loading and printing the ResNet step, and as conditionals multiply.

    python benchmarks/checker_speed.py FOLDER

The ResNet step is made in FOLDER unless it is there.
"""

import gc
import sys
import time
from functools import partial
from pathlib import Path

from inputs import input_file
from measuring import best, timed

import skerry

ROUNDS = 7
HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"


def loading(path):
    return timed(lambda path: str(skerry.load(path)), lambda: path, time.process_time)


def proving(read, pipeline):
    """Each round has new modules, so that it finds nothing worked out by the last."""

    def prepare():
        before = read()
        after = skerry.run(before.clone(), pipeline)
        gc.collect()
        return before, after

    return timed(prove, prepare, time.process_time)


def prove(modules):
    verdict = skerry.check(*modules)
    if verdict.basis != "proved":
        raise SystemExit(str(verdict))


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
        proof = proving(partial(skerry.load, path), pipeline)
        (seconds, _), (baseline, _) = best(proof, loading(path), rounds=ROUNDS)
        print(
            f"{form}, --{pipeline}: proof {seconds:.3f} s, load and print {baseline:.3f} s, "
            f"ratio {seconds / baseline:.2f}"
        )
    counts = 500, 1000, 2000
    proofs = [proving(partial(conditionals, count), "merge-conditionals") for count in counts]
    for count, (seconds, _) in zip(counts, best(*proofs, rounds=ROUNDS), strict=True):
        print(f"{count} conditionals: {seconds:.3f} s, {seconds / count * 1e6:.0f} µs each")


if __name__ == "__main__":
    main()
