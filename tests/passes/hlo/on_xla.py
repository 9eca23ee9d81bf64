"""Judging a pass on XLA."""

import numpy as np

import skerry
from skerry.ir.arrays import dtype_of


def assert_same_numbers(module, pipeline):
    """Runs `pipeline` in place. No bit of a result may change."""
    rng, arguments = np.random.default_rng(0), []
    for argument in module.functions[0].body.arguments:
        dtype, shape = dtype_of(argument.type.element), argument.type.shape
        is_whole = dtype.kind in "biu"
        arguments.append(
            (rng.integers(0, 2, shape) if is_whole else rng.normal(size=shape)).astype(dtype)
        )
    before = skerry.to_callable(module)(*arguments)
    after = skerry.to_callable(skerry.run(module, pipeline))(*arguments)
    for old, new in zip(before, after, strict=True):
        assert (old.dtype, old.shape) == (new.dtype, new.shape)
        assert old.tobytes() == new.tobytes(), f"{old}\n{new}"
