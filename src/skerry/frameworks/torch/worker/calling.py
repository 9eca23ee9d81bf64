"""Calling the JAX function for one node, by PyTorch's rules for types, and testing it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch.fx.node import map_arg
from torch.utils import _pytree as pytree
from torchax.ops.mappings import t2j_dtype

from skerry.frameworks.torch.worker import ops

_PLACEMENT = ("device", "layout", "memory_format", "pin_memory")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_HALVES = (torch.float16, torch.bfloat16)
_TRUSTED = (
    "_local_scalar_dense _native_batch_norm_legit_no_training _softmax _to_copy _unsafe_view add "
    "addmm alias bmm cat clone convolution embedding empty empty_permuted empty_strided expand "
    "gelu linear matmul mean mm mul native_layer_norm neg permute relu "
    "scaled_dot_product_attention select silu slice sort split_with_sizes squeeze sub sym_numel "
    "sym_size topk unsqueeze view"
)
"""Our tests cover these. Any other op is compared with PyTorch's kernel when it is met."""
_INTEGERS = ([-7, -3, -2, 1, 2, 5], [0, 1, 2], [0, 1], [0])
"""An integer may be a divisor or an index, so these are tried until PyTorch takes them."""


def call(node: Any, args: Any, kwargs: Any) -> Any:
    """The results of the ATen op of `node`, which have the types that PyTorch gives them."""
    op, expected = node.target, node.meta.get("val")
    function = ops.lowering_of(op)
    if function is None:
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        advice = "it is random; if it is dropout, export the model after model.eval()"
        raise NotImplementedError(advice if is_random else "torchax has no lowering for it")
    kwargs = {name: value for name, value in kwargs.items() if name not in _PLACEMENT}
    parameters = op._schema.arguments  # noqa: SLF001
    has_dtype = any(one.name == "dtype" and one.kwarg_only for one in parameters)
    if has_dtype and function.__module__ == ops.__name__:
        kwargs["dtype"] = t2j_dtype(expected.dtype)
    if op.overloadpacket is torch.ops.aten.as_strided:
        args = [_in_memory_order(args[0], node.args[0].meta["val"]), *args[1:]]
    dtype = _computed_in(node)
    if dtype is not None:
        pairs = zip(parameters, args, strict=False)
        args = [x if one.name in ("condition", "mask") else _promoted(x, dtype) for one, x in pairs]
    return _typed(function(*args, **kwargs), expected, _used(node))


def _in_memory_order(x: Any, fake: Any) -> Any:
    order = sorted(range(fake.ndim), key=lambda axis: -fake.stride(axis))
    if fake.storage_offset() or not fake.permute(order).is_contiguous():
        raise NotImplementedError("it reads the memory around a view: call .contiguous() first")
    return x.transpose(order)


def _computed_in(node: Any) -> Any:
    """The type that PyTorch converts the operands to, if it does."""
    op, packet = node.target, node.target.overloadpacket
    given = map_arg(node.args, lambda one: one.meta["val"])
    if packet in ops.IN_SINGLE_PRECISION:
        return torch.float32 if given[0].dtype in _HALVES else None
    if packet is torch.ops.aten.cat:
        return node.meta["val"].dtype
    if torch.Tag.pointwise not in op.tags or not isinstance(node.meta["val"], torch.Tensor):
        return None
    if packet.__name__ in COMPARISONS:
        return torch.result_type(*[1 if isinstance(x, torch.SymInt) else x for x in given[:2]])
    dtype = node.meta["val"].dtype
    if dtype in _HALVES:
        numbers = [x for x in given if isinstance(x, (int, float))]
        is_rounded = any(float(t2j_dtype(dtype).type(x)) != x for x in numbers)
        return torch.float32 if is_rounded else dtype
    is_narrower = any(torch.is_tensor(x) and not torch.can_cast(x.dtype, dtype) for x in given)
    return None if is_narrower else dtype


def _promoted(x: Any, dtype: Any) -> Any:
    if isinstance(x, (list, tuple)):
        return [_promoted(one, dtype) if isinstance(one, jax.Array) else one for one in x]
    is_array = isinstance(x, jax.Array) or jax.export.is_symbolic_dim(x)
    return jnp.asarray(x).astype(t2j_dtype(dtype)) if is_array else x


def _used(node: Any) -> list[int] | None:
    """The results that are needed, if there are several."""
    has_several = isinstance(node.meta.get("val"), (list, tuple))
    return [user.args[1] for user in node.users] if has_several else None


