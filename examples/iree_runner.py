"""A back end for `skerry run`: IREE on the CPU.

skerry run parts --runner 'python examples/iree_runner.py {module} {inputs} {outputs}'
"""

import sys

import numpy as np
from iree import compiler, runtime

FLAGS = ["--iree-llvmcpu-target-cpu=generic"]


def compiled(path):
    return compiler.compile_file(
        str(path), input_type="stablehlo", target_backends=["llvm-cpu"], extra_args=FLAGS
    )


if __name__ == "__main__":
    module, inputs, outputs = sys.argv[1:]
    program = runtime.load_vm_flatbuffer(compiled(module), driver="local-sync")
    results = program.main(*np.load(inputs).values())
    results = results if isinstance(results, (tuple, list)) else [results]
    np.savez(outputs, *[result.to_host() for result in results])
