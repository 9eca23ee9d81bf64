"""Requests to a worker: pickles on a `multiprocessing` connection, which can carry open files."""

from __future__ import annotations

import io
import os
import pickle
import weakref
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any


class SharedFile:
    """Owns an open file. A worker is handed the file itself, and none of its bytes are sent."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)


class Request(pickle.Pickler):
    """It is pickled at once, so that what cannot be pickled leaves the connection as it is."""

    def __init__(self, content: object) -> None:
        self._pickled = io.BytesIO()
        self._files: list[SharedFile] = []
        super().__init__(self._pickled, pickle.HIGHEST_PROTOCOL)
        self.dump(content)

    def persistent_id(self, item: object) -> int | None:
        if not isinstance(item, SharedFile):
            return None
        self._files.append(item)
        return len(self._files) - 1

    def send(self, connection: Connection) -> None:
        connection.send(len(self._files))
        for file in self._files:
            send_handle(connection, file.descriptor, None)
            # That makes a socket object, which turns blocking off if there is a default timeout.
            os.set_blocking(connection.fileno(), True)
        connection.send_bytes(self._pickled.getbuffer())


class ReceivedRequest(pickle.Unpickler):
    """Waits for a request, whose content `load` then gives."""

    def __init__(self, connection: Connection) -> None:
        self._files = [SharedFile(recv_handle(connection)) for _ in range(connection.recv())]
        super().__init__(io.BytesIO(connection.recv_bytes()))

    def persistent_load(self, number: Any) -> SharedFile:
        return self._files[int(number)]
