"""Compare `--to-stablehlo` with TensorFlow's kernels, op by op, on seeded inputs.

    python scripts/fuzz_lowering.py [--seed N] [OP ...]

It tries each stateless op of TensorFlow's registry that may lower, on each type that the op takes,
with ordinary values, extreme values and empty tensors. Inputs on which the kernel raises are left
out. It prints each disagreement, and exits with 1 if there was any.
"""

from __future__ import annotations

import argparse
import inspect
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

import skerry
from skerry.dialects.tf.facts import op_names
from skerry.dialects.tf.xla_support import is_compilable
from skerry.passes.tf.lowering.decompositions.registry import decompositions

TYPES = (tf.float32, tf.float16, tf.int8, tf.uint8, tf.int32, tf.uint32, tf.int64, tf.bool)
STYLES = ("ordinary", "extreme", "empty")
TRIES = 60
# These have no single right answer, take functions or lists, or abort on inputs drawn blindly.
LEFT_OUT = (
    *("Xla", "Quant", "Dequant", "Requant", "TensorList", "EmptyTensorList", "Call", "If", "Case"),
    *("While", "Qr", "Svd", "Eig", "Truncated", "Multinomial", "Approx", "Empty", "TPU", "Fake"),
    *("Replica", "Collective", "AllToAll", "Symbolic", "Stochastic", "Device", "Grad", "Backprop"),
    *("FFT", "Unique", "KthOrder", "FusedBatchNorm", "Tridiagonal", "Stitch", "GetAlg"),
    *("Combined", "Cholesky", "DataFormat", "LSTM", "GRU", "Bound"),
)
SHAPES = ([], [4], [4], [3, 3], [3, 3], [2, 3, 3], [2, 4, 4, 3], [2, 2, 3, 3], [2, 4])
# Operands that must be constant, by name, with the values to choose from.
CONSTANTS: dict[str, list[Any]] = {
    **dict.fromkeys(("axis", "dim", "dimension", "split_dim", "concat_dim"), (0, -1, 1, [0])),
    **dict.fromkeys(("reduction_indices", "shift"), (0, [-1], [0, 1], [], 5)),
    **dict.fromkeys(("shape", "dims", "output_shape", "multiples"), ([4], [3, 3], [2, 3, 3])),
    **dict.fromkeys(("size", "crop_size"), (5, [2], [2, 1], [7, 3], [1, 1])),
    **dict.fromkeys(("k", "depth", "num_segments", "num", "max_output_size"), (1, 2, 4)),
    **dict.fromkeys(("num_lower", "num_upper", "num_rows", "num_cols"), (-1, 0, 1, 4)),
    **dict.fromkeys(("begin", "end"), ([0], [1], [-1], [7], [1, 0])),
    **dict.fromkeys(("paddings", "crops"), ([[1, 1]], [[0, 2], [1, 1]])),
    "strides": [[1], [-1], [2], [1, -2]],
    "perm": [[1, 0], [2, 0, 1]],
    "block_shape": [[2], [2, 2]],
    "size_splits": [[1, -1]],
    "alg": [1, 3],
}
ATTRIBUTES: dict[str, list[Any]] = {
    **dict.fromkeys(("strides", "ksize"), ([1, 1, 1, 1], [1, 2, 2, 1], [1, 3, 2, 1])),
    **dict.fromkeys(("num_split", "block_size"), (2,)),
    "ksizes": [[1, 2, 2, 1]],
    "rates": [[1, 1, 1, 1]],
    "num": [3, 4],
    "seq_dim": [1],
    "padding": ["SAME", "VALID"],
    "boundaries": [[-1.5, 0.0, 2.5, 100.0]],
    "equation": ["ij,jk->ik", "bij,bij->b"],
}


class Case(NamedTuple):
    """`fixed` has the attributes and the constant operands."""

    label: str
    fixed: dict[str, Any]
    inputs: dict[str, Any]
    expected: list[Any]


def candidates() -> list[str]:
    names = [name.removeprefix("tf.") for name in op_names()]
    names = [
        name for name in names if is_compilable(f"tf.{name}") or f"tf.{name}" in decompositions()
    ]
    names = [name for name in names if hasattr(tf.raw_ops, name) and not name.startswith("_")]
    names = [name for name in names if not any(word in name for word in LEFT_OUT)]
    return [name for name in names if not op_def_registry.get(name).is_stateful]


