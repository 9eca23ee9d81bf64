"""Messages to and from a worker: pickles on a connection that can carry open files."""

from __future__ import annotations

import io
import os
import pickle
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

from skerry.ir.buffer_file import BufferFile


class Message(pickle.Pickler):
    """It is pickled at once, so that what cannot be pickled leaves the connection as it is.

    The other side is handed a `BufferFile` itself, and none of its bytes are sent.
    """

    def __init__(self, content: object) -> None:
        self._pickled = io.BytesIO()
        self._files: dict[BufferFile, int] = {}
        super().__init__(self._pickled, pickle.HIGHEST_PROTOCOL)
        self.dump(content)

    def persistent_id(self, item: object) -> int | None:
        if not isinstance(item, BufferFile):
            return None
        return self._files.setdefault(item, len(self._files))

    def send(self, connection: Connection) -> None:
        connection.send(len(self._files))
        for file in self._files:
            send_handle(connection, file.descriptor, None)
            # That makes a socket object, which turns blocking off if there is a default timeout.
            os.set_blocking(connection.fileno(), True)
        connection.send_bytes(self._pickled.getbuffer())


class ReceivedMessage(pickle.Unpickler):
    """Waits for a message, whose content `load` then gives."""

    def __init__(self, connection: Connection) -> None:
        self._files = [BufferFile(recv_handle(connection)) for _ in range(connection.recv())]
        super().__init__(io.BytesIO(connection.recv_bytes()))

    def persistent_load(self, number: Any) -> BufferFile:
        return self._files[int(number)]
