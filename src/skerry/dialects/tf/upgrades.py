"""What changes in a `tf` op as it is read: defaults are filled in, and old attributes replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from skerry.ir.attributes import FALSE, ArrayAttr, Attribute, IntegerAttr, StringAttr
from skerry.ir.records import OpRecord
from skerry.syntax.custom import OpState
from skerry.syntax.segments import (
    OPERAND_SEGMENTS,
    RESULT_SEGMENTS,
    set_operand_segments,
    upgrade_segments,
)

_EMPTY: Final = StringAttr("")

# The few defaults that TensorFlow writes into an op when it parses it.
_DEFAULTS: Final[dict[str, dict[str, Attribute]]] = {
    "tf.IfrtLoadVariable": {"used_by_host": FALSE},
    "tf.StringFormat": {"placeholder": StringAttr("%s"), "strtemplate": StringAttr("%s")},
    "tf.TPUCompileMlirAndExecute": {"mlir_module": _EMPTY},
    "tf.VarHandleOp": {"container": _EMPTY, "shared_name": _EMPTY},
    "tf.XlaHostCompute": {"recv_key": _EMPTY, "send_key": _EMPTY},
    "tf.XlaLocalSparseDenseMatmul": {"pad_value": IntegerAttr(2**31 - 1)},
    "tf.XlaSharding": {"sharding": _EMPTY},
}

# Before these ops joined the dialect, a list of types or a count gave the size of each group.
_GROUP_SIZES: Final = {
    "tf.BatchFunction": ("Tin", "Tcaptured"),
    "tf.GeneratorDataset": ("Tinit_func_args", "Tnext_func_args", "Tfinalize_func_args"),
    "tf.SendTPUEmbeddingGradients": ("N", "NN"),
    "tf.XlaLaunch": ("Tconstants", "Targs", "Nresources"),
    "tf.XlaVariadicReduceV2": ("T", "T"),
    "tf._XlaCompile": ("Tconstants", "Targs", "Nresources"),
}


def upgrade_for(record: OpRecord) -> Callable[[OpState], None] | None:
    has_segments = OPERAND_SEGMENTS in record.inherent or RESULT_SEGMENTS in record.inherent
    return _upgrade if has_segments or record.name in _DEFAULTS else None


def _upgrade(state: OpState) -> None:
    upgrade_segments(state)
    if OPERAND_SEGMENTS not in state.attrs and state.record.name in _GROUP_SIZES:
        sizes = [_group_size(state.attrs.get(name)) for name in _GROUP_SIZES[state.record.name]]
        if sum(sizes) == len(state.operands):
            set_operand_segments(state, sizes)
    for name, value in _DEFAULTS.get(state.record.name, {}).items():
        if name not in state.attrs:
            state.set_attr(name, value)


def _group_size(stated: Attribute | None) -> int:
    if isinstance(stated, ArrayAttr):
        return len(stated.elements)
    return stated.value if isinstance(stated, IntegerAttr) else 0
