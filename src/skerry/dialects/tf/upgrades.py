"""What changes in a `tf` op as it is read: defaults are filled in, and old attributes replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from skerry.dialects.segments import OPERAND_SEGMENTS, RESULT_SEGMENTS, upgrade_segments
from skerry.ir.attributes import FALSE, Attribute, IntegerAttr, StringAttr
from skerry.ir.records import OpRecord
from skerry.syntax.custom import OpState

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


def upgrade_for(record: OpRecord) -> Callable[[OpState], None] | None:
    has_segments = OPERAND_SEGMENTS in record.inherent or RESULT_SEGMENTS in record.inherent
    return _upgrade if has_segments or record.name in _DEFAULTS else None


def _upgrade(state: OpState) -> None:
    upgrade_segments(state)
    for name, value in _DEFAULTS.get(state.record.name, {}).items():
        if name not in state.attrs:
            state.set_attr(name, value)
