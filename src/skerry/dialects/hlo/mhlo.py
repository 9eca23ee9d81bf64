"""The `mhlo` dialect, which until 2020 was called `xla_hlo`."""

from __future__ import annotations

from functools import partial
from typing import Final

from skerry.dialects.hlo import shared_ops
from skerry.dialects.hlo.chlo import SCAN
from skerry.dialects.hlo.kinds import (
    ANY,
    MUST_EXECUTE,
    RANDOM,
    Kind,
    alike,
    named,
    register_dialect,
)
from skerry.dialects.hlo.shared_ops import ARROW, ELEMENTWISE, FUNCTIONAL
from skerry.dialects.hlo.structs import enum_attr
from skerry.dialects.hlo.structure_checks import verify_called_computation
from skerry.ir.records import COMMUTATIVE, OpRecord, record_for, register, same_position
from skerry.ir.types import dialect_type
from skerry.syntax.attribute_parser import register_type_reader
from skerry.syntax.custom import OpState
from skerry.syntax.op_names import register_op_names

_OPS: Final = {
    **shared_ops.SHARED_OPS,
    **shared_ops.RETIRED_OPS,
    **alike("acos acosh asin asinh atanh cosh erf sinh", Kind(1, 1, "", ELEMENTWISE)),
    "add_dependency": Kind(2, 1, "", FUNCTIONAL),
    "async_done": Kind(1, ANY, effects=None),
    "async_start": Kind(
        ANY,
        1,
        "called_computation execution_thread",
        effects=None,
        verify_symbols=verify_called_computation,
    ),
    "async_update": Kind(1, 1, effects=None),
    "bitcast": Kind(1, 1, "", FUNCTIONAL),
    "collective_broadcast": Kind(1, 1, "channel_handle replica_groups", effects=MUST_EXECUTE),
    "copy": Kind(1, 1, "cross_program_prefetch_index", ELEMENTWISE, forwards=same_position),
    # Unlike StableHLO's, it may do anything unless it says otherwise.
    "custom_call": Kind(
        ANY,
        ANY,
        f"{shared_ops.CUSTOM_CALL_ATTRIBUTES} custom_call_schedule has_side_effect=true",
        shared_ops.CUSTOM_CALL_FORM,
    ),
    "all_to_all": Kind(
        ANY,
        ANY,
        "channel_handle replica_groups concat_dimension? split_count? split_dimension?",
        effects=MUST_EXECUTE,
    ),
    "domain": Kind(1, 1, "entry_metadata exit_metadata kind"),
    "dynamic_conv": Kind(3, 1, f"{shared_ops.CONVOLUTION_ATTRIBUTES} padding"),
    "fusion": Kind(ANY, ANY, "fusion_kind output_operand_aliases", regions=1),
    "minimum_broadcast_shapes": Kind(ANY, ANY, "", ARROW),
    "mulhi": Kind(2, 1, "", ELEMENTWISE, traits=COMMUTATIVE),
    "ragged_dot": Kind(3, 1, "precision_config ragged_dot_dimension_numbers"),
    "scan": SCAN,
    "stochastic_convert": Kind(2, 1),
    "topk": Kind(
        1,
        2,
        "is_stable? k largest",
        "($operands, k = $int(k)(?, largest = $bool(largest)(?, is_stable = $bool(is_stable)?)?))"
        "$attrs : $operand_types -> ($result_types)",
        result_names=named("values", "indices"),
    ),
    "xla.rng_get_and_update_state": Kind(0, 1, "delta", "$attrs$rng_state_type", effects=RANDOM),
}

_OLD_NAMES: Final = {
    "all_reduce_scatter": "reduce_scatter",
    "dynamic-slice": "dynamic_slice",
    "dynamic-update-slice": "dynamic_update_slice",
}
_XLA_HLO_NAMES: Final = {
    **_OLD_NAMES,
    "conditional": "if",
    "conv": "convolution",
    "cos": "cosine",
    "div": "divide",
    "exp": "exponential",
    "max": "maximum",
    "min": "minimum",
    "mul": "multiply",
    "neg": "negate",
    "pow": "power",
    "sin": "sine",
    "sub": "subtract",
}
_OLD_RNGS: Final = {"rng_normal": "NORMAL", "rng_uniform": "UNIFORM"}


def _upgrade_rng(distribution: str, state: OpState) -> None:
    state.record = record_for("mhlo.rng")
    state.set_attr("rng_distribution", enum_attr("mhlo", "rng_distribution", distribution))


register_dialect("mhlo", _OPS)
register(
    *[
        OpRecord(f"mhlo.{name}", upgrade=partial(_upgrade_rng, distribution))
        for name, distribution in _OLD_RNGS.items()
    ]
)
register_op_names({f"mhlo.{old}": f"mhlo.{new}" for old, new in _OLD_NAMES.items()})
register_op_names(
    {
        f"xla_hlo.{name}": f"mhlo.{_XLA_HLO_NAMES.get(name, name)}"
        for name in (*_OPS, *_XLA_HLO_NAMES, *_OLD_RNGS)
    }
)
register_type_reader(
    "xla_hlo", lambda parser, name: dialect_type("mhlo.token") if name == "xla_hlo.token" else None
)
