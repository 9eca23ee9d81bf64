"""The containers that jaxlib and TensorFlow decode for us.

Each runs in a process of its own: both carry an LLVM, both log freely, and both can crash on a
damaged file.
"""

from __future__ import annotations

import os
import sys

from skerry.ir.diagnostics import Error, clip
from skerry.ir.strings import from_bytes, to_bytes

_NOT_INSTALLED = 3


def bytecode_to_text(data: bytes, name: str) -> str:
    return from_bytes(_ask("jax", f"read the MLIR bytecode in '{name}'", ["decode"], data))


def text_to_bytecode(text: str) -> bytes:
    return _ask("jax", "write MLIR bytecode", ["bytecode"], to_bytes(text))


def text_to_portable_artifact(text: str, version: str) -> bytes:
    return _ask("jax", "write a StableHLO portable artifact", ["artifact", version], to_bytes(text))


def graph_to_text(data: bytes, name: str, is_text: bool) -> str:
    kind = "text-graph" if is_text else "binary-graph"
    return from_bytes(_ask("tensorflow", f"read the GraphDef in '{name}'", [kind], data))


def saved_model_to_text(folder: str) -> str:
    task = f"read the SavedModel in '{folder}'"
    return from_bytes(_ask("tensorflow", task, ["saved-model", folder], b""))


def require(extra: str, task: str) -> None:
    """Raise `Error` unless the package of the optional `extra` is installed."""
    from importlib.util import find_spec

    if find_spec(extra) is None:
        raise missing(extra, task)


def missing(extra: str, task: str) -> Error:
    return Error(
        f"cannot {task} without the '{extra}' extra: pip install 'skerry[{extra}]' "
        f"(in a clone of Skerry: pip install '.[{extra}]')"
    )


def _ask(extra: str, task: str, arguments: list[str], data: bytes) -> bytes:
    import subprocess

    require(extra, task)
    worker = os.path.join(os.path.dirname(__file__), f"{extra}_worker.py")
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
    line = [sys.executable, "-P", worker, *arguments]
    done = subprocess.run(line, input=data, capture_output=True, env=environment, check=False)
    if done.returncode == 0:
        return done.stdout
    if done.returncode == _NOT_INSTALLED:
        raise missing(extra, task)
    reason = done.stdout.decode(errors="replace").strip() if done.returncode == 1 else ""
    raise Error(f"cannot {task}: {clip(reason, 600) or f'{extra} crashed on it'}")
