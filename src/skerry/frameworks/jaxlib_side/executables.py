"""Compiles StableHLO for virtual CPU devices, keeps the executables, and runs them."""

from __future__ import annotations

from collections import OrderedDict
from functools import cache
from typing import Any

import jax
import numpy as np
from jax._src import compiler
from jax._src.interpreters import mlir
from jaxlib import xla_client
from jaxlib.mlir import ir

_MOST_KEPT = 1000
_MOST_TEXT_KEPT = 64 << 20

_executables: OrderedDict[str, Any] = OrderedDict()


def run(
    text: str, replicas: int, partitions: int, is_dynamic: bool, arguments: list[list[Any]]
) -> list[list[Any]]:
    """The results of each replica, from its `arguments`. Its partitions all get whole arrays."""
    if text not in _executables:
        executable = _compile(text, replicas, partitions, is_dynamic)
        while len(_executables) > _MOST_KEPT or sum(map(len, _executables)) > _MOST_TEXT_KEPT:
            _executables.popitem(last=False)
        _executables[text] = executable
    _executables.move_to_end(text)
    buffers = [_put(arrays, partitions) for arrays in zip(*arguments, strict=True)]
    results = _executables[text].execute_sharded(buffers).disassemble_into_single_device_arrays()
    return [
        [np.asarray(shards[replica * partitions]) for shards in results]
        for replica in range(replicas)
    ]


def _put(arrays: tuple[Any, ...], partitions: int) -> Any:
    """One argument, from its array in each replica."""
    devices, sharding = _devices(len(arrays) * partitions)
    first = arrays[0]
    if len(arrays) == 1:
        # `jax.device_put` has an overhead that counts when ops are small.
        abstract, copies = _abstract(first.shape, first.dtype), [first] * partitions
        return xla_client.batched_device_put(abstract, sharding, copies, devices, enable_x64=True)
    shards = [jax.device_put(arrays[i // partitions], device) for i, device in enumerate(devices)]
    return jax.make_array_from_single_device_arrays(first.shape, sharding, shards)


@cache
def _abstract(shape: tuple[int, ...], dtype: Any) -> Any:
    return jax.core.ShapedArray(shape, dtype)


@cache
def _devices(count: int) -> tuple[list[Any], Any]:
    devices = jax.devices()[:count]
    mesh = jax.sharding.Mesh(np.array(devices), ("devices",))
    return devices, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())


def _compile(text: str, replicas: int, partitions: int, is_dynamic: bool) -> Any:
    if "lapack_" in text:
        jax.numpy.linalg.qr(np.eye(2, dtype=np.float32))  # registers LAPACK's custom calls
    program: Any = text
    if is_dynamic:
        with mlir.make_ir_context():
            program = mlir.module_to_bytecode(mlir.refine_polymorphic_shapes(ir.Module.parse(text)))
    devices = _devices(replicas * partitions)[0]
    assignment = np.array(devices).reshape(replicas, partitions)
    options = compiler.get_compile_options(replicas, partitions, assignment, detailed_logging=False)
    build = options.executable_build_options
    build.use_spmd_partitioning = partitions > 1
    build.use_shardy_partitioner = '"sdy.' in text
    return devices[0].client.compile_and_load(program, devices, options)
