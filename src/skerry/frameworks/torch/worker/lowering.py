"""From a `.pt2` file to StableHLO: PyTorch decomposes the graph, and JAX traces it node by node."""

from __future__ import annotations

import math
import operator
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx.node import map_arg
from torchax.ops.mappings import t2j_dtype

from skerry.frameworks.torch.conventions import SCOPE, LoweredProgram, Origin, Weight
from skerry.frameworks.torch.worker import calling, ops
from skerry.frameworks.torch.worker.archive import only_computes, read_program
from skerry.ir.buffer_file import BufferFile
from skerry.ir.diagnostics import Error, clip

_PYTORCH_ITSELF = r"[/\\]torch[/\\](nn|_\w+)[/\\]"
_ON_SIZES = {
    torch.sym_max: jax.core.max_dim,
    torch.sym_min: jax.core.min_dim,
    torch.sym_sum: sum,
    torch.sym_not: jnp.logical_not,
    torch.sym_ite: jnp.where,
    torch.sym_float: lambda size: jnp.asarray(size, float),
    torch._sym_sqrt: jnp.sqrt,  # noqa: SLF001
    math.trunc: lambda number: jnp.asarray(number).astype(int),
}
_COMPARISONS = [getattr(operator, name) for name in calling.COMPARISONS]


class _NotLoweredError(Error):
    op: Any


def lower(archive: BufferFile, weights_file: BufferFile) -> LoweredProgram:
    """An op that torchax lacks or has wrong gets a second chance, in PyTorch's decomposition."""
    with open(os.dup(archive.descriptor), "rb") as file:
        saved = read_program(file)
    for node in _calls(saved):
        if not only_computes(node):
            raise _not_lowered(node, "it is none of PyTorch's own ops on tensors")
    torch.set_num_threads(1)  # So that writes to one place land in order, in the kernels' tests.
    table, failures = ops.decompositions(), []
    while True:
        program = saved.run_decompositions(table)
        try:
            if program.range_constraints:
                with suppress(_NotLoweredError):
                    return _lowered(program, saved, weights_file, least_size=1)
            return _lowered(program, saved, weights_file, least_size=2)
        except _NotLoweredError as error:
            failures.append(error)
        used = {node.target for node in _calls(program) if hasattr(node.target, "overloadpacket")}
        lacking = [op for op in used if ops.lowering_of(op) is None]
        further = ops.further_decompositions([failures[-1].op, *lacking])
        if failures[-1].op not in further or failures[-1].op in table:
            # PyTorch's primitives come from such a second chance, and would tell nobody anything.
            own = [error for error in failures if getattr(error.op, "namespace", "") != "prims"]
            raise (own or failures)[-1]
        table.update(further)


def _calls(program: Any) -> list[Any]:
    graphs = [module.graph for module in program.graph_module.modules()]
    return [node for graph in graphs for node in graph.nodes if node.op == "call_function"]


def _lowered(program: Any, saved: Any, weights_file: BufferFile, least_size: int) -> LoweredProgram:
    """Inputs come before the buffers that are updated, and outputs before the new values."""
    inputs, names = _inputs(program, saved)
    weights = _weights(program, inputs)
    distinct = {id(tensor): (name, tensor) for name, tensor in reversed(weights.values())}
    specs = program.graph_signature.output_specs
    order = sorted(range(len(specs)), key=lambda at: specs[at].kind is not OutputKind.USER_OUTPUT)
    tracer = _Tracer()

    def main(*arrays: Any) -> list[Any]:
        held = dict(zip(distinct, arrays[len(inputs) :], strict=True))
        values = {node: held[id(tensor)] for node, (_, tensor) in weights.items()}
        results = tracer.run(program.graph_module, values | dict(zip(inputs, arrays, strict=False)))
        return [results[at] for at in order if results[at] is not None]

    jax.config.update("jax_traceback_in_locations_limit", 0)
    tensors = [*[node.meta["val"] for node in inputs], *[x for _, x in distinct.values()]]
    scope = jax.export.SymbolicScope(_constraints(program, least_size))
    types = [jax.ShapeDtypeStruct(_shape(x, scope), t2j_dtype(x.dtype)) for x in tensors]
    lowered = jax.jit(main, keep_unused=True)
    if any(map(jax.export.is_symbolic_dim, [size for type in types for size in type.shape])):
        text = jax.export.export(lowered)(*types).mlir_module()
    else:
        text = lowered.lower(*types).as_text(debug_info=True)
    written = []
    for name, tensor in distinct.values():
        data = memoryview(_bytes(tensor))
        written.append(Weight(name, weights_file.append([data]), data.nbytes))
    return LoweredProgram(str(text), names, written, tracer.origins)


def _bytes(tensor: Any) -> Any:
    return calling.to_numpy(tensor).reshape(-1).view("u1")


def _inputs(program: Any, saved: Any) -> tuple[list[Any], list[str]]:
    """The placeholders that become arguments, and their names."""
    signature, nodes = program.graph_signature, program.graph.find_nodes(op="placeholder")
    updated = {spec.target for spec in signature.output_specs}
    own = iter(
        s.arg.name for s in saved.graph_signature.input_specs if s.kind is InputKind.USER_INPUT
    )
    users, state = {}, {}
    for node, spec in zip(nodes, signature.input_specs, strict=True):
        if spec.kind is not InputKind.USER_INPUT:
            if spec.target in updated:
                state[node] = spec.target
        elif (name := next(own)) and torch.is_tensor(node.meta.get("val")):
            users[node] = name
        elif not isinstance(spec.arg, ConstantArgument):
            raise Error(f"its input '{name}' is an open number: pass it as a tensor")
    return [*users, *state], [*users.values(), *state.values()]


