"""Hands an op or a whole function to TensorFlow."""

from __future__ import annotations

import uuid
import weakref
from dataclasses import replace
from typing import Any

from skerry.build.standalone import function_returning, standalone_module
from skerry.frameworks import client
from skerry.frameworks.handoff import is_large
from skerry.frameworks.tensorflow.attr_values import attr_value
from skerry.frameworks.tensorflow.function_defs import Library
from skerry.frameworks.tensorflow.node_defs import Node, node_for
from skerry.frameworks.tensorflow.weights import lift_weights
from skerry.interpreter import device_ops
from skerry.interpreter.framework_errors import blaming
from skerry.interpreter.runtime import Context, Live, Session, Step, Variable
from skerry.interpreter.tasks import RunError, failure
from skerry.ir.attributes import TRUE, StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Operation, create_op
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import signature_of
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables, symbol_references

_WORKER = "skerry.frameworks.tensorflow.worker.kernels"
_REFUSALS = {
    ("tf.PyFunc", "tf.EagerPyFunc"): "it calls Python in the process that made the module",
    ("tf.Infeed", "tf.Outfeed", "tf.QueueDequeue", "tf.Collective"): "nothing is at its other end",
    ("tf.TPUPartitionedInput", "tf.TPUPartitionedOutput"): "its shards are on the cores of a TPU",
}

_released: list[int] = []
"""The numbers of held values that the worker may now drop."""


class Held:
    """A value that has no array, such as a tensor list or a table. It stays in the worker."""

    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, _released.append, number)
        client.keep_for("tensorflow", self)

    def __repr__(self) -> str:
        return "<a value in TensorFlow>"


def tf_refusal(op: Operation) -> str:
    if op.name in ("tf.Placeholder", "tf.PlaceholderV2"):
        return "nothing feeds it; load the graph with this node as an input"
    reasons = [reason for prefixes, reason in _REFUSALS.items() if op.name.startswith(prefixes)]
    return f"{reasons[0]}; give `execute` a runner" if reasons else ""


class TensorFlowKernels:
    def __init__(self, tables: SymbolTables) -> None:
        self._tables = tables
        self._nodes: dict[Operation, tuple[Node, bytes]] = {}
        self._libraries: dict[Operation, tuple[str, bytes]] = {}
        self._runs_whole: dict[Operation, bool] = {}
        self._lifted: dict[Operation, tuple[Operation, list[Any]]] = {}

    def run(self, step: Step) -> list[Any]:
        op, session = step.op, step.session
        client.keep_for("tensorflow", self)  # Tables and generators last from op to op.
        if _needs_xla(op) or symbol_references(op.attrs) or _has_own_kernel(op):
            # Eager ops with equal attributes share a kernel, and with it a generator's state.
            request = "call_function", *self._library(op, session, _has_own_kernel(op))
            return _ask(op, request, step.operands, len(op.results), step.context)
        if op not in self._nodes:
            node = node_for(op)
            self._nodes[op] = node, node.serialized()
        node, serialized = self._nodes[op]
        if _has_container(op):
            container = attr_value(StringAttr(f"run{session.name}"))
            serialized = replace(node, attrs={**node.attrs, "container": container}).serialized()
        return _ask(op, ("run_op", serialized), step.operands, len(op.results), step.context)

    def run_function(
        self, function: Operation, arguments: list[Any], session: Session
    ) -> list[Any] | None:
        """The results, if TensorFlow takes the function whole.

        If it does not, running op by op finds the op to blame.
        """
        results = signature_of(function).results
        inside = with_descendants([function, *reachable_symbols([function], self._tables)])
        if function not in self._runs_whole:
            self._runs_whole[function] = (
                any(op.dialect == "tf" for op in inside)
                and all(map(_suits_tensorflow, inside))
                and not any(map(is_resource, results))
            )
        if not self._runs_whole[function]:
            return None
        try:
            if function not in self._lifted:
                self._lifted[function] = self._lift(function, inside)
            lifted, weights = self._lifted[function]
            library = self._library(lifted, session, any(map(_has_own_kernel, inside)))
        except Error:
            self._runs_whole[function] = False
            return None
        try:
            request, operands = ("call_function", *library), [*arguments, *weights]
            return _ask(function, request, operands, len(results), Context())
        except (RunError, client.RefusedError, client.CrashError):
            return None

    def _lift(self, function: Operation, inside: list[Operation]) -> tuple[Operation, list[Any]]:
        """A function that takes its large constants last, and their values."""
        if not any(is_large(op.attrs.get("value")) for op in inside):
            return function, []
        copy = function.clone()
        module = standalone_module(copy, reachable_symbols([function], self._tables))
        return copy, [weight.array for weight in lift_weights(module, copy)]

    def _library(self, op: Operation, session: Session, has_state: bool) -> tuple[str, bytes]:
        """The name of a function that is or holds `op`, and a library with all that it needs."""
        libraries = session.libraries if has_state else self._libraries
        if op not in libraries:
            # The worker has one scope for all functions, and keeps a kernel's state by its name.
            prefix = f"f{uuid.uuid4().hex}"
            library = Library(lambda name: f"{prefix}_{name}")
            function = op if op.regions else _function_around(op, self._tables)
            libraries[op] = library.add(function), library.serialized()
        return libraries[op]


