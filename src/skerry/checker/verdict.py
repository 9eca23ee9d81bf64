"""The checker's answer, for people and for scripts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, final

from skerry.ir.core import Operation

EQUIVALENT: Final = "equivalent"
DIFFERENT: Final = "different"
UNDECIDED: Final = "undecided"
PROVED: Final = "proved"
ALGEBRA: Final = "algebra"
TESTED: Final = "tested"

_MOST_PREDICATES_SHOWN: Final = 12


@final
class Site:
    """An op, and the place in its file. That of a new op is the place of the op it was made for."""

    def __init__(self, op: Operation) -> None:
        self.op = op.name
        self.file = None if op.source is None else op.source.name
        self.line = op.line

    def to_json(self) -> dict[str, Any]:
        return {"op": self.op, "file": self.file, "line": self.line}

    def __str__(self) -> str:
        return f"'{self.op}'" + ("" if self.line is None else f" at {self.file}:{self.line}")


@final
class Difference:
    """What differs, and the first op to diverge in each program, where it has one.

    `predicates` has the name of each predicate on the way, an op that tests it, and its value.
    `witness` has inputs on which the differing ops give other results, if a test found some.
    """

    def __init__(self, message: str, before: Operation | None, after: Operation | None) -> None:
        self.message = message
        self.before = None if before is None else Site(before)
        self.after = None if after is None else Site(after)
        self.function = ""
        self.predicates: list[tuple[str, Site, bool | int]] = []
        self.witness: Any = None

    def to_json(self) -> dict[str, Any]:
        return {
            "message": self.message,
            "function": self.function or None,
            "before": None if self.before is None else self.before.to_json(),
            "after": None if self.after is None else self.after.to_json(),
            "predicates": [
                {"name": name, "tested_by": site.to_json(), "value": value}
                for name, site, value in self.predicates
            ],
            "witness": self.witness,
        }

    def lines(self) -> list[str]:
        lines = [f"in {self.function}, {self.message}" if self.function else self.message]
        if self.before is not None or self.after is not None:
            lines.append(f"before: {self.before or 'no such op'}")
            lines.append(f"after:  {self.after or 'no such op'}")
        for name, site, value in self.predicates[:_MOST_PREDICATES_SHOWN]:
            lines.append(f"when {name} is {str(value).lower()} (tested by {site})")
        if len(self.predicates) > _MOST_PREDICATES_SHOWN:
            lines.append(f"and {len(self.predicates) - _MOST_PREDICATES_SHOWN} more predicates")
        return lines


@final
class Evidence:
    """What a proof has leaned on: the distinct subgraphs of each basis, and their assumptions."""

    def __init__(self) -> None:
        self.subgraphs: dict[str, set[object]] = {PROVED: set(), ALGEBRA: set(), TESTED: set()}
        self.assumptions: set[str] = set()

    def add(self, basis: str, subgraph: object, assumptions: Iterable[str] = ()) -> None:
        self.subgraphs[basis].add(subgraph)
        self.assumptions.update(assumptions)

    @property
    def basis(self) -> str:
        return TESTED if self.subgraphs[TESTED] else ALGEBRA if self.subgraphs[ALGEBRA] else PROVED


@final
class Verdict:
    """The result of a check. It is true only if `status` is "equivalent".

    `summary` says what was covered, or why the status is "undecided", and `coverage` has the
    counts. `difference` is there if the status is "different".
    The `basis` of "equivalent" is "proved" for the same bits, "algebra" for equal over the reals
    and no less accurate, or else "tested".
    `assumptions` are what it rests on that is not true of all inputs, and `notes` say more.
    `contract` lists what the pass was allowed to change, which was therefore not compared.
    """

    def __init__(
        self,
        status: str,
        summary: str,
        coverage: dict[str, int],
        notes: list[str],
        difference: Difference | None = None,
        basis: str | None = None,
    ) -> None:
        self.status = status
        self.summary = summary
        self.coverage = coverage
        self.notes = notes
        self.difference = difference
        self.basis = basis
        self.contract: list[str] = []
        self.assumptions: list[str] = []

    def __bool__(self) -> bool:
        return self.status == EQUIVALENT

    def to_json(self) -> dict[str, Any]:
        """Plain data, for `json.dumps`."""
        return {
            "status": self.status,
            "basis": self.basis,
            "summary": self.summary,
            "coverage": self.coverage,
            "assumptions": self.assumptions,
            "contract": self.contract,
            "notes": self.notes,
            "difference": None if self.difference is None else self.difference.to_json(),
        }

    def __str__(self) -> str:
        lines = [self.summary] if self.difference is None else self.difference.lines()
        clauses = [under_contract(clause) for clause in self.contract]
        lines += [
            f"assuming that {one}" for one in self.assumptions if one not in clauses
        ] + clauses
        return f"{self.status}: " + "\n  ".join(lines + [f"note: {note}" for note in self.notes])

    def __repr__(self) -> str:
        return f"<Verdict {str(self).splitlines()[0]}>"


def under_contract(clause: str) -> str:
    return f"by its contract, the pass {clause}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
