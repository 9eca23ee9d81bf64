"""Skerry: the structural passes of TensorFlow's MLIR bridge to XLA, in Python."""

from skerry import check as _check_package  # noqa: F401
from skerry import dialects as _dialects  # noqa: F401 (registers the dialects' loaders)
from skerry.api import check, run
from skerry.files.loading import load, parse
from skerry.files.saving import save
from skerry.ir.builder import Builder
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.verifier import verify
from skerry.pipeline.registry import register_pass

__version__ = "0.1.0"

__all__ = [
    "Block",
    "Builder",
    "Error",
    "Module",
    "Operation",
    "Region",
    "Value",
    "check",
    "load",
    "parse",
    "register_pass",
    "run",
    "save",
    "verify",
]
