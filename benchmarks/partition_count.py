"""Partitions of a JAX model for a target without reduce and transpose, beside two baselines."""

import itertools
import sys

import skerry


def is_supported(op):
    return op.dialect == "stablehlo" and op.name not in ("stablehlo.reduce", "stablehlo.transpose")


def consecutive_runs(ops):
    return sum(supported for supported, _ in itertools.groupby(ops, is_supported))


def lower_bound(ops):
    """The most stretches of supported ops on one chain of dependences: no two can be joined."""
    stretches = {}
    for op in ops:
        producers = [operand.op for operand in op.operands if operand.op is not None]
        starts = is_supported(op)
        along = (stretches[each] + (starts and not is_supported(each)) for each in producers)
        stretches[op] = max(along, default=int(starts))
    return max(stretches.values())


module = skerry.run(skerry.load(sys.argv[1]), "inline")
(main,) = module.functions
ops = main.body.ops[:-1]
runs, bound = consecutive_runs(ops), lower_bound(ops)
skerry.partition(module, is_supported)
ours = len(module.functions) - 1
print(f"\nPartitions: {ours}; consecutive runs: {runs}; lower bound: {bound}")
