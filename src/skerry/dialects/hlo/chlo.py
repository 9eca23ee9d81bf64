"""The `chlo` dialect: what clients may use on top of StableHLO. It was once `xla_chlo`."""

from __future__ import annotations

from typing import Final

from skerry.dialects.hlo.constant_syntax import CONSTANT_SYNTAX
from skerry.dialects.hlo.kinds import ANY, Kind, alike, named, register_dialect
from skerry.dialects.hlo.region_syntax import SCAN_SYNTAX, scan_argument_name
from skerry.dialects.hlo.shared_ops import ARROW, FUNCTIONAL
from skerry.ir.records import CONSTANT, ISOLATED
from skerry.syntax.op_names import register_op_names

SCAN: Final = Kind(
    ANY,
    ANY,
    "dimension is_associative is_reverse operandSegmentSizes resultSegmentSizes scan_dim_size",
    SCAN_SYNTAX,
    regions=1,
    traits=ISOLATED,
    argument_name=scan_argument_name,
)

_OPS: Final = {
    **alike(
        "_asin_acos_kernel acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf "
        "erf_inv erfc is_inf is_neg_inf is_pos_inf lgamma sinh square tan",
        Kind(1, 1, "", ARROW),
    ),
    **alike("mulhi next_after polygamma zeta", Kind(2, 1, "", ARROW)),
    **alike(
        "broadcast_add broadcast_and broadcast_atan2 broadcast_complex broadcast_divide "
        "broadcast_maximum broadcast_minimum broadcast_multiply broadcast_next_after broadcast_or "
        "broadcast_polygamma broadcast_power broadcast_remainder broadcast_shift_left "
        "broadcast_shift_right_arithmetic broadcast_shift_right_logical broadcast_subtract "
        "broadcast_xor broadcast_zeta",
        Kind(2, 1, "broadcast_dimensions?", FUNCTIONAL),
    ),
    "broadcast_compare": Kind(
        2, 1, "broadcast_dimensions? compare_type comparison_direction", FUNCTIONAL
    ),
    "broadcast_select": Kind(3, 1, "", FUNCTIONAL),
    "constant": Kind(0, 1, "value", CONSTANT_SYNTAX, traits=CONSTANT),
    "constant_like": Kind(1, 1, "value"),
    "dynamic_reshape": Kind(2, 1),
    "ragged_dot": Kind(3, 1, "precision_config ragged_dot_dimension_numbers"),
    "scan": SCAN,
    "top_k": Kind(
        1,
        2,
        "is_stable? k",
        "($operands, k = $int(k)(?, is_stable = $bool(is_stable)?))$attrs"
        " : $operand_types -> ($result_types)",
        result_names=named("values", "indices"),
    ),
}

register_dialect("chlo", _OPS)
register_op_names({f"xla_chlo.{name}": f"chlo.{name}" for name in _OPS})
register_op_names({"chlo.minimum_broadcast_shapes": "mhlo.minimum_broadcast_shapes"})