def values(random: Any, dtype: Any, shape: list[int], style: str) -> Any:
    numpy_type = dtype.as_numpy_dtype
    if dtype.is_bool:
        return np.asarray(random.random(shape) < 0.5)
    if style != "extreme":
        drawn = (
            random.normal(size=shape) * 2 if dtype.is_floating else random.integers(-7, 8, shape)
        )
        return np.asarray(abs(drawn) if dtype.is_unsigned else drawn).astype(numpy_type)
    if dtype.is_floating:
        large = float(ml_dtypes.finfo(numpy_type).max) ** 0.25
        choices = [0, -0.0, 1, -1, 0.5, -2.5, 1.5, 1e-3, 30, -30, large, -large, np.inf, -np.inf]
    else:
        choices = [dtype.min + 1, dtype.max, dtype.max - 1, dtype.max // 2 + 1, 1, 2, 0]
    return np.asarray(random.choice(np.array(choices, numpy_type), shape))


def draw(random: Any, definition: Any, dtype: Any, style: str) -> tuple[dict, dict]:
    def pick(choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    main, types, fixed, inputs = main_type(definition), {}, {}, {}
    for attr in definition.attr:
        allowed = [tf.as_dtype(number) for number in attr.allowed_values.list.type]
        if attr.type == "type":
            usable = [one for one in TYPES if not allowed or one in allowed] or allowed
            indices = [one for one in usable if one in (tf.int32, tf.int64)]
            types[attr.name] = (
                dtype
                if attr.name == main
                else pick(indices if len(usable) < 5 and indices else usable)
            )
            if all(attr.name != argument.type_attr for argument in definition.input_arg):
                fixed[attr.name] = types[attr.name]
        elif attr.type == "bool" and attr.name not in ("sorted", "Truncate"):
            fixed[attr.name] = pick([False, True])
        elif attr.name in ATTRIBUTES:
            fixed[attr.name] = pick(ATTRIBUTES[attr.name])
        elif attr.allowed_values.list.s and attr.name != "data_format":
            fixed[attr.name] = pick(attr.allowed_values.list.s).decode()
    common = list(pick(SHAPES))
    if style == "empty" and common:
        common[random.integers(min(len(common), 2))] = 0
    for argument in definition.input_arg:
        own = types.get(argument.type_attr) or tf.as_dtype(argument.type)
        shape = pick([common, common, common, common[:1], common[-1:], pick(SHAPES)])
        if argument.name in CONSTANTS and own.is_integer:
            fixed[argument.name] = np.array(pick(CONSTANTS[argument.name])).astype(
                own.as_numpy_dtype
            )
        elif argument.name in ("seed", "key", "counter"):
            inputs[argument.name] = values(random, own, [1 + (argument.name != "key")], "ordinary")
        elif argument.number_attr:
            inputs[argument.name] = [values(random, own, shape, style) for _ in range(2)]
        elif argument.type_attr == main or not own.is_integer:
            inputs[argument.name] = values(random, own, shape, style)
        else:
            shape = pick([shape, shape, [*shape[:1], 1]])
            drawn = np.asarray(random.integers(0, 3, shape), own.as_numpy_dtype)
            inputs[argument.name] = (
                np.sort(drawn) if "segment" in argument.name and shape else drawn
            )
    return fixed, inputs


def main_type(definition: Any) -> str:
    return next((attr.name for attr in definition.attr if attr.type == "type"), "")


def cases(name: str, dtype: Any, seed: int) -> Iterator[Case]:
    definition = op_def_registry.get(name)
    for style in STYLES:
        random = np.random.default_rng([seed, zlib.crc32(f"{name} {dtype.name} {style}".encode())])
        found = 0
        for _ in range(TRIES):
            try:
                fixed, inputs = draw(random, definition, dtype, style)
                results = tf.nest.flatten(call(name, fixed, inputs))
                # The kernel of an op that lacks shape checks may read what is not there.
                traced = tf.function(partial(call, name, fixed), autograph=False)
                traced.get_concrete_function(inputs)
            except tf.errors.NotFoundError:
                return
            except (tf.errors.OpError, ValueError, TypeError):
                continue
            if results and all(result.dtype.is_numpy_compatible for result in results):
                yield Case(
                    f"{name} {dtype.name} {style}", fixed, inputs, [r.numpy() for r in results]
                )
                found += 1
            if found == (1 if style == "empty" else 2):
                break


def call(name: str, fixed: dict[str, Any], inputs: dict[str, Any]) -> Any:
    given = {
        key: tf.constant(value) if isinstance(value, np.ndarray) else value
        for key, value in fixed.items()
    }
    given |= tf.nest.map_structure(tf.convert_to_tensor, inputs)
    # Python has other names for some operands, and the same order.
    function, operands = getattr(tf.raw_ops, name), op_def_registry.get(name).input_arg
    names = dict(
        zip([one.name for one in operands], inspect.signature(function).parameters, strict=False)
    )
    return function(**{names.get(key, key): value for key, value in given.items()})


def outcomes(name: str, batch: list[Case]) -> Iterator[tuple[str, str]]:
    """Cases go together, and one by one if that fails."""
    inputs = [case.inputs for case in batch]
    flat = tf.nest.flatten(inputs)

    def body(*tensors: Any) -> list[Any]:
        pairs = zip(batch, tf.nest.pack_sequence_as(inputs, tensors), strict=True)
        return tf.nest.flatten([call(name, case.fixed, own) for case, own in pairs])

    specs = [tf.TensorSpec(array.shape, array.dtype) for array in flat]
    function, stage = tf.function(body, autograph=False).get_concrete_function(*specs), "refused"
    try:
        module = skerry.run(skerry.load(function), "to-stablehlo")
        stage = "wrong"
        results = iter(skerry.to_callable(module)(*flat))
    except skerry.Error as error:
        if len(batch) == 1:
            yield stage, f"{batch[0].label}: {error.diagnostics[0].message[:150]}"
        for case in batch if len(batch) > 1 else ():
            yield from outcomes(name, [case])
        return
    for case in batch:
        problems = [
            difference(next(results), np.asarray(expected), case) for expected in case.expected
        ]
        problem = next(filter(None, problems), "")
        yield "wrong" if problem else "right", f"{case.label}: {problem} from {described(case)}"


def described(case: Case) -> str:
    return " ".join(str({**case.fixed, **case.inputs}).split())[:400]


def difference(actual: Any, expected: Any, case: Case) -> str:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return f"{actual.dtype}{list(actual.shape)} for {expected.dtype}{list(expected.shape)}"
    same = actual == expected
    if expected.dtype.kind in "fc":
        step = 2e-2 if expected.dtype == np.float16 else 2e-4
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        # Which NaNs and infinities an op makes of infinite operands is left to the device.
        same = np.isclose(actual, expected, step, step * scale) | ~np.isfinite(expected)
        if not all(np.isfinite(array).all() for array in tf.nest.flatten(case.inputs)):
            same |= ~np.isfinite(actual)
    elif case.label.startswith("Cast float") and "extreme" in case.label:
        return ""  # A float that an integer type cannot hold has no defined result.
    places = np.flatnonzero(~same)[:3]
    return f"{actual.flat[places]} for {expected.flat[places]} at {places}" if len(places) else ""


def fuzz(name: str, seed: int) -> list[tuple[str, str]]:
    """For each case, "right", "refused" or "wrong", and what was seen."""
    definition = op_def_registry.get(name)
    allowed = next((a.allowed_values.list.type for a in definition.attr if a.type == "type"), [1])
    types = [one for one in TYPES if one.as_datatype_enum in allowed] if allowed else TYPES[::3]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batch = [case for dtype in types for case in cases(name, dtype, seed)]
        return list(outcomes(name, batch)) if batch else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for name in options.ops or candidates():
        found = fuzz(name, options.seed)
        counts.update([*[kind for kind, _ in found], *["ops"] * bool(found)])
        print(name, dict(Counter(kind for kind, _ in found)), flush=True)
        for kind, text in found:
            if kind != "right":
                print(f"  {kind}: {text}", flush=True)
    print(dict(counts))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
