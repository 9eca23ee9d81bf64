"""What a pass may change. The checker holds it to everything else."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from skerry.ir.core import Module
from skerry.ir.diagnostics import Error

_F = TypeVar("_F", bound=Callable[..., Any])


class SignatureChange:
    """`undo` takes the change back, in place, in a copy of the module from before or after it."""

    def __init__(self, description: str, undo: Callable[[Module], object]) -> None:
        self.description = description
        self.undo = undo


class Contract:
    """The changes that a pass is there to make. `Contract()` allows none that could be observed.

    - `adds`: attributes that it may add to ops, arguments and results, but not change or remove.
    - `changes`: attributes that it may also change and remove.
    - `moves_variable_accesses`: it may read variables earlier and write them later, past effects
      that take no handle, as XLA does. What cannot be proved of that is run.
    - `changes_precision`: it may compute in other float types, round constants to the nearest, and
      store weights as int8 with scales. The types of public functions stay.
    - `signature`: how it changes the arguments and results of public functions.
    - `judged_by`: "proof", or "running" for a pass that replaces every op, as a lowering does.
    """

    def __init__(
        self,
        *,
        adds: Iterable[str] = (),
        changes: Iterable[str] = (),
        moves_variable_accesses: bool = False,
        changes_precision: bool = False,
        signature: SignatureChange | None = None,
        judged_by: str = "proof",
    ) -> None:
        if judged_by not in ("proof", "running"):
            raise Error(f'a contract is judged by "proof" or by "running", not by {judged_by!r}')
        if not isinstance(signature, SignatureChange | None):
            raise TypeError(f"a signature is a SignatureChange, not {type(signature).__name__}")
        self.adds = _names(adds)
        self.changes = _names(changes)
        self.moves_variable_accesses = moves_variable_accesses
        self.changes_precision = changes_precision
        self.signature = signature
        self.judged_by = judged_by

    def clauses(self) -> list[str]:
        """What it allows, in words. Each completes "the pass ..."."""
        allowed = [
            self.adds and f"may add the attributes {', '.join(self.adds)}",
            self.changes and f"may set or remove the attributes {', '.join(self.changes)}",
            self.moves_variable_accesses
            and "may move accesses to variables past ops that take no handle",
            self.changes_precision and "may change the precision of floats, and round constants",
            self.signature and self.signature.description,
            self.judged_by == "running" and "is judged by its results and variables alone",
        ]
        return [clause for clause in allowed if isinstance(clause, str)]

    def __repr__(self) -> str:
        return f"<Contract: {'; '.join(self.clauses()) or 'changes nothing that can be observed'}>"


def declares(contract: Contract | Callable[..., Contract]) -> Callable[[_F], _F]:
    """Give a built-in pass its contract, or a function that makes one from the pass's options."""

    def attach(function: _F) -> _F:
        function.contract = contract  # type: ignore[attr-defined]
        return function

    return attach


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
