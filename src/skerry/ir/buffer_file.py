"""Unnamed files that hold the bytes of large constants. Never compiled.

Such bytes take no memory until they are used, and a worker maps them without a copy.
"""

from __future__ import annotations

import io
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from skerry.ir.diagnostics import Error

ALIGNMENT = 64
"""XLA uses memory that is so aligned without copying it."""


class _Mapping(mmap.mmap):
    """While it is in use, so is its file."""

    file: BufferFile


class BufferFile:
    """Owns an open file, by default a new one. Bytes that are written to it never change."""

    def __init__(self, descriptor: int | None = None) -> None:
        if descriptor is None:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        self.descriptor = descriptor
        self._mapping: weakref.ref[_Mapping] | None = None
        weakref.finalize(self, os.close, descriptor)

    def append(self, pieces: Iterable[bytes | memoryview]) -> int:
        """Write `pieces` at the next aligned place, and return that."""
        with self.appending() as file:
            start = file.tell()
            file.writelines(pieces)
        return start

    @contextmanager
    def appending(self) -> Iterator[BinaryIO]:
        """The file, open at the next aligned place."""
        try:
            with open(self.descriptor, "wb", closefd=False) as file:
                file.seek(-(-os.fstat(self.descriptor).st_size // ALIGNMENT) * ALIGNMENT)
                yield file
        except OSError as error:
            raise Error(
                f"cannot write the weights into {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room for them"
            ) from None

    def read(self, start: int, size: int) -> bytes:
        # One call reads at most 2 GiB.
        starts = range(start, start + size, 1 << 30)
        ends = [*starts[1:], start + size]
        spans = zip(starts, ends, strict=False)
        return b"".join([os.pread(self.descriptor, end - at, at) for at, end in spans])

    def view(self, start: int, size: int) -> memoryview:
        mapping = None if self._mapping is None else self._mapping()
        if mapping is None or len(mapping) < start + size:
            mapping = _Mapping(self.descriptor, 0, access=mmap.ACCESS_READ)
            mapping.file, self._mapping = self, weakref.ref(mapping)
        return memoryview(mapping)[start : start + size]


def place_of(array: Any) -> tuple[BufferFile, int] | None:
    """The file and the start of the bytes of a NumPy array, if it is a `view` of them in order."""
    import numpy as np

    owner = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if not isinstance(owner, _Mapping) or not array.flags.c_contiguous:
        return None
    return owner.file, array.ctypes.data - np.frombuffer(owner, np.uint8).ctypes.data


def shared(file: BinaryIO) -> BufferFile:
    """The content of an input, for a worker to read. What is no plain file is copied."""
    if isinstance(file, (io.BufferedReader, io.BufferedRandom)):
        return BufferFile(os.dup(file.fileno()))
    copy = BufferFile()
    copy.append(iter(lambda: file.read(1 << 20), b""))
    return copy
