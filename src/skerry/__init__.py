"""Skerry: the structural passes of TensorFlow's MLIR bridge to XLA, in Python.

The public API is `__all__`, with the members that docs/api.md lists. The rest may change.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from skerry import dialects as _dialects  # noqa: F401 (registers the dialects' loaders)
from skerry.api import check, execute, partition, run, split, to_callable
from skerry.formats.loading import load, parse
from skerry.formats.saving import save
from skerry.ir.attributes import Attribute, SymbolRef
from skerry.ir.control import Branch, Call, CountedLoop, Loop, Once
from skerry.ir.core import CONVERSIONS as _CONVERSIONS
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.diagnostics import Error, PassWarning, TypeWarning
from skerry.ir.symbols import SymbolTable
from skerry.ir.types import TensorType, TupleType, Type, tensor_type
from skerry.ir.verifier import verify
from skerry.pipeline.registry import register_pass
from skerry.pipeline.reproducers import PassError
from skerry.syntax.file_parser import parse_attribute, parse_type
from skerry.syntax.printer import to_text as _to_text

__version__ = "0.2.0"

__all__ = [
    "Attribute",
    "Block",
    "Branch",
    "Builder",
    "Call",
    "Contract",
    "CountedLoop",
    "DependenceGraph",
    "Effects",
    "Error",
    "Loop",
    "Module",
    "Once",
    "Operation",
    "PassError",
    "PassWarning",
    "Region",
    "Rule",
    "SymbolRef",
    "SymbolTable",
    "TensorType",
    "TupleType",
    "Type",
    "TypeWarning",
    "Value",
    "Verdict",
    "apply_patterns",
    "as_composite",
    "check",
    "execute",
    "inline",
    "load",
    "outline",
    "parse",
    "parse_attribute",
    "parse_type",
    "partition",
    "register_decomposition",
    "register_op",
    "register_pass",
    "run",
    "save",
    "set_argument_types",
    "split",
    "tensor_type",
    "to_callable",
    "verify",
]

# What a plain `skerry-opt` does not need is imported on first use, to keep its start quick.
_LAZY = {
    "Builder": "build.builder",
    "DependenceGraph": "analysis.dependences",
    "Effects": "analysis.effects",
    "Contract": "checker.contract",
    "Verdict": "checker.verdict",
    "Rule": "rewrite.rewrite_rules",
    "apply_patterns": "rewrite.patterns",
    "as_composite": "rewrite.wrapping",
    "inline": "rewrite.inline",
    "outline": "rewrite.outline",
    "register_decomposition": "passes.fitting.decompositions",
    "register_op": "dialects.user_ops",
    "set_argument_types": "rewrite.retyping",
}


def _as_html(op: Operation) -> str:
    from skerry.tools.view import notebook_html

    return notebook_html(op)


def _as_pickle(op: Operation) -> object:
    from skerry.formats.pickling import reduced

    return reduced(op)


_CONVERSIONS.update(text=_to_text, html=_as_html, pickle=_as_pickle)

if TYPE_CHECKING:
    from skerry.analysis.dependences import DependenceGraph
    from skerry.analysis.effects import Effects
    from skerry.build.builder import Builder
    from skerry.checker.contract import Contract
    from skerry.checker.verdict import Verdict
    from skerry.dialects.user_ops import register_op
    from skerry.passes.fitting.decompositions import register_decomposition
    from skerry.rewrite.inline import inline
    from skerry.rewrite.outline import outline
    from skerry.rewrite.patterns import apply_patterns
    from skerry.rewrite.retyping import set_argument_types
    from skerry.rewrite.rewrite_rules import Rule
    from skerry.rewrite.wrapping import as_composite
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'skerry' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module(f"skerry.{_LAZY[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
