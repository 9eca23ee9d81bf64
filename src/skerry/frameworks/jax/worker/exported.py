"""JAX's `Exported` and `Lowered`: their calling conventions, and the serialized form."""

from __future__ import annotations

import dataclasses
import pickle
import re
from collections.abc import Iterable, Sequence
from typing import Any

import jax
from jax import export
from jax._src import core
from jax._src.export._export import to_named_sharding_with_abstract_mesh
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import sdy

from skerry.frameworks.handoff import Extent, PackedModule
from skerry.frameworks.jax.conventions import ArraySpec, Convention, Program
from skerry.frameworks.jax.worker.bytecode import decode, new_context, read_module, stored
from skerry.ir.diagnostics import Error


def read(data: bytes) -> tuple[PackedModule, Convention]:
    """The module in `Exported.serialize()`'s `data`, and its convention without the origin."""
    exported = _deserialize(data)
    has_stand_ins = _StandIn.__name__ in str(exported.in_tree)
    convention = dataclasses.replace(
        describe_exported(exported),
        origin=None,
        tree=None if has_stand_ins else pickle.dumps(exported.in_tree),
    )
    return decode(exported.mlir_module_serialized), convention


def describe_exported(exported: Any) -> Convention:
    return Convention(
        exported,
        exported.in_tree,
        tuple(map(_spec, exported.in_avals)),
        tuple(exported.module_kept_var_idx),
        len(exported.out_avals),
        tuple(exported.platforms),
        len(exported.ordered_effects),
        gradient_order=_gradient_order(exported),
    )


def _gradient_order(exported: Any) -> int:
    """An export that was never serialized stores none: it traces its function when asked."""
    source = getattr(exported._get_vjp, "__module__", "")  # noqa: SLF001
    return 1 + _gradient_order(exported.vjp()) if source.endswith(".serialization") else 0


def describe_lowered(lowered: Any) -> Convention:
    lowering = lowered._lowering  # noqa: SLF001
    settings, constants = lowering.compile_args, tuple(lowering.const_args)
    kept = [index - len(constants) for index in sorted(settings["kept_var_idx"])]
    return Convention(
        lowered,
        lowered.in_tree,
        tuple(map(_spec, _input_avals(lowered))),
        tuple(index for index in kept if index >= 0),
        lowered.out_tree.num_leaves,
        tuple(lowering._platforms),  # noqa: SLF001
        len(settings["ordered_effects"]),
        constants,
        tuple(settings["host_callbacks"]),
    )


def write(program: Program, origin: Any, gradient_order: int) -> Extent:
    """`program`, serialized to be called as `origin` was, or with flat arguments without one."""
    if isinstance(origin, bytes):
        base = _deserialize(origin)
    elif isinstance(origin, export.Exported):
        base = origin
    else:
        base = _new_exported(program, origin)
    inputs = list(base.in_avals)
    for index, spec in zip(base.module_kept_var_idx, program.inputs, strict=True):
        inputs[index] = _retyped(inputs[index], spec)
    results = [_retyped(*pair) for pair in zip(base.out_avals, program.results, strict=True)]
    changed = dataclasses.replace(
        base,
        mlir_module_serialized=program.artifact.payload.decode(),
        in_avals=tuple(inputs),
        out_avals=tuple(results),
    )
    return stored(changed.serialize(vjp_order=gradient_order))


def _new_exported(program: Program, lowered: Any) -> Any:
    if lowered is None:
        inputs, results = list(map(_aval, program.inputs)), list(map(_aval, program.results))
        in_tree = jax.tree.structure((tuple(inputs), {}))
        out_tree = jax.tree.structure(results[0] if len(results) == 1 else tuple(results))
        kept = tuple(range(len(inputs)))
        in_shardings, out_shardings = _stated_shardings(program)
    else:
        settings, kept = lowered._lowering.compile_args, describe_lowered(lowered).kept  # noqa: SLF001
        inputs, in_tree, out_tree = _input_avals(lowered), lowered.in_tree, lowered.out_tree
        results = list(settings["global_out_avals"])
        # Closed-over arrays come first, and unused arguments have no sharding.
        by_index = dict(zip(kept[::-1], settings["in_shardings"][::-1], strict=False))
        in_shardings = _named(map(by_index.get, range(len(inputs))), inputs)
        out_shardings = _named(settings["out_shardings"], results)
    runs_anywhere = not program.platforms and not program.has_custom_calls
    # An export of nothing has this JAX's values for the fields that are not set here.
    return dataclasses.replace(
        export.export(jax.jit(lambda: ()))(),
        fun_name=program.name,
        in_tree=in_tree,
        in_avals=tuple(inputs),
        out_tree=out_tree,
        out_avals=tuple(results),
        _in_named_shardings=in_shardings,
        _out_named_shardings=out_shardings,
        in_shardings_hlo=(None,) * len(inputs),
        out_shardings_hlo=(None,) * len(results),
        nr_devices=program.device_count,
        platforms=program.platforms or ("cpu",),
        disabled_safety_checks=(export.DisabledSafetyCheck.platform(),) * runs_anywhere,
        module_kept_var_idx=kept,
        uses_global_constants=program.refines_shapes,
    )


