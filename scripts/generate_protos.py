"""Writes the schemas of the protos that Skerry reads and writes, from the installed TensorFlow.

python scripts/generate_protos.py
"""

from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tensorflow.compiler.xla.service import hlo_pb2
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf.tpu import topology_pb2

PATH = Path(__file__).parent.parent / "src" / "skerry" / "syntax" / "protos.binpb"


def add(file, files):
    """A file must come after those that it imports."""
    for dependency in file.dependencies:
        add(dependency, files)
    if all(known.name != file.name for known in files):
        file.CopyToProto(files.add())
        files[-1].ClearField("options")


schemas = FileDescriptorSet()
for module in (graph_pb2, topology_pb2, hlo_pb2):
    add(module.DESCRIPTOR, schemas.file)
PATH.write_bytes(schemas.SerializeToString(deterministic=True))
