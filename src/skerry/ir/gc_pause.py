"""The interpreter settings under which we parse, verify, rewrite and print."""

from __future__ import annotations

import gc
import sys
from typing import Final, final

from skerry.ir.limits import MAX_NESTING

_RECURSION_LIMIT: Final = 40 * MAX_NESTING
_MANY_OBJECTS: Final = 5_000
_FEWEST_TO_COLLECT: Final = 1_000_000
# Python 3.12 keeps a few hundred immortal objects frozen. `gc.freeze()` gives several thousand.
_FEWEST_FROZEN: Final = 2_000


@final
class GcPause:
    """A context with stack room for the deepest IR, and the garbage collector paused.

    The IR is one large cycle of long-lived objects, so collecting while it grows finds nothing.
    """

    def __init__(self) -> None:
        self._was_collecting = False

    def __enter__(self) -> None:
        # Never lowered again: another thread may be deep in the IR by then.
        if sys.getrecursionlimit() < _RECURSION_LIMIT:
            sys.setrecursionlimit(_RECURSION_LIMIT)
        self._was_collecting = gc.isenabled()
        if self._was_collecting:
            _OLD_OBJECTS.collect_if_due()
            gc.disable()

    def __exit__(self, *exception: object) -> None:
        if self._was_collecting:
            _OLD_OBJECTS.admit_young()
            gc.enable()


@final
class _OldObjects:
    """Moves new IR straight to the collector's oldest generation, sparing it two futile scans.

    Objects that arrive there this way set off no collection, so we count them, and ask for a full
    one whenever their number has doubled. That is what frees modules that were dropped.
    """

    def __init__(self) -> None:
        self._admitted = 0
        self._survivors = 0
        self._full_collections = 0
        self._host_is_frozen = False
        self._pinned: list[object] = []

    def admit_young(self) -> None:
        young = gc.get_count()[0]
        if young <= _MANY_OBJECTS:
            return
        # Counting visits every frozen object, so a host that was frozen once is not asked again.
        self._host_is_frozen = self._host_is_frozen or gc.get_freeze_count() >= _FEWEST_FROZEN
        if self._host_is_frozen:
            self._scan_in_place()  # unfreezing would undo the host's freeze
        else:
            gc.freeze()
            gc.unfreeze()
        full_collections = gc.get_stats()[-1]["collections"]
        if full_collections != self._full_collections:
            self._full_collections, self._admitted = full_collections, 0
        self._admitted += young

    def _scan_in_place(self) -> None:
        """A scan reorders what it reaches late, which makes freeing it twice as slow."""
        self._pinned.extend(gc.get_objects(0))
        gc.collect(1)
        self._pinned.clear()

    def collect_if_due(self) -> None:
        if self._admitted > max(_FEWEST_TO_COLLECT, self._survivors):
            self._survivors = max(0, self._survivors + self._admitted - gc.collect())
            self._admitted = 0


_OLD_OBJECTS: Final = _OldObjects()
