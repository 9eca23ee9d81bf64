"""`--verify-diagnostics`: comparing diagnostics with `expected-error @+1 {{text}}` comments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.locations import Source

_EXPECTATION = (
    r"expected-(error|warning|remark|note)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}"
)


def mismatches(source: Source, produced: list[Diagnostic], only_expected: bool) -> list[Diagnostic]:
    """An error for each diagnostic that is not expected, and each that is but did not come.

    Notes are left out on both sides, since they only explain another diagnostic. With
    `only_expected`, so is all that no comment speaks of.
    """
    unmatched = [diagnostic for diagnostic in produced if diagnostic.severity != "note"]
    missing = []
    for expectation, line, pattern in _expectations(source):
        severity = expectation[1]
        candidates = (
            diagnostic
            for diagnostic in unmatched
            if diagnostic.severity == severity and _is_at(diagnostic, line)
        )
        match = next(
            (candidate for candidate in candidates if pattern.search(candidate.message)), None
        )
        if match is not None:
            unmatched.remove(match)
        elif severity != "note":
            message = f'expected {severity} "{expectation[4]}" was not produced'
            missing.append(Diagnostic(message, source, expectation.start()))
    if only_expected:
        return missing
    for extra in unmatched:
        extra.message, extra.severity = f"unexpected {extra.severity}: {extra.message}", "error"
    return unmatched + missing


def _is_at(diagnostic: Diagnostic, line: int) -> bool:
    """Line 0 is `@unknown`."""
    return diagnostic.line == line or (line == 0 and diagnostic.has_unknown_location)


def _expectations(source: Source) -> Iterator[tuple[re.Match[str], int, re.Pattern[str]]]:
    found = [
        (match, source.position(match.start())[0])
        for match in re.finditer(_EXPECTATION, source.text)
    ]
    comment_lines = {line for _, line in found}
    for expectation, line in found:
        place = expectation[3] or "0"
        if place == "unknown":
            line = 0
        elif place in ("above", "below"):
            while line in comment_lines:
                line += 1 if place == "below" else -1
        else:
            line += int(place)
        yield expectation, line, _pattern(source, expectation)


def _pattern(source: Source, expectation: re.Match[str]) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", expectation[4]) if expectation[2] else [expectation[4]]
    parts[::2] = map(re.escape, parts[::2])
    try:
        return re.compile("".join(f"(?:{part})" for part in parts))
    except re.error as error:
        message = f"invalid regular expression: {error}"
        raise Error(Diagnostic(message, source, expectation.start())) from None
