"""TensorFlow's and XLA's protos, without either: their own classes come only with all the rest.

scripts/generate_protos.py writes the schemas. They are in a pool of their own, so that a process
may import TensorFlow too.
"""

from __future__ import annotations

import os
from functools import cache
from typing import Any, TypeAlias

from skerry.ir.strings import to_bytes

Proto: TypeAlias = Any
"""A message. Its class is made at run time, so no type checker knows its fields."""


@cache
def proto_class(name: str) -> Any:
    """`name` has its package, as in "tensorflow.GraphDef"."""
    from google.protobuf.message_factory import GetMessageClass

    return GetMessageClass(_pool().FindMessageTypeByName(name))


def parse_proto(name: str, data: str | bytes) -> Proto:
    """Raises `ValueError` if `data`, which may be an attribute's string, is no such message."""
    from google.protobuf.message import DecodeError

    try:
        return proto_class(name).FromString(to_bytes(data) if isinstance(data, str) else data)
    except DecodeError as error:
        raise ValueError(str(error)) from None


@cache
def _pool() -> Any:
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from google.protobuf.descriptor_pool import DescriptorPool

    with open(os.path.join(os.path.dirname(__file__), "protos.binpb"), "rb") as schemas:
        files = FileDescriptorSet.FromString(schemas.read()).file
    pool = DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool
