"""Handing a module to XLA, through JAX."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from skerry.frameworks import client
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.jax.conventions import (
    DEVICES_UNKNOWN,
    PARTITIONED,
    Tape,
    XlaProgram,
    convention_of,
    spec_of,
)
from skerry.ir.attributes import StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation, require_module
from skerry.ir.diagnostics import Diagnostic, Error, clip
from skerry.ir.elements import ResourceAttr
from skerry.ir.functions import signature_of
from skerry.ir.records import COLLECTIVE
from skerry.ir.strings import to_bytes
from skerry.ir.symbol_closure import reachable_symbols, rename_symbols
from skerry.ir.symbols import SymbolTable, SymbolTables, symbol_name
from skerry.ir.types import is_token
from skerry.ir.verifier import verify

CALLBACK = re.compile(rb"xla_\w*python\w*callback")
"""The targets of the custom calls by which JAX calls Python."""


_TASK = "run a module on XLA"
_MOST_SPECIALIZATIONS = 64

Run = Callable[[list[list[Any]]], list[list[Any]]]
"""From the arguments of each replica to its results."""


def to_callable(module: Module, function: str | None = None) -> Callable[..., tuple[Any, ...]]:
    """Compile a StableHLO `module` with XLA for the CPU.

    The result takes what the JAX function took, or an array for each argument of `function`, by
    default `main` or the only public function. It returns a tuple of NumPy arrays. With n
    replicas, each result has a first dimension of n, and an argument may have one.
    """
    require_module(module, "to_callable")
    with client.working_here("jax", _TASK):
        from skerry.frameworks.jax.arguments import Binder
    verify(module)
    require_whole_program(module)
    entry = entry_function(module, function)
    require_values(entry)
    convention = convention_of(module)
    callbacks = convention.callbacks if convention else ()
    convention = convention if convention and convention.fits(entry) else None
    binder = Binder(entry, convention, replica_count(module))
    for type in signature_of(entry).results:
        spec_of(entry, type)
    for op in filter(calls_python, module.descendants()):
        if not callbacks or device_count(module) > 1:
            raise op.error("calls a Python function, which only a Lowered for one device brings")
    run = _Specializer(module, entry, callbacks)
    token_count = convention.token_count if convention else 0

    def call(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return tuple(run(binder.bind(args, kwargs))[token_count:])

    return call


def run_in_worker(program: XlaProgram, arguments: list[list[Any]], task: str) -> list[list[Any]]:
    """The worker has as many virtual devices as `program` needs, and may crash on its own."""
    client.require_devices(program.replicas * program.partitions)
    function = "skerry.frameworks.jax.worker.executables:run"
    results: list[list[Any]] = client.ask("jax", function, program, arguments, task=task)
    return results


def run_tape(tape: Tape, arguments: list[Any], task: str) -> list[Any]:
    function = "skerry.frameworks.jax.worker.executables:run_tape"
    results: list[Any] = client.ask("jax", function, tape, arguments, task=task)
    return results


def compile_in_worker(program: XlaProgram) -> None:
    """For one device. The worker keeps the result for `run_in_worker`."""
    function = "skerry.frameworks.jax.worker.executables:keep"
    client.ask("jax", function, program, task="compile a module with XLA")


def compiled_here(program: XlaProgram, callbacks: Sequence[Any]) -> Run:
    """For one device in this process, where `callbacks` live and no array has to be sent."""
    with _reported("compile"):
        from skerry.frameworks.jax.worker.executables import Executable, weights_of

        executable, weights = Executable(program, callbacks), weights_of(program)

    def run(arguments: list[list[Any]]) -> list[list[Any]]:
        with _reported("run"):
            return executable(arguments, weights)

    return run


def resident(array: Any) -> Any:
    """`array` as XLA holds it, which `compiled_here` takes in many runs at no further cost."""
    with _reported("run"):
        from skerry.frameworks.jax.worker import executables

        return executables.resident(array)


def with_main(module: Module, entry: Operation) -> Module:
    """A module in which the function `entry` is `main`, which is what XLA runs."""
    name = symbol_name(entry) or ""
    if name == "main":
        return module
    copy = module.clone()
    rename_symbols(copy.body.ops, {name: "main", "main": SymbolTable(module).unique_name("main")})
    for function in copy.functions:
        is_main = symbol_name(function) == "main"
        function.set_attr("sym_visibility", None if is_main else StringAttr("private"))
    return copy


def replica_count(module: Module) -> int:
    return max(module.int_attr("mhlo.num_replicas") or 1, 1)


def partition_count(module: Module) -> int:
    return max(module.int_attr("mhlo.num_partitions") or 1, 1)


def device_count(module: Module) -> int:
    return replica_count(module) * partition_count(module)


def require_whole_program(module: Module) -> None:
    """Refuse a module that would give one device's numbers as those of all."""
    is_partitioned = PARTITIONED in module.attrs or "mhlo.spmd_output_sharding" in module.attrs
    if is_partitioned and module.int_attr("mhlo.num_partitions") != 1:
        raise module.error(
            "is one device's part of a program, from after SPMD partitioning, and cannot run "
            "alone: use the dump from before it (*.before_optimizations.txt), or JAX's Lowered"
        )
    if DEVICES_UNKNOWN in module.attrs and "mhlo.num_replicas" not in module.attrs:
        raise module.error(
            "works across devices, but its HLO proto does not say how many: use XLA's text dump, "
            "or give the module the attributes 'mhlo.num_replicas' and 'mhlo.num_partitions'"
        )


