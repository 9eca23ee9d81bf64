"""`--tf-canonicalize-compile-and-replicate-attributes`."""

from __future__ import annotations

import re

from skerry.ir.attributes import Attribute, StringAttr
from skerry.ir.core import Module, Operation
from skerry.passes.tf.clusters.cluster_marks import (
    COMPILE_DEVICE_TYPE,
    REPLICATION_INFO,
    TPU_REPLICATE,
)

_MUST_COMPILE = "_XlaMustCompile"
_NUMBER = r"(?:\d+|\*)"
_DEVICE = (
    rf"(?:(?:^|/)(?:job:(?:[A-Za-z][\w-]*|\*)|replica:{_NUMBER}|task:{_NUMBER}"
    rf"|(?:device:)?(?P<type>CPU|GPU|TPU|cpu|gpu)(?::{_NUMBER})?|device:\*(?::{_NUMBER})?))*/?"
)


def canonicalize_marks(module: Module) -> None:
    """Replace TensorFlow's older marks for compilation by those that the cluster passes read.

    `_tpu_replicate` becomes `_replication_info` with `_xla_compile_device_type = "TPU"`.
    `_XlaMustCompile = true` becomes `_xla_compile_device_type` with the type of the op's `device`,
    which must be CPU, GPU, TPU or left open.
    """
    changes = {
        op: _canonical_marks(op)
        for op in module.descendants()
        if TPU_REPLICATE in op.attrs or _MUST_COMPILE in op.attrs
    }
    for op, marks in changes.items():
        op.attrs = op.attrs.updated(marks)


def _canonical_marks(op: Operation) -> dict[str, Attribute | None]:
    marks: dict[str, Attribute | None] = {TPU_REPLICATE: None, _MUST_COMPILE: None}
    if TPU_REPLICATE in op.attrs:
        marks[REPLICATION_INFO] = op.attrs.get(TPU_REPLICATE)
        marks[COMPILE_DEVICE_TYPE] = StringAttr("TPU")
    elif op.int_attr(_MUST_COMPILE) and COMPILE_DEVICE_TYPE not in op.attrs:
        marks[COMPILE_DEVICE_TYPE] = StringAttr(_device_type(op))
    return marks


def _device_type(op: Operation) -> str:
    device = op.string_attr("device") or ""
    parsed = re.fullmatch(_DEVICE, device)
    if parsed is None:
        raise op.error(f"must be compiled, but its device '{device}' is no CPU, GPU or TPU")
    return (parsed["type"] or "").upper()
