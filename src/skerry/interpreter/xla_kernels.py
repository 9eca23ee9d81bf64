"""Hands an op, a loop or a whole function to XLA, which compiles each distinct one once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from skerry.frameworks import client
from skerry.frameworks.jax import xla, xla_programs
from skerry.frameworks.jax.conventions import Tape, XlaProgram, convention_of
from skerry.frameworks.jax.tapes import suits_tape, tape_of
from skerry.frameworks.jax.xla_programs import inputs_of, is_static, mesh_of, specialization
from skerry.interpreter.expectations import is_expectation
from skerry.interpreter.framework_errors import blaming
from skerry.interpreter.runtime import Array, Step, arrays_in, regrouped
from skerry.interpreter.tasks import Task
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ResourceAttr
from skerry.ir.functions import signature_of
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import TensorType, Type, is_token, leaf_types

XLA_DIALECTS = ("stablehlo", "mhlo", "chlo")

_LONGEST_SHAPE_OPERAND = 32
_SHARD_MAP_ENDS = ("@xla.sdy.GlobalToLocalShape", "@xla.sdy.LocalToGlobalShape")


def hlo_kind(op: Operation) -> str:
    """The name of an HLO op without its dialect, or `@target` for a custom call."""
    if op.dialect not in XLA_DIALECTS:
        return ""
    target = op.string_attr("call_target_name")
    return op.name.partition(".")[2] if target is None else f"@{target}"


def refusal(op: Operation) -> str:
    """Why XLA must not be given `op`: it would crash, or wait for ever."""
    kind = hlo_kind(op)
    if xla.calls_python(op) and not _callbacks_for(op):
        return f"{kind} calls Python in the process that made the module; give `execute` a runner"
    if kind in ("infeed", "outfeed", "send", "recv"):
        return "nothing is at its other end; give `execute` a runner"
    return ""


def _callbacks_for(op: Operation) -> tuple[Any, ...]:
    """The Python functions that came with the module around `op`, if it was lowered here."""
    module = op.enclosing("builtin.module")
    if not isinstance(module, Module) or xla.device_count(module) > 1:
        return ()
    convention = convention_of(module)
    return convention.callbacks if convention else ()


class XlaKernels:
    def __init__(self, module: Module, tables: SymbolTables) -> None:
        xla.require_whole_program(module)
        self.replicas, self._partitions = xla.replica_count(module), xla.partition_count(module)
        self._tables = tables
        self._programs: dict[Hashable, XlaProgram] = {}
        self._local_executables: dict[XlaProgram, xla.Run] = {}
        self._tapes: dict[Operation, Tape] = {}
        self._runs_whole: dict[Operation, bool] = {}

    def run(self, step: Step) -> list[Any] | Task[list[Any]]:
        op, is_across = step.op, xla.is_across_devices(step.op)
        if hlo_kind(op) in _SHARD_MAP_ENDS:
            raise op.error(
                "cannot run op by op: HLO's form of a shard_map runs only as a whole function. "
                "To look inside, load JAX's StableHLO or its Lowered"
            )
        if is_across and step.context.group is not None:
            return self.run_on_all_devices(step)
        if self._partitions > 1 and (is_across or hlo_kind(op).startswith("@SPMD")):
            raise op.error("cannot run op by op outside a 'sdy.manual_computation'")
        return self.run_alone(step)

    def run_alone(self, step: Step) -> list[Any]:
        op, arrays = step.op, _arrays(step)
        (results,) = self._run(op, self._program(op, arrays), [arrays])
        return regrouped(op.result_types, iter(results))

    def run_loop(self, step: Step) -> list[Any] | None:
        """The results of a loop, if XLA can run it at once on one device."""
        op = step.op
        if op not in self._runs_whole:
            inside = self._reachable(op)
            self._runs_whole[op] = (
                is_static(op.result_types)
                and all(map(suits_xla, inside))
                and not any(o.dialect == "sdy" or xla.is_across_devices(o) for o in inside)
            )
        if self._runs_whole[op]:
            try:
                return self.run_alone(step)
            except (client.RefusedError, client.CrashError):
                self._runs_whole[op] = False
        return None

    def run_function(
        self, function: Operation, arguments: list[list[Any]]
    ) -> list[list[Any]] | None:
        """The results in each replica, if XLA takes the function whole.

        If it does not, running op by op finds the op to blame.
        """
        signature = signature_of(function)
        if function not in self._runs_whole:
            inside = self._reachable(function)
            self._runs_whole[function] = (
                _are_tensors([*signature.inputs, *signature.results])
                and any(op.dialect in XLA_DIALECTS for op in inside)
                and all(map(suits_xla, inside))
            )
            if self._runs_whole[function] and self._takes_tape(inside):
                with suppress(Error):  # The other ways to run it say which op is at fault.
                    self._tapes[function] = tape_of(function, self._tables)
        if not self._runs_whole[function]:
            return None
        try:
            found = self._run_function(function, [arrays_in(own) for own in arguments])
        except (client.RefusedError, client.CrashError):
            self._runs_whole[function] = False
            return None
        return [regrouped(signature.results, iter(results)) for results in found]

    def _takes_tape(self, inside: list[Operation]) -> bool:
        is_alone = self.replicas == self._partitions == 1
        return is_alone and suits_tape(inside) and not any(map(xla.calls_python, inside))

    def _run_function(self, function: Operation, arrays: list[list[Array]]) -> list[list[Array]]:
        if function in self._tapes:
            with blaming(function, "jax") as task:
                return [xla.run_tape(self._tapes[function], arrays[0], task)]
        key = function, specialization(arrays[0], xla_programs.global_constants(function))
        if key not in self._programs:
            self._programs[key] = xla_programs.function_program(
                function, arrays[0], self._tables, self.replicas, self._partitions
            )
        return self._run(function, self._programs[key], arrays)

    def split(self, step: Step) -> list[list[Any]]:
        """The arguments of a manual computation's body on each of its devices."""
        op, mesh = step.op, mesh_of(step.op, self._tables)
        if not _are_tensors([*op.operand_types, *op.result_types], tokens=False):
            raise op.error("cannot run op by op on anything but tensors")
        if not op.operands:
            return [[] for _ in range(mesh.shards)]
        (stacked,) = self._run(op, xla_programs.split_program(mesh), [step.operands])
        return _rows(stacked, mesh.shards)

    def join(self, step: Step, shards: list[list[Any]]) -> list[Any]:
        program = xla_programs.join_program(mesh_of(step.op, self._tables))
        return self._run(step.op, program, [_stacked(shards)])[0] if step.op.results else []

    def run_on_all_devices(self, step: Step) -> Task[list[Any]]:
        """Wait for the other replicas or shards, and run the op on a virtual device for each."""
        op, group = step.op, step.context.group
        assert group is not None

        def exchange(offers: list[list[Array]]) -> list[list[Array]]:
            if group.sharded is None:
                return self._run(op, self._program(op, offers[0], group.size), offers)
            key = op, group.sharded
            if key not in self._programs:
                mesh = mesh_of(group.sharded, self._tables)
                self._programs[key] = xla_programs.collective_program(op, mesh, self._tables)
            return _rows(self._run(op, self._programs[key], [_stacked(offers)])[0], group.size)

        results = yield from group.meet(op, step.context.replica, _arrays(step), exchange)
        return regrouped(op.result_types, iter(results))

    def _program(self, op: Operation, arrays: list[Array], replicas: int = 1) -> XlaProgram:
        kind = hlo_kind(op)
        known: list[int] = []
        if op.record.shape_operands or (kind.startswith("@") and not is_static(op.result_types)):
            known = [
                index
                for index, array in enumerate(arrays)
                if array.dtype.kind in "iu" and array.size <= _LONGEST_SHAPE_OPERAND
            ]
        form = op if op.regions else (op.name, op.attrs, *op.operand_types, *op.result_types)
        # One value may be several operands, and is then passed for each but used from the last.
        sharing = tuple(map(op.operands.index, op.operands))
        key = form, sharing, replicas, specialization(arrays, known)
        if key not in self._programs:
            types = [value.type for value in inputs_of(op)]
            if not _are_tensors([*types, *op.result_types]):
                raise op.error("cannot run on anything but tensors, tuples and tokens")
            self._programs[key] = xla_programs.op_program(op, arrays, known, self._tables, replicas)
        return self._programs[key]

    def _run(
        self, op: Operation, program: XlaProgram, arrays: list[list[Array]]
    ) -> list[list[Array]]:
        with blaming(op, "jax") as task:
            if not xla.CALLBACK.search(program.module.text):
                return xla.run_in_worker(program, arrays, task)
            if program not in self._local_executables:
                self._local_executables[program] = xla.compiled_here(program, _callbacks_for(op))
            return self._local_executables[program](arrays)

    def _reachable(self, op: Operation) -> list[Operation]:
        return with_descendants([op, *reachable_symbols([op], self._tables)])


def suits_xla(op: Operation) -> bool:
    value = op.attrs.get("value")
    return (
        (op.dialect in XLA_DIALECTS or op.dialect in ("func", "sdy"))
        and not (refusal(op) or is_expectation(op))
        and not (isinstance(value, ResourceAttr) and value.blob.digits is None)
    )


def _are_tensors(types: Sequence[Type], tokens: bool = True) -> bool:
    return all(isinstance(t, TensorType) or (tokens and is_token(t)) for t in leaf_types(types))


def _arrays(step: Step) -> list[Array]:
    captured = inputs_of(step.op)[len(step.operands) :] if step.op.regions else []
    return arrays_in([*step.operands, *map(step.frame.get, captured)])


def _stacked(shards: list[list[Array]]) -> list[Array]:
    return [np.stack(arrays) for arrays in zip(*shards, strict=True)]


def _rows(stacked: list[Array], count: int) -> list[list[Array]]:
    return [[array[row, ...] for array in stacked] for row in range(count)]
