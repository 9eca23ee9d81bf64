"""Getting an imported graph ready, so that its parts are large and their shapes static."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import signature_of
from skerry.ir.nodes import is_island
from skerry.ir.records import CONSTANT, NODE
from skerry.ir.symbols import visibility
from skerry.ir.types import DialectType, TensorType, Type
from skerry.passes.tf.executor.feeds_and_fetches import expose_default_ends
from skerry.pipeline.parsing import parse_pipeline
from skerry.pipeline.runner import run_steps


def expose_ends(module: Module) -> None:
    """A GraphDef that was read whole has no arguments and no results, so its host could not run."""
    for function in module.functions:
        expose_default_ends(module, function)


def infer_shapes(module: Module) -> None:
    """An importer leaves tensors unranked, and a part cannot work out its arguments' shapes."""
    if None in _shapes(_entry_types(module)):
        return  # Little would follow from those, and starting a framework takes long.
    for op in module.descendants():
        inference = dialect_of(op).shape_inference
        if inference and None in _shapes(op.result_types):
            _run_or_warn(module, inference, op, "gives an unranked tensor")
            return


def fold_shapes(module: Module) -> None:
    """TensorFlow computes even static shapes from tensors, and those may lie in another part."""
    if any(shape is None or None in shape for shape in _shapes(_entry_types(module))):
        return
    for op in module.descendants():
        for index in op.record.shape_operands:
            source = op.operands[index].op if dialect_of(op).shape_inference else None
            if source is not None and not source.record.has(CONSTANT | NODE):
                _run_or_warn(module, "tensorflow:sccp", source, "computes a shape")
                return


def _run_or_warn(module: Module, pipeline: str, op: Operation, need: str) -> None:
    try:
        run_steps(module, parse_pipeline(pipeline))
    except Error as error:
        op.warn(f"{need}, and --{pipeline} did not run: {error.diagnostics[0].message}")


def _entry_types(module: Module) -> list[Type]:
    entries = [op for op in module.functions if visibility(op) == "public"]
    return [type for entry in entries for type in signature_of(entry).inputs]


def _shapes(types: Iterable[Type]) -> Iterator[tuple[int | None, ...] | None]:
    """Those of the tensors. For a handle, it is what it holds that counts."""
    for type in types:
        if isinstance(type, TensorType):
            if isinstance(type.element, DialectType) and type.element.subtypes:
                yield from _shapes(type.element.subtypes)
            else:
                yield type.shape


def merge_islands(module: Module) -> None:
    """No partition spans two islands."""
    if any(map(is_island, module.descendants())):
        run_steps(module, parse_pipeline("tf-executor-island-coarsening"))
