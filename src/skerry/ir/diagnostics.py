"""Errors and warnings that point into the input."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.text import Text

_EXCERPT_WIDTH = 160
_MESSAGE_WIDTH = 800


class Diagnostic:
    """One message, with the place that it is about if there is one."""

    def __init__(
        self, message: str, source: Text | None = None, offset: int = 0, severity: str = "error"
    ) -> None:
        self.message = "\n".join([clip(line, _MESSAGE_WIDTH) for line in message.split("\n")])
        self.severity = severity
        self.file = source.name if source else None
        self.line, self.column = source.position(offset) if source else (0, 0)
        self.excerpt = _excerpt(source.text, offset) if source else ""
        # Its op has `loc(unknown)`, where MLIR would report it. We still point at the op's line.
        self.has_unknown_location = False

    def __str__(self) -> str:
        if self.file is None:
            return f"{self.severity}: {self.message}"
        place = f"{self.file}:{self.line}:{self.column}"
        return f"{place}: {self.severity}: {self.message}\n{self.excerpt}"

    def __repr__(self) -> str:
        return f"<Diagnostic {str(self).splitlines()[0]}>"


class Error(Exception):
    """Bad input, invalid IR or a misuse of the API. `diagnostics` holds each message."""

    def __init__(self, problem: str | Diagnostic | Sequence[Diagnostic]) -> None:
        if isinstance(problem, str):
            problem = Diagnostic(problem)
        self.diagnostics = [problem] if isinstance(problem, Diagnostic) else list(problem)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class TypeRuleError(Error):
    """A record's `verify_symbols` raises this for a type fault, with which a module still loads."""


class PassWarning(UserWarning):
    """Something that a pass left undone, issued through Python's `warnings`."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


class TypeWarning(PassWarning):
    """An op whose types or attributes break its rule, in a module that is used all the same."""


def clip(text: str, width: int = 80) -> str:
    """`text`, cut to `width` characters for a message."""
    return text if len(text) <= width else text[: width - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _excerpt(text: str, offset: int) -> str:
    """The line at `offset`, clipped around it, over a caret."""
    line_start = text.rfind("\n", 0, offset) + 1
    line_end = text.find("\n", offset)
    if line_end < 0:
        line_end = len(text)
    start = max(line_start, min(offset - _EXCERPT_WIDTH // 2, line_end - _EXCERPT_WIDTH))
    end = min(line_end, start + _EXCERPT_WIDTH)
    lead = "..." if start > line_start else ""
    shown = text[start:end].rstrip("\r").replace("\t", " ")
    printable = "".join(diagnostic if diagnostic.isprintable() else "?" for diagnostic in shown)
    tail = "..." if end < line_end else ""
    return f"{lead}{printable}{tail}\n{' ' * (len(lead) + offset - start)}^"
