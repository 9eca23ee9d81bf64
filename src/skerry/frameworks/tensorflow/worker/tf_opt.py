"""TensorFlow's own pass manager."""

from __future__ import annotations

import tempfile
from pathlib import Path

from tensorflow.python.framework.errors_impl import OpError
from tensorflow.python.pywrap_mlir import experimental_run_pass_pipeline

from skerry.frameworks.server import logged
from skerry.frameworks.tensorflow.worker.inert_ops import inert_text, with_own_names


def run_pipeline(text: str, pipeline: str) -> tuple[str | None, str, str]:
    """The module after `pipeline`, or None if it failed; MLIR's diagnostics; what was printed."""
    try:
        result = experimental_run_pass_pipeline(inert_text(text), pipeline, True)
    except OpError as error:
        return None, with_own_names(error.message), with_own_names(logged())
    return with_own_names(result), "", with_own_names(logged())


def generic_result(text: str, pipeline: str) -> str:
    """The module after `pipeline` in generic form, which TensorFlow can only write to a file."""
    with tempfile.NamedTemporaryFile() as file:
        options = f'filename="{file.name}" print-op-generic=true print-debuginfo=true'
        experimental_run_pass_pipeline(
            inert_text(text), f"{pipeline},snapshot-op-locations{{{options}}}", False
        )
        return with_own_names(Path(file.name).read_text(encoding="utf-8"))
