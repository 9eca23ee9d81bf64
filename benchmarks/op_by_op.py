"""Running the 48-layer transformer op by op, beside XLA's compile and run of the whole.

`python benchmarks/op_by_op.py [FILE]`. Each side starts cold in a process of its own, and is timed
from when JAX is ready and the text is in memory. Ours includes parsing and verifying that text.
"""

import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from inputs import input_file

import skerry
from skerry.interpreter.execution import Entry
from skerry.interpreter.runtime import arrays_in
from skerry.interpreter.seeded_inputs import SeededInputs

ROUNDS = 3
WARM_UP = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = stablehlo.cosine %x : tensor<f32>
  return %y : tensor<f32>
}"""


def xla(text, arrays):
    import jax

    device = jax.devices("cpu")[0]
    device.client.compile_and_load(WARM_UP, [device]).execute([jax.device_put(1.0)])
    start = time.perf_counter()
    program = device.client.compile_and_load(text, [device])
    jax.block_until_ready(program.execute([jax.device_put(array) for array in arrays]))
    return {"seconds": time.perf_counter() - start}


def op_by_op(text, arrays):
    skerry.execute(skerry.parse(WARM_UP), 1.0)
    start = time.perf_counter()
    skerry.execute(skerry.parse(text), *arrays, on_op=lambda op, operands, results: None)
    return {"seconds": time.perf_counter() - start}


def memory(text, arrays):
    """The bytes of all values that the ops give, and the most that the run allocates at once."""
    module, sizes = skerry.parse(text), []

    def count(op, operands, results):
        sizes.append(sum(array.nbytes for array in arrays_in(results)))

    tracemalloc.start()
    skerry.execute(module, *arrays, on_op=count)
    return {"made": sum(sizes), "peak": tracemalloc.get_traced_memory()[1], "ops": len(sizes)}


def measure(side, path):
    line = [sys.executable, __file__, path, side.__name__]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def main(path=None, side=None):
    path = path or input_file(
        Path(__file__).parent.parent / "build" / "benchmark-inputs", "jax_transformer48"
    )
    if side is not None:
        module = skerry.load(path)
        arrays = SeededInputs(Entry(module).parameters, [module]).draw(0)
        print(json.dumps(globals()[side](str(module), arrays)))
        return
    rounds = [[measure(side, path)["seconds"] for side in (xla, op_by_op)] for _ in range(ROUNDS)]
    whole, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"XLA, whole: {whole:.2f} s; op by op: {ours:.2f} s; ratio: {ours / whole:.2f}")
    used = measure(memory, path)
    print(
        f"{used['ops']:,} ops give {used['made'] / 1e6:.1f} MB of values; "
        f"the run's peak is {used['peak'] / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
