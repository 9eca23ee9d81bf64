"""Lowering a Python function, and comparing the result with TensorFlow's kernels."""

import numpy as np
from tensorflow_models import assert_close

import skerry


def traced(body, *shapes, dtype="float32"):
    import tensorflow as tf

    specs = [
        shape if isinstance(shape, tf.TensorSpec) else tf.TensorSpec(shape, dtype)
        for shape in shapes
    ]
    return tf.function(body, autograph=False).get_concrete_function(*specs)


def lowered(function, options=""):
    return skerry.run(skerry.load(function), f"to-stablehlo{{{options}}}")


def drawn(function, sizes):
    """Inputs for `function`. `sizes` has the open sizes in turn, and starts again at its end."""
    import tensorflow as tf

    random, rest = np.random.default_rng(0), iter(sizes * 8)
    arrays = []
    for spec in tf.nest.flatten(function.structured_input_signature):
        shape = [next(rest) if size is None else size for size in spec.shape]
        values = (
            random.normal(size=shape) if spec.dtype.is_floating else random.integers(0, 6, shape)
        )
        arrays.append(np.asarray(values, spec.dtype.as_numpy_dtype))
    return arrays


def assert_same(function, call, *inputs):
    import tensorflow as tf

    assert_close(call(*inputs), tf.nest.flatten(function(*map(tf.constant, inputs))))


def assert_lowers(function, *all_sizes, options="freeze"):
    module = lowered(function, options)
    assert {op.dialect for op in module.descendants()} <= {"func", "stablehlo"}
    call = skerry.to_callable(module)
    for sizes in all_sizes or [()]:
        assert_same(
            function, call, *drawn(function, [sizes] if isinstance(sizes, int) else list(sizes))
        )
    return module
