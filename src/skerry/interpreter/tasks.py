"""Work that runs side by side, as generators that yield when they cannot go on.

The order is fixed, so a run repeats exactly, and a deadlock is seen at once without a timeout.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error

_T = TypeVar("_T")
_MOST_WAITS_SHOWN = 8


class RunError(Error):
    """The program itself failed on these inputs, as opposed to an op that nothing here can run."""


class TripLimitError(RunError):
    """A loop was stopped, because on made-up inputs it might never end."""


class Wait(NamedTuple):
    """`op` cannot go on until `is_over()`."""

    op: Operation
    reason: str
    is_over: Callable[[], object]


Task = Generator[list[Wait], None, _T]
"""Yields all that it waits for, and is resumed when one of those is over."""


def failure(op: Operation, message: str) -> RunError:
    return RunError(op.error(message).diagnostics)


def can_resume(waits: list[Wait]) -> bool:
    return any(wait.is_over() for wait in waits)


def finish(task: Task[_T]) -> _T:
    """Run `task` with nothing beside it."""
    while True:
        try:
            waits = next(task)
        except StopIteration as end:
            result: _T = end.value
            return result
        if not can_resume(waits):
            distinct = list(dict.fromkeys((wait.op, wait.reason) for wait in waits))
            raise RunError(
                [
                    op.diagnostic(f"deadlock: '{op.name}' waits for {reason}")
                    for op, reason in distinct[:_MOST_WAITS_SHOWN]
                ]
            )


def side_by_side(tasks: Sequence[Task[_T]]) -> Task[list[_T]]:
    """The result of each of `tasks`."""
    results: dict[int, _T] = {}
    waiting: dict[int, list[Wait]] = {}
    ready = list(range(len(tasks)))
    while True:
        for index in ready:
            try:
                waiting[index] = next(tasks[index])
            except StopIteration as end:
                results[index] = end.value
                waiting.pop(index, None)
        if not waiting:
            return [results[index] for index in range(len(tasks))]
        ready = [index for index, waits in waiting.items() if can_resume(waits)]
        if not ready:
            yield [wait for waits in waiting.values() for wait in waits]


class Group:
    """Replicas or devices that run one program. `sharded` is the op that made it, if on a mesh."""

    def __init__(self, size: int, sharded: Operation | None = None) -> None:
        self.size = size
        self.sharded = sharded
        self._visits: Counter[tuple[Operation, int]] = Counter()
        self._meetings: dict[tuple[Operation, int], _Meeting] = defaultdict(_Meeting)

    def meet(
        self,
        op: Operation,
        member: int,
        offer: Any,
        combine: Callable[[list[Any]], Sequence[_T]],
    ) -> Task[_T]:
        """Wait until all members reach `op`. `combine` turns their offers into a share for each."""
        key = op, self._visits[op, member]
        self._visits[op, member] += 1
        meeting = self._meetings[key]
        meeting.offers[member] = offer
        if len(meeting.offers) == self.size:
            del self._meetings[key]
            meeting.shares = combine([meeting.offers[index] for index in range(self.size)])
        while not meeting.shares:
            yield [Wait(op, f"all {self.size} replicas to reach it", lambda: meeting.shares)]
        share: _T = meeting.shares[member]
        return share


class _Meeting:
    def __init__(self) -> None:
        self.offers: dict[int, Any] = {}
        self.shares: Sequence[Any] = ()


class Channels:
    """Queues between senders and receivers, each under a name and the replica that it serves."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[list[Any]]] = defaultdict(deque)

    def send(self, name: str, replica: int, values: list[Any]) -> None:
        self._queues[name, replica].append(values)

    def receive(self, op: Operation, name: str, replica: int) -> Task[list[Any]]:
        queue = self._queues[name, replica]
        while not queue:
            yield [Wait(op, f"a send with the key '{name}'", lambda: queue)]
        return queue.popleft()
