"""What deciding changed arithmetic costs on models of real size, in processor time.

    python benchmarks/verdict_speed.py FOLDER [GPT2 [RESNET]]

The ResNet step is made in FOLDER unless it is there. GPT2 is set beside a small model.
RESNET is a pretrained ResNet-50 in StableHLO, whose batch norms `--optimize` folds.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from inputs import input_file
from real_weights import resnet50

import skerry
from skerry.frameworks import client
from skerry.ir.arrays import from_array, to_array

SMALL_GPT = Path(__file__).parents[1] / "tests" / "models" / "gpt.mlir"


def report(name, before, after):
    start = time.process_time()
    verdict = skerry.check(before, after)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{name}: {verdict.basis or verdict}, {seconds:.2f} s, peak so far {peak >> 10} MB")


def command(path):
    """All of `skerry-opt --simplify --check`, from start to end."""
    line = [Path(sys.executable).with_name("skerry-opt"), path, "--simplify", "--check"]
    usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    print(f"the command on {path.name}: {seconds:.2f} s, peak {usage.ru_maxrss >> 10} MB")


def on_xla(module):
    """Our time and the worker's to compile and run `module`, once the worker has started."""

    def now():
        return time.process_time() + client.ask("jax", "time:process_time", task="measure")

    skerry.execute(skerry.load(SMALL_GPT), *np.load(SMALL_GPT.with_suffix(".in.npz")).values())
    start = now()
    skerry.execute(module, np.ones(module.functions[0].body.arguments[0].type.shape, "f"))
    return now() - start


def with_wrong_bias(module):
    """Channel 17 of the twentieth bias is off by 0.05."""
    constants = [op for op in module.walk("stablehlo.constant") if len(op.result.type.shape) == 1]
    op = [op for op in constants if op.result.type.element_count >= 64][19]
    array = to_array(op.attrs.get("value")).copy()
    array[17] += 0.05
    op.set_attr("value", from_array(array))
    return module


def main():
    for path in (SMALL_GPT, *map(Path, sys.argv[2:3])):
        command(path)
    # The first check also imports the checker.
    for path in (SMALL_GPT, SMALL_GPT, *map(Path, sys.argv[2:3])):
        module = skerry.load(path)
        report(f"--simplify on {path.name}", module, skerry.run(module.clone(), "simplify"))
    step = skerry.load(input_file(Path(sys.argv[1]), "resnet50_train.functional"))
    report("canonicalize on the step", step, skerry.run(step.clone(), "tensorflow:canonicalize"))
    network = resnet50(folded=False)
    report("folding ResNet-50", network, resnet50(folded=True))
    report("with one wrong bias", network, resnet50(folded=True, wrong=20))
    print(f"XLA compiles and runs it in {on_xla(network):.2f} s")
    for network in map(skerry.load, sys.argv[3:]):
        folded = skerry.run(network.clone(), "optimize")
        report("folding the pretrained one", network, folded)
        report("with one wrong bias", network, with_wrong_bias(folded))
        print(f"XLA compiles and runs it in {on_xla(network):.2f} s")


if __name__ == "__main__":
    main()
