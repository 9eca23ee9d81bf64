"""The op records of each dialect. A dialect's module is imported when a file first names it."""

from __future__ import annotations

import importlib
from functools import partial

from skerry.ir.codecs import Codec, register_codec
from skerry.ir.records import register_loader
from skerry.syntax.op_names import register_op_names

_MODULES = {
    "arith": "arith",
    "builtin": "builtin",
    "bufferization": "memref",
    "cf": "cf",
    "check": "hlo.assertions",
    "chlo": "hlo.chlo",
    "complex": "complex",
    "func": "func",
    "interpreter": "hlo.assertions",
    "math": "math",
    "memref": "memref",
    "mhlo": "hlo.mhlo",
    "ml_program": "ml_program",
    "quant": "quant",
    "scf": "scf",
    "sdy": "sdy",
    "shape": "shape",
    "stablehlo": "hlo.stablehlo",
    "std": "old_standard",
    "tensor": "tensor",
    "tf": "tf.facts",
    "tf_device": "tf_device",
    "tf_executor": "tf_executor",
    "tf_saved_model": "tf_saved_model",
    "tf_type": "tf.tf_type",
    "tfl": "tfl",
    "vhlo": "vhlo",
    "xla_chlo": "hlo.chlo",
    "xla_hlo": "hlo.mhlo",
}

for _dialect, _module in _MODULES.items():
    register_loader(_dialect, partial(importlib.import_module, f"{__name__}.{_module}"))


def _codec(module: str) -> Codec:
    return importlib.import_module(f"{__name__}.{module}").CODEC  # type: ignore[no-any-return]


for _dialect in ("chlo", "mhlo", "stablehlo"):
    register_codec(_dialect, partial(_codec, "hlo.codec"))
for _dialect in ("tf", "tf_type"):
    register_codec(_dialect, partial(_codec, "tf.codec"))

register_op_names(
    {
        "module": "builtin.module",
        "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
        "module_terminator": "builtin.module_terminator",
        "func": "func.func",
        "builtin.func": "func.func",
        "return": "func.return",
        "call": "func.call",
        "call_indirect": "func.call_indirect",
        "constant": "func.constant",
    }
)
