"""Strongly connected components, which put cyclic graphs in an order that a summary can follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def components(starts: Iterable[_T], successors: Callable[[_T], Iterable[_T]]) -> list[list[_T]]:
    """The components that `starts` reach, each after those that it reaches (Tarjan's method)."""
    found: list[list[_T]] = []
    finished: set[_T] = set()
    open_nodes: list[_T] = []
    lowest: dict[_T, int] = {}
    for start in starts:
        if start in lowest:
            continue
        lowest[start] = 0
        open_nodes.append(start)
        path = [(start, 0, iter(successors(start)))]
        while path:
            node, depth, pending = path[-1]
            for successor in pending:
                if successor not in lowest:
                    lowest[successor] = len(open_nodes)
                    path.append((successor, len(open_nodes), iter(successors(successor))))
                    open_nodes.append(successor)
                    break
                if successor not in finished:
                    lowest[node] = min(lowest[node], lowest[successor])
            else:
                path.pop()
                if lowest[node] == depth:
                    found.append(open_nodes[depth:][::-1])
                    finished.update(found[-1])
                    del open_nodes[depth:]
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
    return found
