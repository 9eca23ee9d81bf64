"""Each pass at two sizes, one ten times the other. Prints a table of time and peak memory.

    python benchmarks/scaling.py [--ops N] [--jobs N] [PASS...]

Each input is parsed once, in a fresh process that forks for every run of a pass. Seconds are the
processor time of the pass alone; memory is the peak of its process, the parsed input included.
"""

import argparse
import contextlib
import gc
import io
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from measuring import Sample, medians
from scaling_inputs import FAMILIES, ONLY_VALIDATE, OPTIONS, PREPARATIONS

import skerry
from skerry.pipeline.builtin_passes import BRIDGES
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.registry import pass_names
from skerry.pipeline.runner import run_steps
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

GROWTH = 10
SMALL_ROUNDS = 2
TRIAL_OPS = 300
WITH_LOCATIONS = PrintOptions(debug_info=True)
BORROWING = {"to-stablehlo", "lower-clusters", "fold-constants", "optimize", "fit", *BRIDGES}
"""These work in a framework's process. Our own steps in the bridges have their rows."""


def steps_of(name):
    return parse_pipeline(f"{name}{{{OPTIONS[name]}}}" if name in OPTIONS else name)


def run(module, steps):
    # `--partition` prints a summary.
    with contextlib.redirect_stderr(io.StringIO()):
        run_steps(module, steps)


def prepare(module, name):
    if name in PREPARATIONS:
        run(module, steps_of(PREPARATIONS[name]))


def require_work(family, name):
    """Try a pass on a little input, which it must change and leave valid."""
    module = skerry.parse(family(TRIAL_OPS))
    prepare(module, name)
    before = to_text(module, WITH_LOCATIONS)
    run(module, steps_of(name))
    skerry.verify(module)
    if to_text(module, WITH_LOCATIONS) == before and name not in ONLY_VALIDATE:
        sys.exit(f"{name} does not change the input {family.__name__}")


def time_pass(module, name, answers):
    prepare(module, name)
    steps = steps_of(name)
    # This writes to every page, so that the fork copies them now and not while the pass is timed.
    gc.collect()
    start = time.process_time()
    run(module, steps)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    answers.put(Sample(seconds, peak_bytes=peak * (1 if sys.platform == "darwin" else 1024)))


def forked(module, name):
    """A measurement of one pass on a copy of this process, which leaves `module` as it is."""

    def measure():
        context = multiprocessing.get_context("fork")
        answers = context.SimpleQueue()
        process = context.Process(target=time_pass, args=(module, name, answers))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{name} failed with status {process.exitcode}")
        return answers.get()

    return measure


def measure_family(family, names, ops, repeat):
    # As in skerry-opt, the collector does not run.
    gc.disable()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in names:
            require_work(family, name)
        # The trial's weights would not be replaced by other ones.
        with contextlib.suppress(FileNotFoundError):
            os.remove("weights.safetensors")
        module = skerry.parse(family(ops))
        measurements = [forked(module, name) for name in names]
        if repeat:
            return medians(*measurements, rounds=SMALL_ROUNDS)
        return [measure() for measure in measurements]


def cells(small, large, spell):
    ratio = large / small
    return spell(small), spell(large), f"{ratio:.1f}"


def row(name, small, large):
    seconds = cells(small.seconds, large.seconds, lambda value: f"{value:.3f} s")
    memory = cells(small.peak_bytes, large.peak_bytes, lambda value: f"{value / 1e6:.0f} MB")
    print(f"| `--{name}` | {' | '.join(seconds + memory)} |", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("passes", nargs="*", metavar="PASS", help="default: all")
    parser.add_argument("--ops", type=int, default=1_000_000, help="the larger size")
    parser.add_argument("--jobs", type=int, default=1, help="inputs to work on at once")
    arguments = parser.parse_args()
    if arguments.ops < GROWTH * TRIAL_OPS or arguments.jobs < 1:
        parser.error(f"--ops must be at least {GROWTH * TRIAL_OPS}, and --jobs at least 1")
    arguments.passes = arguments.passes or [name for name in pass_names() if name not in BORROWING]
    if missing := set(arguments.passes).difference(*FAMILIES.values()):
        parser.error(f"scaling_inputs.py has no input for {', '.join(sorted(missing))}")
    return arguments


def main():
    arguments = parse_arguments()
    small, large = arguments.ops // GROWTH, arguments.ops
    sizes = f"{small:,} ops | {large:,} ops | Ratio"
    print(f"| Pass | Time, {sizes} | Memory, {sizes} |\n| --- |{' ---: |' * 6}", flush=True)
    with ProcessPoolExecutor(arguments.jobs, max_tasks_per_child=1) as pool:
        pending = [
            (
                names,
                pool.submit(measure_family, family, names, small, repeat=True),
                pool.submit(measure_family, family, names, large, repeat=False),
            )
            for family, passes in FAMILIES.items()
            if (names := [name for name in passes if name in arguments.passes])
        ]
        for names, at_small, at_large in pending:
            for result in zip(names, at_small.result(), at_large.result(), strict=True):
                row(*result)


if __name__ == "__main__":
    main()
