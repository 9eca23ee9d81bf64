"""What the attributes mean that frameworks put on ops of any dialect, and on functions."""

from __future__ import annotations

from typing import Final

from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation
from skerry.ir.records import PLACES

_CLUSTER: Final = ("_replication_info", "_tpu_replicate", "_xla_compile_device_type")
PLACEMENT: Final = (*_CLUSTER, "_xla_outside_compilation", "device")
"""These say where an op runs, and ops made from it must keep them."""

_NOTES: Final = frozenset(
    """
    _collective_manager_ids _disable_call_shape_inference _gradient_op_type
    _has_manual_control_dependencies _output_shapes _read_only_resource_inputs
    _xla_propagate_compile_time_consts allow_soft_placement dialect jax.arg_info jax.buffer_donor
    jax.const jax.global_constant jax.result_info jax.token no_inline skerry.exposed
    skerry.target tf.backward_function_name tf.forward_function_name
    tf._construction_context tf._disable_acd tf._input_shapes tf._noinline tf._original_func_name
    tf._output_shapes tf._resource_arg_unique_id tf._tf_data_function tf._user_specified_name
    tf.aliasing_output tf.entry_function tf.signature.is_stateful tf_saved_model.exported_names
    tf_saved_model.index_path
    """.split()  # noqa: SIM905
)
_NEUTRAL_VALUES: Final = {
    "_XlaMustCompile": "false",
    "execution_thread": '"main"',
    "mhlo.frontend_attributes": "{}",
    "mhlo.layout_mode": '"default"',
    "tf._XlaMustCompile": "false",
    "tf.device": '""',
}


def only_describes_boundary(name: str, value: Attribute) -> bool:
    """Whether this attribute of a call, function, argument or result is void once inlined.

    Such are names, facts that can be worked out again, and what only an entry point needs.
    """
    return name in _NOTES or (name in _NEUTRAL_VALUES and _NEUTRAL_VALUES[name] == value.text)


def placement_of(op: Operation) -> dict[str, Attribute]:
    """The device and cluster attributes of `op`, leaving out those that are empty."""
    entries = op.attrs.entries
    return {name: entries[name] for name in PLACEMENT if op.string_attr(name)}


def is_placed(op: Operation) -> bool:
    """Whether `op` says where the ops inside it run."""
    return op.record.has(PLACES) or bool(op.attrs.entries and placement_of(op))


def cluster_name(op: Operation) -> str | None:
    """The replicated cluster that `op` is marked for, in the new spelling or the old."""
    return op.string_attr("_replication_info") or op.string_attr("_tpu_replicate")


def defined_cluster(op: Operation) -> str | None:
    """The cluster whose replicas `op` counts. A function may define each name only once."""
    return cluster_name(op) if "num_replicas" in op.attrs else None


def missing_placement(op: Operation, placement: dict[str, Attribute]) -> dict[str, Attribute]:
    """The part of `placement` on which `op` says nothing itself."""
    stated = (*placement_of(op), *(_CLUSTER if cluster_name(op) else ()))
    return {name: value for name, value in placement.items() if name not in stated}
