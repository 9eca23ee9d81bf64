"""Which passes TensorFlow and jaxlib register, and which op each runs on.

Neither wheel lists its passes, and starting one takes seconds. So the names come from a table that
scripts/generate_borrowed_passes.py writes, and a wheel of another version is asked about the rest.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from skerry.frameworks import extras
from skerry.ir.core import Module

if TYPE_CHECKING:
    from skerry.frameworks.handoff import Buffers

TENSORFLOW, JAXLIB = "tensorflow", "jaxlib"
EXTRAS = {TENSORFLOW: "tensorflow", JAXLIB: "jax"}
MODULE = "builtin.module"

_TABLE = os.path.join(os.path.dirname(__file__), "borrowed_passes.tsv")
_RUNNERS = {TENSORFLOW: "tensorflow.worker.tf_opt", JAXLIB: "jax.worker.pass_manager"}
_PROBE = "module {\n  func.func @main() {\n    return\n  }\n}\n"


class Reply(NamedTuple):
    """`text` is None if the pipeline failed."""

    text: str | None
    diagnostics: str
    printed: str


class Listing(NamedTuple):
    """The passes of one `version` of a wheel, each with its anchor: the op that it runs on."""

    version: str
    anchors: dict[str, str]


def run_on_text(
    wheel: str, text: str, pipeline: str, task: str, buffers: Buffers | None = None
) -> Reply:
    """`buffers` are for jaxlib. TensorFlow's passes can be given nothing but text."""
    from skerry.frameworks.client import ask
    from skerry.frameworks.handoff import Buffers

    function = f"skerry.frameworks.{_RUNNERS[wheel]}:run_pipeline"
    rest = [buffers or Buffers()] if wheel == JAXLIB else []
    return Reply(*ask(EXTRAS[wheel], function, text, pipeline, *rest, task=task))


@functools.cache
def listing(wheel: str) -> Listing:
    with open(_TABLE, encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file if line.startswith(wheel)]
    return Listing(rows[0][1], {name: anchor for _, _, name, anchor in rows})


def wheels_with(name: str, among: Iterable[str] = EXTRAS) -> list[str]:
    listed = [wheel for wheel in among if name in listing(wheel).anchors]
    return listed or [wheel for wheel in among if anchor_of(wheel, name)]


def anchor_of(wheel: str, name: str) -> str | None:
    """The op that the pass `name` runs on, or None if `wheel` has no such pass."""
    version, anchors = listing(wheel)
    if name in anchors or not is_installed(wheel) or not re.fullmatch(r"\w[\w.-]*", name):
        return anchors.get(name)
    return None if extras.version(wheel) == version else find_anchor(wheel, name)


@functools.cache
def find_anchor(wheel: str, name: str) -> str | None:
    """As `anchor_of`, by trying the pass on an empty function."""
    complaint = _complaint(wheel, name)
    if "does not refer to a registered pass" in complaint:
        return None
    if "trying to schedule" not in complaint:
        return MODULE
    restricted = re.search(r"restricted to '(.+?)'", _complaint(wheel, f"{MODULE}({name})"))
    return restricted[1] if restricted else "func.func"


def has_option(wheel: str, name: str, option: str) -> bool:
    # Options are read in order, so the second is an error before any pass runs.
    complaint = _complaint(wheel, f"{name}{{{option}=0}},canonicalize{{.=0}}")
    return f"no such option {option}" not in complaint


def is_installed(wheel: str) -> bool:
    return extras.is_installed(EXTRAS[wheel])


def wheel_for(module: Module) -> str:
    """The wheel that knows the dialects of `module`. Where both do, jaxlib starts sooner."""
    dialects = {op.dialect for op in module.descendants()}
    if any(re.fullmatch(r"tf(_\w+|[glr])?", dialect) for dialect in dialects):
        return TENSORFLOW
    has_only_tensorflow = is_installed(TENSORFLOW) and not is_installed(JAXLIB)
    return TENSORFLOW if has_only_tensorflow and "sdy" not in dialects else JAXLIB


def _complaint(wheel: str, pipeline: str) -> str:
    from skerry.frameworks.client import CrashError

    try:
        return run_on_text(wheel, _PROBE, pipeline, f"look for the pass in {wheel}").diagnostics
    except CrashError as crash:
        return str(crash)
