"""Compiles StableHLO for CPU devices, and runs it."""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, cast

import jax
import numpy as np
from jax._src import compiler
from jax._src.lib import _jax
from jaxlib import cpu_sparse, xla_client
from jaxlib.cpu import _lapack
from jaxlib.mlir import ir, passmanager

from skerry.frameworks.handoff import Buffers
from skerry.frameworks.jax.conventions import ArraySpec, Tape, XlaProgram
from skerry.frameworks.jax.worker.bytecode import new_context, to_bytecode, unpack

_MOST_KEPT = 1000
_MOST_TEXT_KEPT = 64 << 20


class Executable:
    """`callbacks` are the Python functions that the program calls by their indices."""

    def __init__(self, program: XlaProgram, callbacks: Sequence[Any] = ()) -> None:
        text, replicas, partitions = program.module.text, program.replicas, program.partitions
        self._partitions = partitions
        # JAX loads these kernels only when it lowers a call of one.
        if b"lapack_" in text:
            _lapack.initialize()
        if b"_sparse_" in text:
            _register_sparse_kernels()
        if program.module.buffers.extents:
            with new_context():
                text = to_bytecode(unpack(program.module)[0])
        if b"xla.sdy.meshes" in program.module.text:
            text = _after("xla-sdy-round-trip-import-shardy-attrs", text)
        if program.is_dynamic:
            # A function is refined for one shape only, and each call may have another.
            text = _after("inline{default-pipeline=''}", text)
            text = _jax.mlir.refine_polymorphic_shapes(text, enable_shardy=True)
        devices = _devices(replicas * partitions)[0]
        assignment = np.array(devices).reshape(replicas, partitions)
        options = compiler.get_compile_options(
            replicas, partitions, assignment, detailed_logging=False
        )
        build = options.executable_build_options
        build.use_spmd_partitioning = partitions > 1
        build.use_shardy_partitioner = b"sdy." in program.module.text
        # In the caller's process, XLA_FLAGS may have turned these on.
        options.env_option_overrides = [
            ("xla_cpu_enable_fast_math", False),
            ("xla_cpu_enable_fast_min_max", False),
            # By default XLA skips the rounding between two ops in 16 bits.
            ("xla_allow_excess_precision", False),
        ]
        compile_and_load = devices[0].client.compile_and_load
        if callbacks:
            with new_context():
                module = ir.Module.parse(text)
            device_list = _jax.DeviceList(tuple(devices))
            self._loaded = compile_and_load(module, device_list, options, list(callbacks))
        else:
            self._loaded = compile_and_load(text, devices, options)

    def __call__(self, arguments: list[list[Any]], weights: list[Any]) -> list[list[Any]]:
        """The results of each replica, from its `arguments`. All partitions get whole arrays."""
        arguments = [[*own, *weights] for own in arguments]
        with jax.enable_x64(), jax.transfer_guard("allow"):
            buffers = [_put(arrays, self._partitions) for arrays in zip(*arguments, strict=True)]
            results = self._loaded.execute_sharded(buffers).disassemble_into_single_device_arrays()
            return [
                [np.asarray(shards[replica * self._partitions]) for shards in results]
                for replica in range(len(arguments))
            ]

    def on_device(self, buffers: list[Any]) -> list[Any]:
        """For one device, where the arguments are and the results stay."""
        results = self._loaded.execute_sharded(buffers).disassemble_into_single_device_arrays()
        return [shards[0] for shards in results]


_kept: OrderedDict[tuple[Any, ...], Executable] = OrderedDict()


def run(program: XlaProgram, arguments: list[list[Any]]) -> list[list[Any]]:
    return _executable(program)(arguments, weights_of(program))


def run_tape(tape: Tape, arguments: list[Any]) -> list[Any]:
    executables, specs = list(map(_executable, tape.programs)), tape.weight_specs
    weights = dict(zip(specs, _arrays(tape.weights, specs.values()), strict=True))
    last_uses = {slot: at for at, (_, used, made) in enumerate(tape.steps) for slot in used + made}
    last_uses |= dict.fromkeys(tape.results, -1)
    with jax.enable_x64(), jax.transfer_guard("allow"):
        given = dict(enumerate(arguments)) | tape.constants | weights
        slots = {slot: _put((array,), 1) for slot, array in given.items()}
        own = [[_put((array,), 1) for array in weights_of(program)] for program in tape.programs]
        for at, (number, used, made) in enumerate(tape.steps):
            buffers = [slots[slot] for slot in used] + own[number]
            slots.update(zip(made, executables[number].on_device(buffers), strict=True))
            for slot in used + made:
                if last_uses[slot] == at:
                    slots.pop(slot, None)
        return [np.asarray(slots[slot]) for slot in tape.results]


def _executable(program: XlaProgram) -> Executable:
    keep(program)
    return next(reversed(_kept.values()))


def keep(program: XlaProgram) -> None:
    """Make the executable of `program` the last of those kept, which are not compiled again."""
    built_in = [hashlib.sha256(data).digest() for data in program.module.buffers.mapped()]
    key = program.module.text, program.replicas, program.partitions, program.is_dynamic, *built_in
    if key not in _kept:
        while len(_kept) > _MOST_KEPT or sum(len(kept[0]) for kept in _kept) > _MOST_TEXT_KEPT:
            _kept.popitem(last=False)
        _kept[key] = Executable(program)
    _kept.move_to_end(key)


def weights_of(program: XlaProgram) -> list[Any]:
    return _arrays(program.weights, program.weight_specs)


def _arrays(buffers: Buffers, specs: Iterable[ArraySpec]) -> list[Any]:
    pairs = zip(buffers.mapped(), specs, strict=True)
    return [
        np.frombuffer(data, dtype).reshape(cast("Any", shape)) for data, (shape, dtype) in pairs
    ]


def resident(array: Any) -> Any:
    with jax.enable_x64(), jax.transfer_guard("allow"):
        return _put((array,), 1)


@cache
def _register_sparse_kernels() -> None:
    """`jax.experimental.sparse` does this too, but importing it needs SciPy."""
    for name, handler, version in cpu_sparse.registrations()["cpu"]:
        jax.ffi.register_ffi_target(name, handler, platform="cpu", api_version=version)


def _after(pipeline: str, text: bytes) -> bytes:
    with new_context():
        module = ir.Module.parse(text)
        passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
        return to_bytecode(module)


def _put(arrays: tuple[Any, ...], partitions: int) -> Any:
    """One argument, from its array in each replica."""
    devices, sharding = _devices(len(arrays) * partitions)
    first = arrays[0]
    if len(arrays) == 1:
        if getattr(first, "sharding", None) is sharding:
            return first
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
    devices = jax.devices("cpu")[:count]
    mesh = jax.sharding.Mesh(np.array(devices), ("devices",))
    return devices, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
