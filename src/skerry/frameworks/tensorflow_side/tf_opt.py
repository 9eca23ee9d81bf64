"""TensorFlow's own pass manager."""

from __future__ import annotations

import tempfile
from pathlib import Path

from tensorflow.python.framework.errors_impl import OpError
from tensorflow.python.pywrap_mlir import experimental_run_pass_pipeline

from skerry.frameworks.server import logged


def run_pipeline(text: str, pipeline: str) -> tuple[str | None, str, str]:
    """The module after `pipeline`, or None if it failed; MLIR's diagnostics; what was printed."""
    try:
        return experimental_run_pass_pipeline(text, pipeline, True), "", logged()
    except OpError as error:
        return None, error.message, logged()


def generic_result(text: str, pipeline: str) -> str:
    """The module after `pipeline` in generic form, which TensorFlow can only write to a file."""
    with tempfile.NamedTemporaryFile() as file:
        options = f'filename="{file.name}" print-op-generic=true print-debuginfo=true'
        experimental_run_pass_pipeline(
            text, f"{pipeline},snapshot-op-locations{{{options}}}", False
        )
        return Path(file.name).read_text(encoding="utf-8")
