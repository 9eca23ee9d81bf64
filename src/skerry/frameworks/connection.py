"""Messages to and from a worker: pickles on a connection that can carry open files."""

from __future__ import annotations

import io
import os
import pickle
import sys
from contextvars import ContextVar
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

from skerry.ir.buffer_file import ALIGNMENT, BufferFile, place_of

_LARGE = 1 << 20
_WORTH_MAPPING = 1 << 14
_handed_files: ContextVar[list[BufferFile]] = ContextVar("files of the message being loaded")


class Message(pickle.Pickler):
    """It is pickled at once, so that what cannot be pickled leaves the connection as it is.

    The other side is handed a `BufferFile` itself, and none of its bytes are sent. So it is with
    a large array that lies in one. Any other goes after the pickle, straight from its memory.
    """

    def __init__(self, content: object) -> None:
        self._pickled = io.BytesIO()
        self._files: list[BufferFile] = []
        self._buffers: list[memoryview] = []
        callback = partial(_stays_in_pickle, self._buffers)
        super().__init__(self._pickled, pickle.HIGHEST_PROTOCOL, buffer_callback=callback)
        self.dump(content)

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, BufferFile):  # `persistent_id` would be asked of each number too.
            self._files.append(item)
            return _handed_file, (len(self._files) - 1,)
        # NumPy itself would copy an array of a type such as bf16 into the pickle.
        np = sys.modules.get("numpy")
        if type(item) is not getattr(np, "ndarray", None):
            return NotImplemented
        if item.nbytes < _WORTH_MAPPING or item.dtype.hasobject:
            return NotImplemented
        if (place := place_of(item)) is not None:
            return _mapped_array, (*place, item.nbytes, item.dtype, item.shape)
        if item.nbytes < _LARGE:
            return NotImplemented
        return _array, (pickle.PickleBuffer(item.ravel().view("uint8")), item.dtype, item.shape)

    def send(self, connection: Connection) -> None:
        connection.send((len(self._files), [buffer.nbytes for buffer in self._buffers]))
        for file in self._files:
            send_handle(connection, file.descriptor, None)
            # That makes a socket object, which turns blocking off if there is a default timeout.
            os.set_blocking(connection.fileno(), True)
        connection.send_bytes(self._pickled.getbuffer())
        for rest in self._buffers:
            while rest:
                rest = rest[os.write(connection.fileno(), rest[:_LARGE]) :]


class ReceivedMessage(pickle.Unpickler):
    """Waits for a message, whose content `load` then gives."""

    def __init__(self, connection: Connection) -> None:
        file_count, sizes = connection.recv()
        self._files = [BufferFile(recv_handle(connection)) for _ in range(file_count)]
        pickled = io.BytesIO(connection.recv_bytes())
        super().__init__(pickled, buffers=[_received(connection, size) for size in sizes])

    def load(self) -> Any:
        token = _handed_files.set(self._files)
        try:
            return super().load()
        finally:
            _handed_files.reset(token)


def _handed_file(number: int) -> BufferFile:
    return _handed_files.get()[number]


def _stays_in_pickle(others: list[memoryview], buffer: pickle.PickleBuffer) -> bool:
    if buffer.raw().nbytes < _LARGE:
        return True
    others.append(buffer.raw())
    return False


def _received(connection: Connection, size: int) -> memoryview:
    """The next `size` bytes, aligned so that XLA need not copy them."""
    import numpy as np

    room = np.empty(size + ALIGNMENT, np.uint8)
    rest = buffer = room[-room.ctypes.data % ALIGNMENT :][:size].data
    while rest:
        if not (count := os.readv(connection.fileno(), [rest[:_LARGE]])):
            raise EOFError
        rest = rest[count:]
    return buffer


def _array(buffer: memoryview, dtype: Any, shape: tuple[int, ...]) -> Any:
    import numpy as np

    return np.frombuffer(buffer, dtype).reshape(shape)


def _mapped_array(file: BufferFile, start: int, size: int, dtype: Any, shape: Any) -> Any:
    return _array(file.view(start, size), dtype, shape)