def _weights(program: Any, inputs: list[Any]) -> dict[Any, tuple[str, Any]]:
    """The name and value for each other placeholder that is used. Tied weights are one object."""
    stored, weights = {**program.state_dict, **program.constants}, {}
    first: dict[object, tuple[str, Any]] = {}
    nodes = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(nodes, program.graph_signature.input_specs, strict=True):
        if spec.kind is not InputKind.USER_INPUT and node not in inputs and node.users:
            x = stored[spec.target]
            place = (x.data_ptr(), x.dtype, x.shape, x.stride())
            weights[node] = first.setdefault(place, (spec.target, x))
    return weights


def _shape(tensor: Any, scope: Any) -> Sequence[Any]:
    if all(type(size) is int for size in tensor.shape):
        return tuple(tensor.shape)
    return jax.export.symbolic_shape(", ".join(map(str, tensor.shape)), scope=scope)  # type: ignore[no-any-return]


def _constraints(program: Any, least_size: int) -> list[str]:
    """PyTorch takes every open size to be 2 or more while it traces, and then accepts 1.

    So do we, unless a shape in the graph, such as that of `x[-2:]`, needs the 2.
    """
    found = []
    nodes = program.graph.find_nodes(op="placeholder")
    sizes = [size for node in nodes for size in getattr(node.meta.get("val"), "shape", ())]
    symbols = {s for size in sizes if type(size) is not int for s in size.node.expr.free_symbols}
    for size, bounds in program.range_constraints.items():
        if size in symbols:
            least = bounds.lower if bounds.lower > 2 else least_size
            found += [f"{size} >= {least}"] if least > 1 else []
            found += [f"{size} <= {bounds.upper}"] if bounds.upper < 2**31 else []
    return found


class _Tracer:
    """Runs graphs on JAX's tracers, each node under a name of its own."""

    def __init__(self) -> None:
        self.origins: list[Origin] = []
        self._tests = calling.KernelTests()

    def run(self, module: Any, values: dict[Any, Any]) -> Sequence[Any]:
        output = module.graph.output_node()
        for node in _needed_by(output):
            if node.op == "get_attr":
                values[node] = getattr(module, node.target)
            elif node.op == "placeholder":
                values.setdefault(node, node.meta.get("val"))
            else:
                self.origins.append(_origin(node))
                args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
                try:
                    with jax.named_scope(f"{SCOPE}{len(self.origins) - 1}"):
                        values[node] = self._call(node, args, kwargs)
                except Error:
                    raise
                except Exception as error:
                    raise _not_lowered(node, _reason(error)) from None
        return map_arg(output.args[0], values.__getitem__)  # type: ignore[no-any-return]

    def _call(self, node: Any, args: Any, kwargs: Any) -> Any:
        op = node.target
        if hasattr(op, "overloadpacket"):
            result = calling.call(node, args, kwargs)
            with jax.core.eval_context():
                self._tests.run(node)
            return result
        if op is torch.ops.higher_order.cond:
            predicate, then, otherwise, operands = args
            branches = [self._function(graph, operands) for graph in (then, otherwise)]
            return jax.lax.cond(jnp.asarray(predicate).reshape(()), *branches)
        if op is torch.ops.higher_order.while_loop:
            condition, body = (self._function(graph, args[3]) for graph in args[:2])
            return jax.lax.while_loop(
                lambda state: jax.tree.leaves(condition(*state))[0].reshape(()),
                lambda state: tuple(body(*state)),
                tuple(args[2]),
            )
        if op in _COMPARISONS:  # To JAX, open sizes that may differ are simply unequal.
            return op(*map(jnp.asarray, args))
        if op in _ON_SIZES or op is getattr(operator, op.__name__, None):
            return _ON_SIZES.get(op, op)(*args)
        raise NotImplementedError("torchax has no lowering for it")

    def _function(self, module: Any, last: Sequence[Any]) -> Any:
        nodes = module.graph.find_nodes(op="placeholder")
        return lambda *first: self.run(module, dict(zip(nodes, [*first, *last], strict=True)))


def _needed_by(output: Any) -> list[Any]:
    """In order. What is left out includes PyTorch's assertions, most of which restate types."""
    needed = {output}
    for node in reversed(output.graph.nodes):
        if node in needed:
            needed.update(node.all_input_nodes)
    return [node for node in output.graph.nodes if node in needed and node is not output]


def _origin(node: Any) -> Origin:
    """An op outside all layers is known by the name of its node."""
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    frames = re.findall(r'File "([^"]+)", line (\d+)', node.meta.get("stack_trace") or "")
    outside = [frame for frame in frames if not re.search(_PYTORCH_ITSELF, frame[0])]
    file, line = (outside or frames or [("", 0)])[-1]
    return Origin(paths[-1] if paths and paths[-1] else node.name, file, int(line))


def _reason(error: Exception) -> str:
    if isinstance(error, (jax.errors.JAXTypeError, jax.errors.JAXIndexError)):
        return "a shape or an option of it depends on the data"
    return clip(str(error).strip().partition("\n")[0] or type(error).__name__, 300)


def _not_lowered(node: Any, reason: str) -> Error:
    layer, file, line = _origin(node)
    name = (
        node.target if hasattr(node.target, "namespace") else getattr(node.target, "__name__", "")
    )
    name = str(name or node.target).removeprefix("torch.ops.")
    place = f" ({file}:{line})" if file else ""
    error = _NotLoweredError(f"'{name}' in layer '{layer}'{place} does not lower: {reason}")
    error.op = node.target
    return error
