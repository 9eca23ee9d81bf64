"""Compiling a whole module for the CPU, and calling it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax._src import compiler
from jax._src.lib import _jax
from jax._src.sharding_impls import GSPMDSharding
from jaxlib.mlir import ir

from skerry.frameworks.conventions import TOKEN
from skerry.frameworks.jaxlib_side.bytecode import new_context

Run = Callable[[Sequence[Any]], list[Any]]


def compile_whole(text: bytes, refines_shapes: bool, callbacks: Sequence[Any] = ()) -> Run:
    device = jax.devices("cpu")[0]
    with new_context():
        module = ir.Module.parse(_prepared(text, refines_shapes))
        types = ir.SymbolTable(module.operation)["main"].type.results
        are_tokens = [str(type) == TOKEN for type in types]
    devices = _jax.DeviceList((device,))
    executable = device.client.compile_and_load(module, devices, host_callbacks=list(callbacks))

    def call(arrays: Sequence[Any]) -> list[Any]:
        with jax.enable_x64():
            results = executable.execute([jax.device_put(array, device) for array in arrays])
        pairs = zip(results, are_tokens, strict=True)
        return [np.zeros(0, bool) if is_token else np.asarray(result) for result, is_token in pairs]

    return call


def run_partitioned(text: bytes, refines_shapes: bool, count: int, arrays: list[Any]) -> list[Any]:
    """Run a module of `count` partitions on as many devices. It takes and gives whole arrays."""
    executable = _compile_partitioned(text, refines_shapes, count)
    devices = jax.devices()[:count]
    whole = GSPMDSharding.get_replicated(devices)

    def shardings(protos: Sequence[Any] | None, length: int) -> list[Any]:
        return [GSPMDSharding(devices, proto) for proto in protos] if protos else [whole] * length

    inputs = shardings(executable.get_parameter_shardings(), len(arrays))
    placed = [jax.device_put(*pair) for pair in zip(arrays, inputs, strict=True)]
    results = executable.execute_sharded(placed).disassemble_into_single_device_arrays()
    outputs = shardings(executable.get_output_shardings(), len(results))
    return [_assembled(*pair) for pair in zip(results, outputs, strict=True)]


@lru_cache(maxsize=8)
def _compile_partitioned(text: bytes, refines_shapes: bool, count: int) -> Any:
    devices = jax.devices()[:count]
    options = compiler.get_compile_options(1, count, np.array([devices]), detailed_logging=False)
    options.executable_build_options.use_spmd_partitioning = True
    options.executable_build_options.use_shardy_partitioner = b"sdy." in text
    return devices[0].client.compile_and_load(_prepared(text, refines_shapes), devices, options)


def _assembled(shards: list[Any], sharding: Any) -> Any:
    rank = shards[0].ndim
    tiling = sharding._to_xla_hlo_sharding(rank)  # noqa: SLF001
    counts = [1] * rank if tiling.is_replicated() else tiling.tile_assignment_dimensions()
    shape = tuple(size * count for size, count in zip(shards[0].shape, counts, strict=False))
    return np.asarray(jax.make_array_from_single_device_arrays(shape, sharding, shards))


def _prepared(text: bytes, refines_shapes: bool) -> bytes:
    if b"lapack_" in text:
        jax.numpy.linalg.qr(np.eye(2, dtype=np.float32))  # registers LAPACK's custom calls
    if not refines_shapes:
        return text
    return bytes(_jax.mlir.refine_polymorphic_shapes(text, enable_shardy=True))
