"""Running passes of TensorFlow or jaxlib on a module: one trip there and back."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Sequence

from skerry.dialects.hlo.conversion import stablehlo_form, stablehlo_type
from skerry.frameworks import catalogue
from skerry.frameworks.catalogue import JAXLIB, MODULE, TENSORFLOW, Reply
from skerry.frameworks.client import CrashError, ask
from skerry.frameworks.handoff import (
    buffers_of,
    fill_placeholders,
    large_constants,
    placeholders,
)
from skerry.frameworks.location_tags import TaggedModule
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Module, Operation, erase_ops
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning
from skerry.ir.gc_pause import GcPause
from skerry.ir.layer_names import layer_name
from skerry.ir.locations import Source
from skerry.ir.records import record_for
from skerry.syntax.file_parser import parse_attribute, parse_module

_DIAGNOSTIC = re.compile(r"(?m)^(?:(\S.*?): )?(error|warning|remark|note): ")
_PRINTING_PASS = re.compile(r"\b(?:print|dump|view)\b")
_MOST_DIAGNOSTICS = 20
_MOST_LINES = 12


def borrow(module: Module, wheel: str, passes: Sequence[str]) -> None:
    """Run `passes` of the `wheel` "tensorflow" or "jaxlib" on `module`, in place.

    Each is written `name` or `name{option=value}`, and is nested where it must be. The ops of
    `module` are replaced by new ones, unverified. After an error it is as it was.
    """
    with GcPause():
        # Only a module that stands alone is printed with its resources.
        sent = module.clone() if module.block else module
        with placeholders(large_constants(sent) if wheel == JAXLIB else []) as constants:
            tagged = TaggedModule(sent, wheel == JAXLIB)
        tagged.buffers = buffers_of(constants)
        if wheel == TENSORFLOW and "mhlo" in tagged.dialects:
            tagged = TaggedModule(disguised(module), generic=False)
            passes = [ARRIVAL, *passes]
        reply = _try(wheel, tagged, passes)
        if isinstance(reply, CrashError) or reply.text is None:
            raise _failure(wheel, tagged, passes, reply)
        if _PRINTING_PASS.search(" ".join(passes)):
            sys.stderr.write(reply.printed)
        for diagnostic in _diagnostics(tagged, reply.diagnostics):
            warnings.warn(PassWarning(diagnostic), stacklevel=2)
        result = _read_back(wheel, tagged.text, passes, reply.text)
        source = result.source
        assert source is not None
        tagged.restore(result, source)
        fill_placeholders(result, constants)
        _replace_contents(module, result, source)


def _try(wheel: str, tagged: TaggedModule, passes: Sequence[str]) -> Reply | CrashError:
    task = f"run {wheel}'s pass '{_name(passes[-1])}'" if passes else f"read the module in {wheel}"
    try:
        return catalogue.run_on_text(
            wheel, tagged.text, _pipeline(wheel, passes), task, tagged.buffers
        )
    except CrashError as crash:
        return crash


def _pipeline(wheel: str, passes: Sequence[str]) -> str:
    nested = []
    for spelled in passes:
        anchor = catalogue.anchor_of(wheel, _name(spelled)) or MODULE
        nested.append(spelled if anchor == MODULE else f"{anchor}({spelled})")
    return ",".join(nested)


def _name(spelled: str) -> str:
    return spelled.partition("{")[0].strip()


def _failure(
    wheel: str, tagged: TaggedModule, passes: Sequence[str], reply: Reply | CrashError
) -> Error:
    """The error of the first pass that fails. MLIR does not say which, so this bisects."""
    working, failing = -1, len(passes)
    while failing - working > 1:
        middle = (working + failing) // 2
        attempt = _try(wheel, tagged, passes[:middle])
        if isinstance(attempt, CrashError) or attempt.text is None:
            failing, reply = middle, attempt
        else:
            working = middle
    if isinstance(reply, CrashError):
        return reply
    culprit = f"{wheel}'s pass '{_name(passes[failing - 1])}'"
    if re.search("failed to add `|does not refer to a registered pass", reply.diagnostics):
        return Error(f"cannot run {culprit}: {_complaint(reply)}")
    summary = f"{culprit} failed" if failing else f"{wheel} refused the module before any pass"
    found = _diagnostics(tagged, reply.diagnostics)
    return Error([*found, Diagnostic(summary, severity="note" if found else "error")])


def _complaint(reply: Reply) -> str:
    """What is wrong with a pass's name or options."""
    said = f"{reply.printed}\n{reply.diagnostics}"
    found = re.search(r"no such option .*|for the -.*|'.*' does not refer to .*", said)
    return found[0] if found else reply.diagnostics.strip()


