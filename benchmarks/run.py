"""Skerry beside its peers, in one run. Prints the tables of docs/performance.md.

It needs `pip install ".[tensorflow,jax]" flax optax xdsl`.
"""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from inputs import input_file
from measuring import PROGRAMS, best, medians, warm, whole

OPT = PROGRAMS / "skerry-opt"
RESNET_FORMS = ("functional", "executor", "locations")
TENSORFLOW_SCRIPT = """import sys
from tensorflow.python.pywrap_mlir import experimental_run_pass_pipeline as run
sys.stdout.write(run(open(sys.argv[1]).read(), "", False))"""


def row(work, peer, ours, theirs, note=""):
    ratio = ours.seconds / theirs.seconds
    cells = work, f"{ours.seconds:.3f} s", f"{peer}: {theirs.seconds:.3f} s", f"{ratio:.3g}"
    print(f"| {' | '.join(cells)} | {note} |", flush=True)


def megabytes(count):
    return f"{count / 1e6:.0f} MB"


def pair(work, path, peer, pipeline="", their_pipeline="", host="skerry"):
    theirs = warm(peer.lower(), path, their_pipeline or pipeline)
    return work, peer, warm(host, path, pipeline), theirs


def side_by_side(*pairs, rounds=14):
    """Each round takes every pair in turn, so that a busy second cannot spoil a whole row."""
    samples = best(*[side for each in pairs for side in each[2:]], rounds=rounds)
    for (work, peer, *_), ours, theirs in zip(pairs, samples[::2], samples[1::2], strict=True):
        row(work, peer, ours, theirs)


def reading(find):
    steps = {f"ResNet step, {form}": f"resnet50_train.{form}" for form in RESNET_FORMS}
    steps["Small Keras transformer step, locations"] = "keras_step.transformer"
    steps["Small Keras LSTM step, locations"] = "keras_step.lstm"
    frozen, executor = "ResNet step, executor, in a frozen host", find("resnet50_train.executor")
    side_by_side(
        *[pair(work, find(name), "TensorFlow") for work, name in steps.items()],
        pair(frozen, executor, "TensorFlow", host="frozen"),
        pair("48-layer JAX transformer step", find("jax_transformer48"), "jaxlib"),
        pair("Flax and Optax step, locations", find("flax_step"), "jaxlib"),
    )


def passes(find):
    grouping, coarsening = "tf-group-by-dialect", "tf-executor-island-coarsening"
    functional, executor = find("resnet50_train.functional"), find("resnet50_train.executor")
    nested = f"func.func({coarsening})"
    side_by_side(
        pair("Grouping the ResNet step", functional, "TensorFlow", grouping),
        pair("Coarsening the ResNet step", executor, "TensorFlow", coarsening, nested),
    )


def extremes(find):
    side_by_side(pair("Frozen ResNet-50", find("resnet50_frozen"), "TensorFlow"), rounds=5)
    side_by_side(pair("Lines that never repeat", find("unrepeating"), "TensorFlow"))


def borrowing(find):
    """TensorFlow's own call goes from text to text, and prints no locations."""
    for form, name in (
        ("functional", "tf-shape-inference"),
        ("functional", "canonicalize"),
        ("executor", "tf-shape-inference"),
        ("locations", "tf-shape-inference"),
    ):
        path = find(f"resnet50_train.{form}")
        tools = [warm(tool, path, name) for tool in ("pass", "skerry", "tensorflow")]
        alone, with_text, theirs = best(*tools, rounds=7)
        row(f"Borrowing `{name}`, {form}", "TensorFlow", alone, theirs)
        row("The same, from text to text", "TensorFlow", with_text, theirs)


def commands(find):
    chain, merge = find("chain3000"), "tf-merge-control-flow"
    samples = medians(whole(OPT, chain, f"--{merge}"), warm("tensorflow", chain, merge), rounds=3)
    row("Command: merging 3,000 conditionals", "TensorFlow, warm", *samples)
    for form in RESNET_FORMS:
        path = find(f"resnet50_train.{form}")
        peer = whole(sys.executable, "-c", TENSORFLOW_SCRIPT, path)
        ours, theirs = medians(whole(OPT, path), peer, rounds=3)
        memory = f"peak {megabytes(ours.peak_bytes)} against {megabytes(theirs.peak_bytes)}"
        row(f"Command: ResNet step, {form}", "TensorFlow script", ours, theirs, memory)
    path = find("resnet50_frozen")
    peer = whole(sys.executable, "-c", TENSORFLOW_SCRIPT, path)
    ours, theirs = medians(whole(OPT, path), peer, rounds=1)
    size = path.stat().st_size
    memory = f"peak {ours.peak_bytes / size:.2f} times the {megabytes(size)} file"
    row("Command: frozen ResNet-50", "TensorFlow script", ours, theirs, memory)
    samples = medians(whole(OPT, find("ten_lines")), whole(sys.executable, "-c", "pass"), rounds=41)
    row("Command: ten lines", "`python -c pass`", *samples)


def checking(find):
    for form, name in (
        ("functional", "tf-group-by-dialect"),
        ("executor", "tf-executor-island-coarsening"),
    ):
        path = find(f"resnet50_train.{form}")
        samples = medians(warm("check", path, name), warm("skerry", path), rounds=5)
        row(f"Checking `{name}`", "our text to text", *samples)
    for form in RESNET_FORMS:
        path = find(f"resnet50_train.{form}")
        output = path.with_name("reduced.mlir")
        test = "--test", "grep -q MaxPoolGrad {}", "-o", output
        seconds = whole(PROGRAMS / "skerry", "reduce", path, *test)().seconds
        lines = len(output.read_text().splitlines())
        print(f"| Reducing the ResNet step, {form} | {seconds:.1f} s | | | {lines} lines |")


def xdsl(find):
    path = find("resnet50_train.functional")
    samples = medians(warm("skerry", path), warm("xdsl", path), rounds=1)
    row("ResNet step, functional", "xDSL", *samples)


def script(name, *arguments):
    """Run a benchmark that has a table of its own."""
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).parent / name, *arguments], check=True)


def types(find):
    script("type_checks.py", find("jax_transformer48"), find("flax_step"))


def rules(find):
    script("twenty_rules.py", find("jax_transformer48"))


def proving(find):
    script("checker_speed.py", find("resnet50_train.functional").parent)
    script("verdict_speed.py", find("resnet50_train.functional").parent)


def exporting(find):
    script("tensorflow_export.py")


def running(find):
    script("op_by_op.py", find("jax_transformer48"))


def partitioning(find):
    script("partition_count.py", find("jax_transformer48"))
    script("split_time.py")


# Types are interned for good, so the file that has 15,000 of them comes last.
ROWS = reading, passes, borrowing, commands, checking, xdsl, extremes
SCRIPTS = types, rules, proving, exporting, running, partitioning
PARTS = {part.__name__: part for part in ROWS + SCRIPTS}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    default = Path(__file__).parent.parent / "build" / "benchmark-inputs"
    parser.add_argument("--inputs", type=Path, default=default, help="where inputs are kept")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    subprocess.run([OPT, "--version"], check=True)
    print(f"{platform.machine()}, {os.cpu_count()} cores, jaxlib {version('jaxlib')}\n")
    print("| Work | Skerry | Peer | Ratio | Also |\n" + "| --- " * 5 + "|", flush=True)
    for name in arguments.parts or PARTS:
        PARTS[name](lambda name: input_file(arguments.inputs, name))


if __name__ == "__main__":
    main()