def _ask(
    op: Operation, request: tuple[Any, ...], operands: list[Any], count: int, context: Context
) -> list[Any]:
    variables = list(dict.fromkeys(item for item in operands if isinstance(item, Variable)))
    inputs = [
        ("variable", variables.index(item))
        if isinstance(item, Variable)
        else (("held", item.number) if isinstance(item, Held) else item)
        for item in operands
    ]
    values = [context.read(variable) for variable in variables]
    function, *what = request
    with blaming(op, "tensorflow") as task:
        if any(isinstance(item, Live) for item in operands):
            reply = _ask_here(function, what, inputs, count, values, task)
        else:
            released = [_released.pop() for _ in range(len(_released))]
            arguments = *what, inputs, count, values, released
            reply = client.ask("tensorflow", f"{_WORKER}:{function}", *arguments, task=task)
    if isinstance(reply, str):
        raise failure(op, f"failed: {clip(reply, 600)}")
    results, written = reply
    for index, value in written.items():
        context.write(variables[index], value)
    return [Held(item) if isinstance(item, int) else item for item in results]


def _ask_here(
    function: str, what: list[Any], inputs: list[Any], count: int, values: list[Any], task: str
) -> Any:
    """A live handle means nothing in the worker."""
    if any(isinstance(item, tuple) and item[0] == "held" for item in inputs):
        raise Error(f"cannot {task} on both a captured handle and a list or table of the module")
    tensors = [item.tensor if isinstance(item, Live) else item for item in inputs]
    with client.working_here("tensorflow", task):
        from skerry.frameworks.tensorflow.worker import kernels

        reply = getattr(kernels, function)(*what, tensors, count, values, [])
    if isinstance(reply, str):
        return reply
    return [Live(kernels.take(x)) if isinstance(x, int) else x for x in reply[0]], reply[1]


def _function_around(op: Operation, tables: SymbolTables) -> Operation:
    block = Block(op.operand_types)
    placement = [name for name in op.attrs.entries if name[0] == "_" or name == "device"]
    attrs = op.attrs.updated(dict.fromkeys(placement))
    block.append(copy := create_op(op.record, block.arguments, op.result_types, attrs, origin=op))
    marks = {"tf._XlaMustCompile": TRUE} if _needs_xla(op) else {}
    function = function_returning(block, copy.results, "op", marks, op)
    standalone_module(function, reachable_symbols([op], tables))
    return function


def _needs_xla(op: Operation) -> bool:
    return op.name.startswith("tf.Xla") and not op.name.startswith("tf.XlaLaunch")


def _has_container(op: Operation) -> bool:
    return "container" in op.record.attributes


def _has_own_kernel(op: Operation) -> bool:
    owns_state = op.record.owns_state
    return owns_state is not None and owns_state(op) and not any(map(is_resource, op.result_types))


def _suits_tensorflow(op: Operation) -> bool:
    """Named state would outlive the run in the worker, and a CPU has no devices to talk to."""
    return (
        op.dialect in ("tf", "tf_executor", "func")
        and not (tf_refusal(op) or _has_container(op) or op.name in device_ops.RULES)
        and not any(map(is_ref, op.result_types))
        and not any(kind in (op.string_attr("device") or "") for kind in ("TPU", "GPU", "/job:"))
    )