def _input_avals(lowered: Any) -> list[Any]:
    return [info._aval for info in jax.tree.leaves(lowered.args_info)]  # noqa: SLF001


def _named(shardings: Iterable[Any], avals: Sequence[Any]) -> tuple[Any, ...]:
    """Shardings as an export stores them, without their devices."""
    return tuple(
        None if sharding is None else to_named_sharding_with_abstract_mesh(sharding, aval, None)
        for sharding, aval in zip(shardings, avals, strict=True)
    )


def _stated_shardings(program: Program) -> list[tuple[Any, ...]]:
    """The shardings that `@main` gives its inputs, and those that it gives its results."""
    sides = {"arg_attrs": len(program.inputs), "res_attrs": len(program.results)}
    if program.device_count == 1:
        return [(None,) * count for count in sides.values()]
    with new_context() as context:
        module = read_module(context, program.artifact.payload.decode())
        symbols = ir.SymbolTable(module.operation)
        main = symbols["main"].attributes
        return [
            tuple(_stated(attrs, symbols) for attrs in list(main[name])[len(main[name]) - count :])
            if name in main
            else (None,) * count
            for name, count in sides.items()
        ]


def _stated(attrs: Any, symbols: Any) -> Any:
    """None also for what JAX cannot spell, such as a part of an axis. The module still has it."""
    if "sdy.sharding" not in attrs:
        return None
    sharding = sdy.TensorShardingAttr(attrs["sdy.sharding"])
    mesh = sharding.mesh_or_ref
    if isinstance(mesh, ir.FlatSymbolRefAttr):
        mesh = symbols[mesh.value].attributes["mesh"]
    axes = [sdy.MeshAxisAttr(axis) for axis in sdy.MeshAttr(mesh).axes]
    dimensions = [
        sdy.DimensionShardingAttr(dimension) for dimension in sharding.dimension_shardings
    ]
    used = [[sdy.AxisRefAttr(axis) for axis in dimension.axes] for dimension in dimensions]
    is_open = not all(dimension.is_closed for dimension in dimensions)
    if not axes or is_open or any(axis.sub_axis_info for dimension in used for axis in dimension):
        return None
    return NamedSharding(
        AbstractMesh(tuple(axis.size for axis in axes), tuple(axis.name for axis in axes)),
        PartitionSpec(*[tuple(axis.name for axis in dimension) or None for dimension in used]),
    )


def _spec(aval: Any) -> ArraySpec:
    data = core.physical_aval(aval)
    return ArraySpec(
        tuple(size if isinstance(size, int) else None for size in data.shape), data.dtype
    )


def _aval(spec: ArraySpec) -> Any:
    if None in spec.shape:
        raise Error(
            "@main has dynamic sizes, and MLIR does not say how they relate: load the Exported "
            "that it came from, or use --stablehlo-refine-arguments and --stablehlo-refine-shapes"
        )
    return core.ShapedArray(spec.shape, spec.dtype)


def _retyped(aval: Any, spec: ArraySpec) -> Any:
    """`aval`, unless a pass has changed the type to another `spec`."""
    old = _spec(aval)
    is_void = old.dtype == jax.dtypes.float0
    pairs = zip(spec.shape, old.shape, strict=False)
    if len(spec.shape) == len(old.shape) and all(new in (None, size) for new, size in pairs):
        return aval if is_void or spec.dtype == old.dtype else aval.update(dtype=spec.dtype)
    return _aval(spec)


class _StandIn:
    """A node of a user's class, which this process does not have. It is written back as read."""

    def __init__(self, data: bytes, children: Sequence[Any]) -> None:
        self.data, self.children = data, children


def _deserialize(data: bytes) -> Any:
    while True:
        try:
            return export.deserialize(bytearray(data))
        except ValueError as error:
            unregistered = re.search(r"(?s)unregistered type `(.*?)`\. ", str(error))
            if unregistered is None:
                raise
        kind = type(_StandIn.__name__, (_StandIn,), {})
        jax.tree_util.register_pytree_node(kind, lambda node: (node.children, node.data), kind)
        export.register_pytree_node_serialization(
            kind,
            serialized_name=unregistered[1],
            serialize_auxdata=bytes,
            deserialize_auxdata=bytes,
        )
