"""The traits, primitives and shape operands of the ops of StableHLO, MHLO and CHLO."""

from typing import Final

from skerry.dialects.trait_tables import TraitTable
from skerry.ir.records import (
    COLLECTIVE,
    DIRECTIVE,
    ELEMENTWISE,
    MOVES_DATA,
    NEVER_CONSTANT,
    READS_SHAPES,
    REDUCES,
    OpRecord,
)

_TABLE: Final = TraitTable(
    {
        ELEMENTWISE: "abs acos acosh add and asin asinh atan atan2 atanh bessel_i1e cbrt ceil "
        "clamp compare complex conj convert cosh cosine count_leading_zeros digamma divide erf "
        "erf_inv erfc exp2 exponential exponential_minus_one floor fma imag is_finite is_inf "
        "is_neg_inf is_pos_inf lgamma log log2 log_plus_one logistic maximum minimum mulhi "
        "multiply negate next_after not or polygamma popcnt power real reduce_precision remainder "
        "round_nearest_afz round_nearest_even rsqrt select shift_left shift_right_arithmetic "
        "shift_right_logical sign sine sinh sqrt square subtract tan tanh uniform_dequantize "
        "uniform_quantize xor zeta",
        MOVES_DATA: "broadcast broadcast_in_dim concatenate copy dynamic_broadcast_in_dim "
        "dynamic_gather dynamic_pad dynamic_reshape dynamic_slice dynamic_update_slice gather pad "
        "real_dynamic_slice reshape reverse slice torch_index_select transpose",
        READS_SHAPES: "constant_like get_dimension_size",
        REDUCES: "reduce reduce_window",
        DIRECTIVE: "bitcast optimization_barrier reduce_precision",
        NEVER_CONSTANT: "custom_call optimization_barrier partition_id replica_id "
        "rng_bit_generator",
        COLLECTIVE: "all_gather all_reduce all_to_all collective_broadcast collective_permute "
        "collective_reduce cross-replica-sum partition_id reduce_scatter replica_id",
    },
    {
        "abs": "abs",
        "add": "add broadcast_add",
        "add_dependency": "add_dependency",
        "and": "and broadcast_and",
        "broadcast": "broadcast broadcast_in_dim dynamic_broadcast_in_dim",
        "clamp": "clamp",
        "constant_like": "constant_like",
        "convert": "convert",
        "copy": "copy",
        "custom_call": "custom_call",
        "divide": "divide broadcast_divide",
        "fusion": "fusion",
        "get_element": "get_tuple_element",
        "infeed": "infeed",
        "iota": "iota dynamic_iota",
        "maximum": "maximum broadcast_maximum",
        "minimum": "minimum broadcast_minimum",
        "multiply": "multiply broadcast_multiply",
        "negate": "negate",
        "not": "not",
        "or": "or broadcast_or",
        "power": "power broadcast_power",
        "reshape": "reshape dynamic_reshape",
        "rsqrt": "rsqrt",
        "sign": "sign",
        "sqrt": "sqrt",
        "square": "square",
        "subtract": "subtract broadcast_subtract",
        "transpose": "transpose",
        "tuple": "tuple",
        "xor": "xor broadcast_xor",
    },
)
_SHAPE_OPERANDS: Final = {
    "dynamic_broadcast_in_dim": (1,),
    "dynamic_conv": (2,),
    "dynamic_gather": (2,),
    "dynamic_iota": (0,),
    "dynamic_pad": (2, 3, 4),
    "dynamic_reshape": (1,),
    "real_dynamic_slice": (1, 2, 3),
    "rng": (2,),
}


def add_traits(record: OpRecord) -> None:
    _TABLE.add_to(record)
    record.shape_operands = _SHAPE_OPERANDS.get(record.name.partition(".")[2], ())
