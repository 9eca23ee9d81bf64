"""Judging a pass on XLA."""

from collections import Counter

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


def traced(function, *arrays):
    """The module that JAX makes of `function`, in which the arrays around it are constants."""
    import jax

    with jax.enable_x64():
        return skerry.parse(jax.export.export(jax.jit(function))(*arrays).mlir_module())


def assert_close_numbers(module, pipeline, *arrays, tolerance=1e-5):
    """Runs `pipeline` in place. Rounding may change."""
    before = skerry.to_callable(module)(*arrays)
    after = skerry.to_callable(skerry.run(module, pipeline))(*arrays)
    for old, new in zip(before, after, strict=True):
        assert (old.dtype, old.shape) == (new.dtype, new.shape)
        np.testing.assert_allclose(new.astype(float), old.astype(float), tolerance, tolerance)


def kinds(module):
    """How often each op occurs in `main`, apart from constants."""
    ops = [op for op in module.functions[0].body.ops[:-1] if not op.name.endswith("constant")]
    return dict(Counter(op.name.partition(".")[2] for op in ops))


def normal(*shape):
    return np.random.default_rng([1, *shape]).normal(size=shape).astype(np.float32)


def shuffled(seed, x, steps, most_axes):
    """A random chain of moves, reductions, dots and elementwise ops on a JAX array."""
    import jax.numpy as jnp

    rng, seen = np.random.default_rng(seed), [x]
    for step in rng.integers(11, size=steps):
        axis = int(rng.integers(x.ndim))
        if step < 2:
            x = x.transpose(rng.permutation(x.ndim))
        elif step < 4:
            sizes, rest = [], x.size
            for _ in range(rng.integers(1, most_axes)):
                sizes.append(rng.choice([n for n in (1, 2, 3, 4, 6) if rest % n == 0]))
                rest //= sizes[-1]
            x = x.reshape(*sizes, rest)
        elif step == 4:
            x = jnp.tanh(x) * 0.5
        elif step == 5:
            x = x + jnp.expand_dims(normal(x.shape[axis]), range(1, x.ndim - axis))
        elif step == 6:
            x = jnp.maximum(x, next(y for y in seen if y.shape == x.shape) - 0.1)
        elif step == 7:
            x = x @ (normal(x.shape[-1], x.shape[-1]) / x.shape[-1])
        elif step == 8:
            x = jnp.roll(jnp.flip(x, axis), 1, axis)
        elif step == 9:
            x = x - x.mean(axis, keepdims=True)
        elif x.ndim < most_axes and x.size < 500:
            x = jnp.repeat(jnp.pad(x, [(0, n == axis) for n in range(x.ndim)]), 2, axis)
        seen.append(x)
    return x
