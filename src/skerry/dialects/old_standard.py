"""The `std` dialect, which was split up in 2021. Its ops are read as those that they became."""

from __future__ import annotations

from typing import Final

from skerry.syntax.op_names import register_op_names

_MOVED: Final = {
    "arith": (
        "addf addi bitcast cmpf cmpi divf fptosi fptoui index_cast maxsi maxui minsi minui mulf "
        "muli negf remf select sitofp subf subi trunci uitofp"
    ),
    "cf": "assert br cond_br switch",
    "complex": "im re",
    "func": "call call_indirect constant return",
    "math": "absf atan atan2 copysign cos exp exp2 log log10 log1p log2 powf rsqrt sin sqrt tanh",
    "memref": "alloc alloca dealloc load store",
    "tensor": "dim rank splat yield",
}
_RENAMED: Final = {
    "addcf": "complex.add",
    "and": "arith.andi",
    "ceildivi_signed": "arith.ceildivsi",
    "ceilf": "math.ceil",
    "create_complex": "complex.create",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "dynamic_tensor_from_elements": "tensor.generate",
    "extract_element": "tensor.extract",
    "floordivi_signed": "arith.floordivsi",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "maxf": "arith.maximumf",
    "memref_cast": "memref.cast",
    "minf": "arith.minimumf",
    "or": "arith.ori",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "sexti": "arith.extsi",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "subcf": "complex.sub",
    "subtensor": "tensor.extract_slice",
    "subtensor_insert": "tensor.insert_slice",
    "tensor_cast": "tensor.cast",
    "tensor_from_elements": "tensor.from_elements",
    "tensor_load": "bufferization.to_tensor",
    "xor": "arith.xori",
    "zexti": "arith.extui",
}
_TODAY: Final = {
    **{name: f"{dialect}.{name}" for dialect, names in _MOVED.items() for name in names.split()},
    **_RENAMED,
}

register_op_names(_TODAY)
register_op_names({f"std.{old}": new for old, new in _TODAY.items()})
