"""Time and memory of each command on a model with large weights, beside XLA alone. Needs Linux.

    python benchmarks/weights.py [--megabytes N] [--text] [--tensorflow] [--cpu] [--folder FOLDER]

The model is a chain of dense layers of 16 MB each. Memory is the peak of the sum over all the
processes of a command, sampled every 10 ms. One that has reached a new peak since the last sample
counts with that peak. Temporary files count only where they are mapped and in use. The reducer's
tests are forks, which share its pages, so there each counts with its share (PSS).

With a weights file, XLA alone is JAX on the same chain, with the weights read by safetensors. With
weights in the text, it is jaxlib on the same file. XLA refuses a `dense_resource`, so for those it
gets the file with `dense` too.

`--tensorflow` measures other models instead: that chain as a SavedModel and as a frozen GraphDef,
and a SavedModel that gathers from one large variable. The peer is TensorFlow alone, which loads and
calls the same file. With `--text`, the chain is also measured as MLIR: the SavedModel, and the
GraphDef in executor form, as plain ops, and with a weights file.
"""

import argparse
import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from measuring import PROGRAMS, Sample, best

import skerry

WIDTH = 2048
XLA = """import jax, numpy as np, safetensors.numpy
weights = safetensors.numpy.load_file("w.safetensors")
def chain(x, weights):
    for number in range(len(weights)):
        x = jax.numpy.tanh(x @ weights[f"weight_{number}"])
    return x
np.save("xla.npy", jax.jit(chain)(np.load("x.npz")["arr_0"], weights))"""
XLA_ON_TEXT = """import jax, numpy as np
from jax._src import compiler
(device,) = jax.devices("cpu")
options = compiler.get_compile_options(1, 1)
program = device.client.compile_and_load(open("text.mlir", "rb").read(), [device], options)
np.save("xla.npy", program.execute([jax.device_put(np.load("x.npz")["arr_0"])])[0])"""
CALLABLE = """import sys, numpy as np, skerry
call = skerry.to_callable(skerry.load(sys.argv[1]))
np.save("called.npy", call(np.load(sys.argv[2])["arr_0"])[0])"""
TENSORFLOW = """import sys, numpy as np, tensorflow as tf
model, x = sys.argv[1], np.load(sys.argv[2])["arr_0"]
if model.endswith(".pb"):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(open(model, "rb").read()), name="")
        result = session.run("y:0", {"x:0": x})
else:
    result = tf.saved_model.load(model).signatures["serving_default"](x=x)["output_0"]
np.save("tensorflow.npy", result)"""
TENSORFLOW_MODELS = {"dense": "x.npz", "gather": "rows.npz", "frozen.pb": "x.npz"}
TENSORFLOW_TEXTS = ("dense.mlir", "executor.mlir", "plain.mlir", "external.mlir")


def make_model(layers, with_text):
    random = np.random.default_rng(0)
    np.savez("x.npz", random.standard_normal((8, WIDTH), np.float32))
    weight = random.standard_normal((WIDTH, WIDTH), np.float32) / np.float32(WIDTH**0.5)
    row = f"tensor<8x{WIDTH}xf32>"
    module = skerry.parse(f"func.func @main(%x: {row}) -> {row} {{ return %x : {row} }}")
    end = module.functions[0].body.terminator
    build, value = skerry.Builder.before(end).stablehlo, end.operands[0]
    for layer in range(layers):
        value = build.tanh(build.dot(value, build.constant(np.roll(weight, layer, 0))))
    end.set_operand(0, value)
    if with_text:
        skerry.save(module, "text.mlir")
        write_resources()
    skerry.save(skerry.run(module, "externalize-weights{file=w.safetensors}"), "file.mlir")


def write_resources():
    """The same model, with each weight as a `dense_resource`."""
    blobs = []

    def name(found):
        blobs.append(f'w{len(blobs)}: "0x40000000{found[1]}"')
        return f"dense_resource<w{len(blobs) - 1}>"

    ops = re.sub(r'dense<"0x([^"]*)">', name, Path("text.mlir").read_text())
    with open("resources.mlir", "w") as file:
        print(ops, "{-# dialect_resources: {builtin: {", ",\n".join(blobs), "}} #-}", file=file)


def make_tensorflow_models(layers):
    import tensorflow as tf

    random = np.random.default_rng(0)
    inputs = {"x": random.standard_normal((8, WIDTH), np.float32), "rows": np.arange(8) * 100}
    weights = random.standard_normal((layers, WIDTH, WIDTH), np.float32) / np.float32(WIDTH**0.5)

    def chain(x, weights):
        for weight in weights:
            x = tf.tanh(x @ weight)
        return x

    def save(name, function, variables, input):
        model = tf.Module()
        model.weights = variables
        traced = tf.function(lambda x: function(x, variables), autograph=False)
        np.savez(f"{input}.npz", inputs[input])
        tf.saved_model.save(model, name, traced.get_concrete_function(inputs[input]))

    save("dense", chain, [tf.Variable(weight) for weight in weights], "x")
    table = tf.Variable(weights.reshape(-1, WIDTH))
    save("gather", lambda rows, table: tf.gather(table, rows), table, "rows")
    with tf.Graph().as_default() as graph:
        tf.identity(chain(tf.compat.v1.placeholder("float32", (8, WIDTH), "x"), weights), "y")
    Path("frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())


def write_tensorflow_texts():
    skerry.save(skerry.load("dense"), "dense.mlir")
    module = skerry.load("frozen.pb", input_arrays="x", output_arrays="y")
    skerry.save(module, "executor.mlir")
    skerry.save(skerry.run(module, "tf-executor-to-functional-conversion"), "plain.mlir")
    skerry.save(skerry.run(module, "externalize-weights{file=tf.safetensors}"), "external.mlir")


def family(pid):
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    return [pid, *[member for child in children for member in family(child)]]


def kilobytes(pid, file, key):
    """A process that has ended but is not yet waited for has none."""
    found = re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())
    return int(found[1]) if found else 0


