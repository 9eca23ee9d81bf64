"""Partition a model for an accelerator whose limits a list of op names cannot express.

python examples/partition_for_npu.py tests/dumps/jax_transformer.mlir partitioned.mlir
"""

import sys

import skerry

MISSING = {"stablehlo.gather", "stablehlo.scatter", "stablehlo.transpose"}
HIGHEST_RANK = 3


def npu_runs(op: skerry.Operation) -> bool:
    types = [value.type for value in (*op.operands, *op.results)]
    return op.dialect == "stablehlo" and op.name not in MISSING and all(map(fits, types))


def fits(type: skerry.Type) -> bool:
    is_static = isinstance(type, skerry.TensorType) and type.element_count is not None
    return is_static and len(type.shape) <= HIGHEST_RANK


if __name__ == "__main__":
    module = skerry.load(sys.argv[1])
    original = module.clone()
    print(skerry.partition(module, npu_runs, target="npu"))
    print(skerry.check(original, module))
    skerry.save(module, sys.argv[2])
