"""Plants faults in `--optimize`d layers of real size, and counts those that the checker accepts.

    python benchmarks/planted_faults.py [COUNT]

XLA runs each accepted one beside its original, to see whether it matters. The search for a witness
is left out: it only tells "different" from "undecided", and takes most of the time.
"""

import random
import sys
from collections import Counter
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path

import numpy as np

import skerry
from skerry.build.builder import Builder
from skerry.build.standalone import copy_ops, function_returning, standalone_module
from skerry.checker.algebra.regions import Regions
from skerry.checker.numerics.testing import Finding, Tester
from skerry.interpreter.execution import Entry
from skerry.interpreter.seeded_inputs import SeededInputs
from skerry.ir.arrays import from_array, to_array
from skerry.ir.core import Block

MODELS = Path(__file__).parents[1] / "tests" / "models" / "torch"
LENGTH = 20
KINDS = (
    ("add", "subtract", "multiply", "divide", "maximum", "minimum"),
    ("abs", "exponential", "logistic", "negate", "rsqrt", "sqrt", "tanh"),
)


def windows(name, starts):
    """Stretches of ops from the middle of a model, each as a function of what it takes."""
    module = skerry.run(skerry.load(MODELS / f"{name}.mlir.gz"), "inline")
    for start in starts:
        body = Block()
        copy_ops(module.functions[0].body.ops[start : start + LENGTH], body, {})
        results = [op.result for op in body.ops if not op.result.is_used]
        yield standalone_module(function_returning(body, results))


def other_kind(op, chance):
    kinds = next((kinds for kinds in KINDS if op.name.partition(".")[2] in kinds), ())
    if kinds:
        name = f"stablehlo.{chance.choice(kinds)}"
        op.replace_with(Builder.before(op).create(name, op.operands, op.result_types))


def swapped(op, chance):
    if op.name in ("stablehlo.subtract", "stablehlo.divide", "stablehlo.concatenate"):
        op.set_operands(op.operands[::-1])


def dropped(op, chance):
    alike = [value for value in op.operands if [value.type] == op.result_types]
    if alike:
        op.replace_with(chance.choice(alike))


def rewired(op, chance):
    if op.operands:
        at, ops = chance.randrange(len(op.operands)), op.block.ops
        earlier = [value for one in ops[: ops.index(op)] for value in one.results]
        values = [*op.block.arguments, *earlier]
        alike = [value for value in values if value.type is op.operands[at].type]
        op.set_operand(at, chance.choice(alike or [op.operands[at]]))


def nudged(op, chance):
    if op.name == "stablehlo.constant" and op.result.type.element.text == "f32":
        array = to_array(op.attrs.get("value")).copy()
        place = chance.randrange(array.size) if chance.random() < 0.5 else slice(None)
        array.flat[place] *= chance.choice([0, -1, 2, 1.1, 1.01, 1.001])
        op.set_attr("value", from_array(array))


def reversed_along_an_axis(op, chance):
    if len(op.results) == 1 and op.result.type.shape:
        axis = chance.randrange(len(op.result.type.shape))
        turned = Builder.after(op).stablehlo.reverse(op.result, [axis])
        op.result.replace_uses_with(turned, except_in=turned.op)


def without_last(op, chance):
    """The tail of an axis is lost, as in a wrong tiling."""
    shape = list(op.result.type.shape) if len(op.results) == 1 else []
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if axes:
        axis, ops = chance.choice(axes), Builder.after(op).stablehlo
        zeros, high = [0] * len(shape), [int(at == axis) for at in range(len(shape))]
        kept = ops.slice(op.result, zeros, [size - n for size, n in zip(shape, high, strict=True)])
        padded = ops.pad(kept, ops.constant(0, op.result.type.element, ()), zeros, high, zeros)
        op.result.replace_uses_with(padded, except_in=kept.op)


FAULTS = (other_kind, swapped, dropped, rewired, nudged, reversed_along_an_axis, without_last)


def mutants(right, chance):
    seen = {hash(str(right))}
    for _ in range(2000):
        wrong, fault = right.clone(), chance.choice(FAULTS)
        op = chance.choice([op for op in wrong.functions[0].descendants() if not op.is_terminator])
        fault(op, chance)
        key = hash(str(wrong))
        if key not in seen:
            seen.add(key)
            yield fault.__name__, wrong


def matters(right, wrong):
    old, new = Entry(right), Entry(wrong)
    inputs = SeededInputs(old.parameters, [right])
    for run in range(3):
        arrays = inputs.draw(run)
        for first, second in zip(old.run(arrays).results, new.run(arrays).results, strict=True):
            limit = 1e-5 * np.nan_to_num(abs(first * 1.0), posinf=0).max()
            if not np.allclose(first, second, rtol=0, atol=limit, equal_nan=True):
                return True
    return False


def main():
    Regions._replay = lambda *_: None  # noqa: SLF001
    Tester._confirm = lambda *_: Finding("no witness was looked for")  # noqa: SLF001
    total, chance, counts = int(sys.argv[1]) if sys.argv[1:] else 2000, random.Random(0), Counter()
    parts = [*windows("smollm2.torchax", range(420, 600, 10))]
    parts += windows("minilm.torchax", range(400, 640, 10))
    parts += windows("resnet50.torchax", range(600, 660, 10))
    pairs = [(one, skerry.run(one.clone(), "optimize")) for one in parts]
    bases = Counter(skerry.check(*pair).basis for pair in pairs)
    print(f"the right rewrites: {dict(bases)}", flush=True)
    sources = [zip(repeat(pair), mutants(pair[1], chance)) for pair in pairs]
    planted = filter(None, chain.from_iterable(zip_longest(*sources)))
    for number, ((before, right), (fault, wrong)) in enumerate(islice(planted, total)):
        verdict = skerry.check(before, wrong, seed=number)
        is_missed = bool(verdict) and matters(right, wrong)
        counts["missed" if is_missed else "harmless" if verdict else "not accepted"] += 1
        if is_missed:
            print(f"missed: number {number}, {fault}: {verdict}", flush=True)
        if (number + 1) % 50 == 0 or number + 1 == total:
            print(f"{number + 1} faults: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
