"""Asks a framework's worker on behalf of an op, so that whatever goes wrong points at that op."""

from __future__ import annotations

from typing import Any

from skerry.frameworks import client, extras
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error


class MissingExtraError(Error):
    """The framework that runs an op is not installed. `extra` is the one that brings it."""

    extra = ""


def ask(op: Operation, framework: str, function: str, *arguments: object) -> Any:
    target = op.string_attr("call_target_name")
    task = f"run '{op.name}'" + (f" @{target}" if target else "")
    try:
        return client.ask(framework, function, *arguments, task=task)
    except Error as error:
        diagnostics = [op.diagnostic(diagnostic.message) for diagnostic in error.diagnostics]
        if not extras.is_installed(framework):
            missing = MissingExtraError(diagnostics)
            missing.extra = framework
            raise missing from None
        error.diagnostics = diagnostics
        raise