def require_values(entry: Operation) -> None:
    """Refuse a function that needs a constant which its dump left out."""
    for op in with_descendants([entry, *reachable_symbols([entry], SymbolTables())]):
        value = op.attrs.get("value")
        if isinstance(value, ResourceAttr) and value.is_elided:
            raise op.error("was elided, so it has no values: dump the module with its constants")


def is_across_devices(op: Operation) -> bool:
    return op.record.has(COLLECTIVE) or op.string_attr("call_target_name") == "ragged_all_to_all"


def has_symbolic_shapes(module: Module, entry: Operation) -> bool:
    """Whether shapes must be refined before XLA can compile `entry`."""
    is_dynamic = any(None in spec_of(entry, type).shape for type in signature_of(entry).inputs)
    return is_dynamic or bool(module.int_attr("jax.uses_shape_polymorphism"))


def calls_python(op: Operation) -> bool:
    return bool(CALLBACK.match(to_bytes(op.string_attr("call_target_name") or "")))


class _Specializer:
    """Runs a function on arrays, among which a token is an empty one.

    It compiles once for each set of argument shapes and global constants, as JAX does. If there
    can be only one such set, it does so at once.
    """

    def __init__(self, module: Module, entry: Operation, callbacks: Sequence[Any]) -> None:
        import numpy as np

        from skerry.frameworks.jax.xla_programs import global_constants

        self._signature, self._callbacks = signature_of(entry), callbacks
        self._entry = entry
        self._replicas, self._partitions = replica_count(module), partition_count(module)
        self._known = global_constants(entry)
        self._token = np.zeros(0, bool)
        self._runs: dict[Hashable, Run] = {}
        specs = [spec_of(entry, type) for type in self._signature.inputs if not is_token(type)]
        self._specs = specs
        if self._known or any(None in spec.shape for spec in specs):
            # The caller may change the module before the next call.
            self._entry = entry_function(module.clone(), symbol_name(entry))
        else:
            self._run_for([np.broadcast_to(0, [size or 0 for size in s.shape]) for s in specs])

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        import numpy as np

        pairs = zip(values, self._signature.inputs, strict=True)
        arrays = [value for value, type in pairs if not is_token(type)]
        if self._replicas == 1:
            results = iter(self._run_for(arrays)([arrays])[0])
        else:
            by_replica = [self._of_replica(arrays, replica) for replica in range(self._replicas)]
            results = map(np.stack, zip(*self._run_for(by_replica[0])(by_replica), strict=True))
        return [self._token if is_token(t) else next(results) for t in self._signature.results]

    def _of_replica(self, arrays: list[Any], replica: int) -> list[Any]:
        pairs = zip(arrays, self._specs, strict=True)
        return [a if a.ndim == len(spec.shape) else a[replica, ...] for a, spec in pairs]

    def _run_for(self, arrays: list[Any]) -> Run:
        from skerry.frameworks.jax.xla_programs import function_program, specialization

        key = specialization(arrays, self._known)
        if key not in self._runs:
            if len(self._runs) == _MOST_SPECIALIZATIONS:
                del self._runs[next(iter(self._runs))]
            program = function_program(
                self._entry, arrays, SymbolTables(), self._replicas, self._partitions
            )
            self._runs[key] = self._compiled(program, arrays)
        return self._runs[key]

    def _compiled(self, program: XlaProgram, arrays: list[Any]) -> Run:
        import jax

        has_cpu = "cpu" in (jax.config.values["jax_platforms"] or "cpu")
        if program.replicas * program.partitions > 1 or not (has_cpu or self._callbacks):
            # This process has fixed its devices by now, and the worker has not.
            return lambda arguments: run_in_worker(program, arguments, _TASK)
        try:
            return compiled_here(program, self._callbacks)
        except Error as error:
            if program.is_dynamic:
                shapes = ", ".join(str(array.shape) for array in arrays)
                note = f"the arguments of @{symbol_name(self._entry)} have the shapes {shapes}"
                error.diagnostics.append(Diagnostic(note, severity="note"))
            raise


@contextmanager
def _reported(action: str) -> Iterator[None]:
    try:
        with client.working_here("jax", _TASK):
            yield
    except client.RefusedError as error:
        raise Error(f"XLA cannot {action} the module: {clip(error.reason, 1000)}") from None
