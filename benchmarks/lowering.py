"""Lower whole models with no flags, and compare them with TensorFlow at several batch sizes.

    python benchmarks/lowering.py [--iree] MODEL ...

A MODEL is the name of a class of `keras.applications`, or the folder of a SavedModel with its
inputs in FOLDER.npz, each under `i_` and its key. With `--iree`, a model without host ops is also
lowered for a batch of 2 and run on IREE.
"""

from __future__ import annotations

import argparse
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import skerry

BATCH_SIZES = (1, 2, 7)
IMAGE_SIZE = 75


def exported(name: str, folder: str) -> dict[str, Any]:
    """New weights with a batch's statistics, so that the signal neither dies nor explodes."""
    keras.utils.set_random_seed(0)
    shape = (IMAGE_SIZE, IMAGE_SIZE, 3)
    build = getattr(keras.applications, name)
    network = build(weights=None, include_top=False, input_shape=shape, pooling="avg")
    images = np.random.default_rng(0).uniform(0, 255, (7, *shape)).astype(np.float32)
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(images, training=True)
    network.export(folder, verbose=False)
    return {network.inputs[0].name: images}


def error_of(results: Any, expected: list[Any]) -> float:
    """The greatest difference, as a share of the greatest result."""
    pairs = list(zip(map(np.asarray, results), expected, strict=False))
    if len(pairs) < len(expected) or any(ours.shape != theirs.shape for ours, theirs in pairs):
        return np.inf
    return float(np.max([np.abs(a - b).max() / (np.abs(b).max() or 1) for a, b in pairs]))


def on_iree(original: skerry.Module, inputs: dict[str, Any]) -> Any:
    import iree.compiler
    import iree.runtime

    def ports(module: skerry.Module) -> Any:
        return module.functions[0].attributes["arg_attrs"]

    (entry,) = [f for f in original.functions if f.attributes["sym_name"] == "serving_default"]
    paths = [own.get("tf_saved_model.index_path") for own in entry.attributes["arg_attrs"]]
    shapes = ":".join(",".join(map(str, inputs[path[0]].shape)) for path in paths if path)
    module = skerry.run(original, f"to-stablehlo{{input-shapes={shapes}}}")
    arrays = [
        own.get("skerry.initial_value", inputs.get(own["tf._user_specified_name"]))
        for own in ports(module)
    ]
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-i64-to-i32=false"]
    binary = iree.compiler.compile_str(
        str(module), target_backends=["llvm-cpu"], input_type="stablehlo", extra_args=flags
    )
    results = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync").main(
        *map(np.array, arrays)
    )
    return [result.to_host() for result in (results if isinstance(results, tuple) else [results])]


def measure(folder: str, inputs: dict[str, Any], with_iree: bool) -> str:
    loaded = tf.saved_model.load(folder)
    start = [variable.numpy() for variable in loaded.signatures["serving_default"].variables]

    def batch(size: int) -> tuple[dict[str, Any], list[Any]]:
        serve = loaded.signatures["serving_default"]
        for variable, value in zip(serve.variables, start, strict=True):
            variable.assign(value)
        given = {key: array[np.arange(size) % len(array)] for key, array in inputs.items()}
        outputs = serve(**{key: tf.constant(array) for key, array in given.items()})
        return given, [outputs[key].numpy() for key in sorted(outputs)]

    original, flags, began = skerry.load(folder), "no flags", time.perf_counter()
    try:
        module = skerry.run(original.clone(), "to-stablehlo")
    except skerry.Error:
        module, flags = skerry.run(original.clone(), "to-stablehlo{partial}"), "partial"
    report = f"{flags:9} {time.perf_counter() - began:5.1f} s"
    cases = map(batch, BATCH_SIZES)
    errors = [error_of(skerry.execute(module, **given), expected) for given, expected in cases]
    report += f"  XLA {np.max(errors):.0e}"
    if with_iree and flags == "no flags":
        given, expected = batch(2)
        report += f"  IREE {error_of(on_iree(original, given), expected):.0e}"
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="+")
    parser.add_argument("--iree", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            if Path(name).is_dir():
                saved = np.load(f"{name}.npz", allow_pickle=True)
                folder, inputs = name, {key[2:]: saved[key] for key in saved if key[:2] == "i_"}
            else:
                inputs = exported(name, folder)
            try:
                report = measure(folder, inputs, options.iree)
            except Exception as error:
                report = f"failed: {str(error)[:600]}"
        print(f"{Path(name).name:20} {report}", flush=True)


if __name__ == "__main__":
    main()
