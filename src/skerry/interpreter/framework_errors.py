"""Makes whatever goes wrong in a framework point at the op that it was running."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from skerry.frameworks import extras
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error


class MissingExtraError(Error):
    """The framework that runs an op is not installed. `extra` is the one that brings it."""

    extra = ""


@contextmanager
def blaming(op: Operation, framework: str) -> Iterator[str]:
    """Gives the words for the task, as `client.ask` takes them."""
    target = op.string_attr("call_target_name")
    try:
        yield f"run '{op.name}'" + (f" @{target}" if target else "")
    except Error as error:
        diagnostics = [op.diagnostic(diagnostic.message) for diagnostic in error.diagnostics]
        if not extras.is_installed(framework):
            missing = MissingExtraError(diagnostics)
            missing.extra = framework
            raise missing from None
        error.diagnostics = diagnostics
        raise
