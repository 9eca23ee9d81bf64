"""What deciding changed arithmetic costs on models of real size, in processor time.

    python benchmarks/verdict_speed.py FOLDER [GPT2]

The ResNet step is made in FOLDER unless it is there. GPT2 is set beside a small model.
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
    skerry.execute(module, np.ones((1, 3, 224, 224), "f"))
    return now() - start


def main():
    for path in (SMALL_GPT, *map(Path, sys.argv[2:])):
        command(path)
    # The first check also imports the checker.
    for path in (SMALL_GPT, SMALL_GPT, *map(Path, sys.argv[2:])):
        module = skerry.load(path)
        report(f"--simplify on {path.name}", module, skerry.run(module.clone(), "simplify"))
    step = skerry.load(input_file(Path(sys.argv[1]), "resnet50_train.functional"))
    report("canonicalize on the step", step, skerry.run(step.clone(), "tensorflow:canonicalize"))
    network = resnet50(folded=False)
    report("folding ResNet-50", network, resnet50(folded=True))
    report("with one wrong bias", network, resnet50(folded=True, wrong=20))
    print(f"XLA compiles and runs it in {on_xla(network):.2f} s")


if __name__ == "__main__":
    main()
