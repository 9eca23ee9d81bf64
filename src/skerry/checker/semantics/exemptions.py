"""The attributes that do not count. Every other one does. docs/checking.md has the same table."""

from __future__ import annotations

from typing import Final


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ANYWHERE: Final = _names(
    """
    _collective_manager_ids _has_manual_control_dependencies _output_shapes
    _read_only_resource_inputs _skip_island_outlining _tpu_v1_compat_relay
    skerry.exposed skerry.in_order skerry.saved_model_origin tf._input_shapes tf._output_shapes
    """
)
"""Facts that can be worked out again, and marks that only steer a pass."""

ON_STRUCTURE: Final = _names(
    """
    _cluster_outlined_function_name
    _disable_call_shape_inference _else_func_name _gradient_op_type _num_original_outputs
    _replicated_input_indices _then_func_name _xla_propagate_compile_time_consts dialect
    is_stateless name no_inline operandSegmentSizes output_shapes shape_invariant
    skerry.target Tcond Tin Tout T
    """
)
"""On calls, conditionals, loops and clusters: names, hints, and what their bodies show."""

ON_CALLEES: Final = _names(
    """
    allow_soft_placement jax.arg_info jax.buffer_donor jax.const jax.global_constant
    jax.result_info jax.token tf._construction_context tf._disable_acd tf._noinline
    tf._original_func_name tf._resource_arg_unique_id tf._tf_data_function
    tf._user_specified_name tf.aliasing_output tf.entry_function tf.signature.is_stateful
    tf.backward_function_name tf.forward_function_name tf_saved_model.exported_names
    tf_saved_model.index_path
    """
)
"""On a function where it is called, its arguments and its results: what only an entry needs."""

ON_COPIES: Final = _names(
    """
    _gradient_op_type _tpu_input_identity _tpu_output_identity fusion_kind minor_to_major name
    result_layout Truncate xla_shape
    """
)
"""On an op that gives its operand, and on a fusion: marks that importers leave."""

ON_CONSTANTS: Final = _names("_class")
"""On a constant, and on ops that are folded into one: it is copied to wherever it is needed."""

HINTS: Final = _names("algorithm precision_config result_accuracy")
"""These do count, though no run on a CPU shows them."""

PROMISES: Final = _names(
    """
    bad_indices_policy indices_are_sorted is_stable Truncate unique_indices use_locking
    validate_indices
    """
)
"""These count too, though a run seldom shows them. They may go with their op, but not change."""

NEUTRAL_VALUES: Final = {
    "_XlaMustCompile": "false",
    "backend_config": '""',
    "execution_thread": '"main"',
    "jax.uses_shape_polymorphism": "false",
    "mhlo.frontend_attributes": "{}",
    "mhlo.layout_mode": '"default"',
    "mhlo.num_partitions": "1 : i32",
    "mhlo.num_replicas": "1 : i32",
    "parallel_iterations": "10 : i64",
    "tf._XlaMustCompile": "false",
    "tf.device": '""',
}
"""Defaults of attributes that belong to no op's record."""
