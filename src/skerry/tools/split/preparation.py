"""Getting an imported graph ready, so that its parts are large and their shapes static."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import signature_of
from skerry.ir.nodes import is_island
from skerry.ir.symbols import visibility
from skerry.ir.types import TensorType, Type
from skerry.pipeline.runner import run_steps
from skerry.pipeline.steps import parse_pipeline


def infer_shapes(module: Module) -> None:
    """An importer leaves tensors unranked, and a part cannot work out its arguments' shapes."""
    entries = [op for op in module.functions if visibility(op) == "public"]
    if any(_has_unranked(signature_of(entry).inputs) for entry in entries):
        return  # Little would follow from those, and starting a framework takes long.
    for op in module.descendants():
        inference = dialect_of(op).shape_inference
        if inference and _has_unranked(op.result_types):
            try:
                run_steps(module, parse_pipeline(inference))
            except Error as error:
                reason = error.diagnostics[0].message
                op.warn(f"gives an unranked tensor, and --{inference} did not run: {reason}")
            return


def _has_unranked(types: Iterable[Type]) -> bool:
    return any(isinstance(type, TensorType) and type.shape is None for type in types)


def merge_islands(module: Module) -> None:
    """No partition spans two islands."""
    if any(map(is_island, module.descendants())):
        run_steps(module, parse_pipeline("tf-executor-island-coarsening"))