def _typed(result: Any, expected: Any, used: list[int] | None = None) -> Any:
    if used is not None:
        return {index: _typed(result[index], expected[index]) for index in used}
    if not isinstance(expected, torch.Tensor):
        return result
    result = jnp.asarray(result)
    sizes = zip(result.shape, expected.shape, strict=False)
    if result.ndim != expected.ndim or any(type(n) is int and size != n for size, n in sizes):
        raise ValueError(f"its lowering gives the shape {result.shape}, not {(*expected.shape,)}")
    return result.astype(t2j_dtype(expected.dtype))


class KernelTests:
    """torchax gets some options of some ops wrong. Each distinct use runs once on both sides."""

    def __init__(self) -> None:
        self._passed: set[str] = set()

    def run(self, node: Any) -> None:
        if node.target.overloadpacket.__name__ in _TRUSTED.split():
            return
        fakes = {one: one.meta["val"] for one in node.all_input_nodes}
        described = map_arg((node.args, node.kwargs), lambda one: _described(fakes[one]))
        key = f"{node.target} {described} {_used(node)}"
        if key not in self._passed:
            _compare(node, fakes)
            self._passed.add(key)


def _described(fake: Any) -> Any:
    return ([*map(_hint, fake.shape)], fake.dtype) if torch.is_tensor(fake) else _hint(fake)


def _hint(size: Any) -> Any:
    """An open size as it was in the example."""
    hint = size.node.hint if hasattr(size, "node") else size
    return 1 if hint is None else hint


def _compare(node: Any, fakes: dict[Any, Any]) -> None:
    generator, expected = torch.Generator().manual_seed(0), None
    for integers in _INTEGERS:
        samples = {one: _sample(fake, integers, generator) for one, fake in fakes.items()}
        args, kwargs = map_arg((node.args, node.kwargs), samples.__getitem__)
        try:
            expected = node.target(*args, **kwargs)
            break
        except (RuntimeError, IndexError):
            continue
    if expected is None:
        raise NotImplementedError("its lowering cannot be tested: PyTorch refuses random operands")
    arrays = {one.name: to_numpy(x) for one, x in samples.items() if torch.is_tensor(x)}

    def lowered(given: dict[str, Any]) -> Any:
        return call(node, *map_arg((node.args, node.kwargs), _lookup(given, samples)))

    found, used = jax.jit(lowered)(arrays), _used(node)
    pairs = [(found, expected)] if used is None else [(found[n], expected[n]) for n in used]
    for ours, theirs in pairs:
        if torch.is_tensor(theirs) and not _agree(np.asarray(ours), to_numpy(theirs)):
            raise ValueError("its lowering gives other numbers than PyTorch with these options")


def _lookup(arrays: dict[str, Any], samples: dict[Any, Any]) -> Callable[[Any], Any]:
    return lambda node: arrays.get(node.name, samples[node])


def _sample(fake: Any, integers: list[int], generator: Any) -> Any:
    if not torch.is_tensor(fake):
        return pytree.tree_map(_hint, fake)
    shape = [*map(_hint, fake.shape)]
    if fake.is_floating_point() or fake.is_complex():
        dtype = fake.dtype if fake.is_complex() else torch.float32
        values = 2 * torch.randn(shape, generator=generator, dtype=dtype)
    else:
        choices = torch.tensor([0, 1] if fake.dtype is torch.bool else integers)
        values = choices[torch.randint(len(choices), shape, generator=generator)]
    order = sorted(range(fake.ndim), key=lambda axis: -_hint(fake.stride(axis)))
    return torch.empty_permuted(shape, order, dtype=fake.dtype).copy_(values)


def _agree(ours: Any, theirs: Any) -> bool:
    if ours.shape != theirs.shape or not jnp.issubdtype(theirs.dtype, jnp.inexact):
        return np.array_equal(ours, theirs)
    tolerance = float(jnp.finfo(theirs.dtype).eps) ** 0.5 if theirs.itemsize < 4 else 1e-3
    ours, theirs = (
        x.astype(np.complex128 if x.dtype.kind == "c" else float) for x in (ours, theirs)
    )
    finite = np.abs(theirs[np.isfinite(theirs)])
    typical = np.median(finite[finite > 0]) if finite.any() else 1
    return np.allclose(ours, theirs, tolerance, tolerance * typical, equal_nan=True)


def to_numpy(tensor: Any) -> Any:
    """NumPy itself has no bfloat16, so this goes through the bytes."""
    flat = tensor.detach().resolve_conj().resolve_neg().contiguous().reshape(-1)
    raw = flat.as_strided(flat.shape, (1,)).view(torch.uint8).numpy()
    return raw.view(t2j_dtype(tensor.dtype)).reshape(tensor.shape)