def _diagnostics(tagged: TaggedModule, text: str) -> list[Diagnostic]:
    """MLIR's diagnostics in `text`, pointing at the user's ops."""
    lead, *parts = _DIAGNOSTIC.split(text)
    found = [Diagnostic(lead.strip())] if lead.strip() else []
    for place, severity, message in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if message.startswith("see current operation"):
            continue  # the excerpt shows it as the user wrote it
        if len(found) == _MOST_DIAGNOSTICS:
            return [*found, Diagnostic("more diagnostics are left out", severity="note")]
        message = "\n".join(message.strip().split("\n")[:_MOST_LINES])
        op = tagged.origin_of(place or "")
        if op is None:
            found.append(Diagnostic(message, severity=severity))
            continue
        if "being parsed with an unregistered dialect" in message:
            message = f"'{op.name}' op is of a dialect that TensorFlow cannot read"
        found.append(op.diagnostic(message, severity))
        if severity == "error" and (node := layer_name(op)):
            found.append(Diagnostic(f"in the model, that is '{node}'", severity="note"))
    return found


def _read_back(wheel: str, sent: str, passes: Sequence[str], returned: str) -> Module:
    name = f"<{wheel}'s output>"
    try:
        return parse_module(Source(name, returned))
    except Error:
        if wheel != TENSORFLOW:
            raise
    # TensorFlow prints custom forms, and its passes can make ops of dialects unknown here.
    function = "skerry.frameworks.tensorflow.worker.tf_opt:generic_result"
    generic = ask(wheel, function, sent, _pipeline(wheel, passes), task="print in generic form")
    return parse_module(Source(name, generic))


def _replace_contents(module: Module, result: Module, source: Source) -> None:
    body = module.body
    erase_ops(body.ops)
    for op in result.body.ops:
        body.append(op)
    module.attrs = result.attrs
    module.metadata = module.metadata | result.metadata
    if module.source is not None:
        module.source.aliased.update(source.aliased)


# TensorFlow's passes make and take MHLO, but its parser does not. So MHLO travels as StableHLO.


ARRIVAL = "stablehlo-legalize-to-hlo"
"""The pass that makes it MHLO again."""


def disguised(module: Module) -> Module:
    """A copy of `module` with each MHLO op under its StableHLO name."""
    if any(module.walk("stablehlo.*")):
        module.warn("mixes MHLO with StableHLO, and TensorFlow's passes get it all as MHLO")
    copy = module.clone()
    for op in copy.walk("mhlo.*"):
        name, op.attrs = _disguise(op)
        op.record = record_for(name)
        arguments = [value for region in op.regions for value in region.entry.arguments]
        for value in (*op.results, *arguments):
            if (type := stablehlo_type(value.type)) is not value.type:
                value.type = type
    return copy


def _disguise(op: Operation) -> tuple[str, DictAttr]:
    """An op that only MHLO has goes as the custom call that `ARRIVAL` knows it by."""
    name, attrs = stablehlo_form(op) or ("", op.attrs)
    if name.startswith("stablehlo."):
        return name, attrs
    if op.regions or "#mhlo" in op.attrs.text:
        raise op.error("has no StableHLO form, and TensorFlow cannot read MHLO")
    encoded = {"call_target_name": StringAttr(op.name), "mhlo.attributes": op.attrs}
    return "stablehlo.custom_call", DictAttr({**encoded, "mhlo.version": parse_attribute("1")})
