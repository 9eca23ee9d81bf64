"""`--optimize` beside enzyme-ad, on what two exporters made of pretrained PyTorch models.

    python benchmarks/optimize_beside_enzyme.py [--peer PYTHON] [--rounds N] [FILE ...]

PYTHON has `enzyme-ad` installed, which pins a JAX of its own. Ops are counted without terminators.
The files have no weights, so XLA runs each module on seeded ones. The three take turns, and the
time is the median of the processor time of a call.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import skerry
from skerry.ir.arrays import dtype_of

MODELS = Path(__file__).parent.parent / "tests" / "models" / "torch"
ENZYME = """import sys
from enzyme_ad.jax import enzyme_call, primitives
passes = primitives.full_optimization_pass_pipeline()
print(enzyme_call.run_pass_pipeline([], sys.stdin.read(), passes)[1])"""


def count(module):
    return sum(
        not op.is_terminator for function in module.functions for op in function.descendants()
    )


def without_notes(module):
    """Enzyme leaves what it has learnt of each op in attributes, which XLA cannot read."""
    for op in module.descendants():
        for name in [name for name in op.attributes if name.startswith("enzymexla.")]:
            del op.attributes[name]
    return module


def seeded(type, rng):
    """Aligned, so that XLA does not copy it. Vectors are positive, as variances must be."""
    dtype = dtype_of(type.element)
    memory = np.zeros(type.element_count * dtype.itemsize + 64, np.uint8)
    array = memory[-memory.ctypes.data % 64 :][: memory.size - 64].view(dtype).reshape(type.shape)
    if dtype.kind != "f":
        array[...] = 1
    elif array.ndim < 2:
        array[...] = 0.5 + rng.random(type.shape, np.float32) / 2
    else:
        array[...] = (rng.random(type.shape, np.float32) - 0.5) / np.sqrt(array[0].size)
    return array


def times(modules, rounds):
    rng = np.random.default_rng(0)
    arrays = [seeded(argument.type, rng) for argument in modules[0].functions[0].body.arguments]
    calls = [skerry.to_callable(module) for module in modules]
    expected, _, found = (call(*arrays)[0] for call in calls)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max(), equal_nan=False)
    samples = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, samples, strict=True):
            start = time.process_time()
            call(*arrays)
            own.append(time.process_time() - start)
    return [statistics.median(own) for own in samples]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, default=sorted(MODELS.glob("*.mlir.gz")))
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    print("| File | Ops | enzyme-ad | Skerry | Time on XLA | enzyme-ad | Skerry |")
    print("| --- |" + " ---: |" * 6)
    for path in arguments.files:
        module = skerry.load(path)
        line = [arguments.peer, "-c", ENZYME]
        peer = subprocess.run(line, input=str(module), capture_output=True, text=True, check=True)
        modules = [
            module,
            without_notes(skerry.parse(peer.stdout)),
            skerry.run(module.clone(), "optimize"),
        ]
        cells = [f"{count(one):,}" for one in modules]
        cells += [f"{1000 * seconds:.1f} ms" for seconds in times(modules, arguments.rounds)]
        print(f"| `{path.name.removesuffix('.mlir.gz')}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