def children_time():
    return sum(os.times()[2:4])


def with_children(clock, *line, has_forks=False):
    def measure():
        peak, peaks, start = 0, {}, clock()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(OSError):  # A process has just ended.
                pids = family(process.pid)
                if has_forks:
                    peak = max(peak, sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in pids))
                else:
                    now = {pid: kilobytes(pid, "status", "VmRSS") for pid in pids}
                    old, peaks = peaks, {pid: kilobytes(pid, "status", "VmHWM") for pid in pids}
                    now |= {pid: peaks[pid] for pid in pids if peaks[pid] > old.get(pid, 0)}
                    peak = max(peak, sum(now.values()))
            time.sleep(0.01)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, line))}")
        return Sample(clock() - start, 1024 * peak)

    return measure


def table(model, rounds, clock):
    def command(line, **options):
        words = shlex.split(line.replace("MODEL", model))
        return with_children(clock, PROGRAMS / "skerry", *words, **options)

    peer = XLA if model == "file.mlir" else XLA_ON_TEXT
    timed = {
        "XLA alone": with_children(clock, sys.executable, "-c", peer),
        "`run`": command("run MODEL --inputs x.npz -o ran.npz"),
        "`to_callable`": with_children(clock, sys.executable, "-c", CALLABLE, model, "x.npz"),
    }
    once = {
        "`--optimize --check`": command("opt MODEL --optimize --check -o optimized.mlir"),
        "`check`": command("check MODEL optimized.mlir"),
        "`split`": command("split MODEL --unsupported stablehlo.tanh -o parts"),
        "Writing bytecode": command("opt MODEL -o model.mlirbc"),
        "Reading bytecode": command("opt model.mlirbc -o /dev/null"),
        "Writing an artifact": command("opt MODEL --emit-portable-artifact -o artifact.mlirbc"),
        "Reading an artifact": command("opt artifact.mlirbc -o /dev/null"),
        "Writing a JAX export": command("opt MODEL --emit-jax-export -o model.jax"),
        "`reduce`": command("reduce MODEL --test 'grep -q tanh {}' -o small.mlir", has_forks=True),
    }
    print_rows(timed, once, "xla.npy", rounds)


def tensorflow_table(model, inputs, rounds, clock):
    lines = {
        "TensorFlow alone": [sys.executable, "-c", TENSORFLOW, model, inputs],
        "`run`": [PROGRAMS / "skerry", "run", model, "--inputs", inputs, "-o", "ran.npz"],
        "`to_callable`": [sys.executable, "-c", CALLABLE, model, inputs],
    }
    if model.endswith(".mlir"):
        del lines["TensorFlow alone"]  # Its result on the GraphDef is still there.
    timed = {name: with_children(clock, *line) for name, line in lines.items()}
    print_rows(timed, {}, "tensorflow.npy", rounds)


def print_rows(timed, once, expected, rounds):
    samples = best(*timed.values(), rounds=rounds) if rounds else [run() for run in timed.values()]
    for result in (np.load("ran.npz")["arr_0"], np.load("called.npy")):
        np.testing.assert_allclose(result, np.load(expected), atol=1e-4)
    samples += [measure() for measure in once.values()]
    for name, sample in zip([*timed, *once], samples, strict=True):
        print(
            f"| {name} | {sample.seconds:.2f} s | {sample.peak_bytes / 1e6:,.0f} MB |", flush=True
        )


def make_once(last_file, make, *arguments):
    """In a process of its own, since children inherit the peak of their parent."""
    if not os.path.exists(last_file):
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=400)
    parser.add_argument("--text", action="store_true", help="also with the weights in the text")
    parser.add_argument("--tensorflow", action="store_true", help="TensorFlow's models instead")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--rounds", type=int, default=3, help="after a warm-up; 0 times that")
    parser.add_argument("--folder", help="keep the model here (default: a temporary folder)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.makedirs(folder := arguments.folder or temporary, exist_ok=True)
        os.chdir(folder)
        layers = round(arguments.megabytes * 1e6 / (4 * WIDTH**2))
        clock = children_time if arguments.cpu else time.perf_counter
        if arguments.tensorflow:
            make_once("frozen.pb", make_tensorflow_models, layers)
            if arguments.text:
                make_once("external.mlir", write_tensorflow_texts)
            texts = dict.fromkeys(TENSORFLOW_TEXTS if arguments.text else (), "x.npz")
            for model, inputs in (TENSORFLOW_MODELS | texts).items():
                print(f"{model}: {os.path.getsize('frozen.pb') / 1e6:,.0f} MB of weights")
                tensorflow_table(model, inputs, arguments.rounds, clock)
            return
        make_once("file.mlir", make_model, layers, arguments.text)
        for model in ["file.mlir", *(["text.mlir", "resources.mlir"] if arguments.text else [])]:
            sizes = [f"{os.path.getsize(name) / 1e6:,.0f} MB" for name in ("w.safetensors", model)]
            print(f"{model}: {sizes[0]} of weights, and {sizes[1]} of text")
            table(model, arguments.rounds, clock)


if __name__ == "__main__":
    main()
