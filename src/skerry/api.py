"""The entry points that join several layers."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.ir.locations import Source
from skerry.ir.verifier import verify
from skerry.pipeline.runner import VerifyEach, run_steps
from skerry.pipeline.steps import parse_pipeline
from skerry.syntax.file_parser import parse_module


def parse(text: str, name: str = "<string>") -> Module:
    """The verified module in `text`."""
    module = parse_module(Source(name, text))
    verify(module)
    return module


def run(module: Module, pipeline: str) -> Module:
    """Run the passes of `pipeline` on `module`, in place."""
    run_steps(module, parse_pipeline(pipeline), [VerifyEach()])
    return module
