"""GraphDefs as MLIR text."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python import pywrap_mlir

from skerry.dialects.tf.tf_type import Shape
from skerry.frameworks.handoff import LEAST_BYTES, Extent, store
from skerry.frameworks.tensorflow.served_model import WEIGHT_NUMBER, ImportedGraph
from skerry.frameworks.tensorflow.worker import graph_surgery
from skerry.frameworks.tensorflow.worker.eager import PLAIN_NUMBERS
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes, make_inert, with_own_names
from skerry.frameworks.tensorflow.worker.libraries import declare_effects
from skerry.ir.buffer_file import BufferFile
from skerry.ir.diagnostics import clip

_WEIGHT_TYPES = {
    dtype.as_datatype_enum: dtype
    for dtype in map(tf.as_dtype, PLAIN_NUMBERS)
    if dtype not in (tf.int32, tf.int64)
}


def import_graph_file(
    file: BufferFile,
    is_text: bool,
    inputs: Sequence[str],
    outputs: Sequence[str],
    shapes: Sequence[Shape | None],
) -> ImportedGraph:
    """The graph between `inputs` and `outputs`, still without arguments and results."""
    graph = tf.compat.v1.GraphDef()
    parse = partial(text_format.Parse, message=graph) if is_text else graph.ParseFromString
    parse(file.read(0, os.fstat(file.descriptor).st_size))
    return import_graph(graph, inputs, outputs, shapes, takes_weights=True)


def import_graph(
    graph: Any,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shapes: Sequence[Shape | None] = (),
    takes_weights: bool = False,
) -> ImportedGraph:
    declare_effects(graph)
    make_inert(all_nodes(graph))
    feeds = graph_surgery.cut(graph, inputs, outputs, shapes) if inputs or outputs or shapes else []
    notes, weights = [], _take_large_constants(graph) if takes_weights else []
    if graph_surgery.has_version_1_control_flow(graph):
        try:
            return ImportedGraph(with_own_names(_functionalized(graph)), feeds, [], True, weights)
        except tf.errors.OpError as error:
            reason = clip(error.message.strip().partition("\n")[0], 300)
            notes.append(f"its version 1 control flow stays, as TensorFlow says: {reason}")
    text = tf.mlir.experimental.convert_graph_def(graph, "", show_debug_info=True)
    return ImportedGraph(with_own_names(text), feeds, notes, False, weights)


def _take_large_constants(graph: Any) -> list[tuple[Extent, Shape]]:
    """Make a placeholder of each, since the importer prints all values.

    Zeros would not do: shapes may be inferred from them. So constants that may be sizes stay.
    """
    file, weights = BufferFile(), list[tuple[Extent, Shape]]()
    for node in graph.node:
        node.attr.pop(WEIGHT_NUMBER, None)
        if node.op != "Const" or node.input or not {"dtype", "value"} <= set(node.attr):
            continue
        tensor = node.attr["value"].tensor
        data, shape = tensor.tensor_content, tuple(axis.size for axis in tensor.tensor_shape.dim)
        dtype = _WEIGHT_TYPES.get(tensor.dtype) if node.attr["dtype"].type == tensor.dtype else None
        is_whole = dtype is not None and len(data) == math.prod(shape) * dtype.size
        if is_whole and len(data) >= LEAST_BYTES and min(shape) > 0:
            node.op, node.attr[WEIGHT_NUMBER].i = "Placeholder", len(weights)
            node.attr["shape"].shape.CopyFrom(tensor.tensor_shape)
            del node.attr["value"]
            weights.append((store(file, data), shape))
    return weights


def _functionalized(graph: Any) -> str:
    """Only the importer of SavedModels can be asked for this, so the graph poses as one."""
    model = saved_model_pb2.SavedModel()
    meta = model.meta_graphs.add(graph_def=graph, meta_info_def={"tags": ["serve"]})
    end = meta.signature_def["main"].outputs["end"]
    end.name, end.dtype = f"{graph_surgery.add_end(meta.graph_def)}:0", tf.bool.as_datatype_enum
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "saved_model.pb"), "wb") as file:
            file.write(model.SerializeToString())
        convert = pywrap_mlir.experimental_convert_saved_model_v1_to_mlir_lite
        return str(convert(folder, "", "serve", upgrade_legacy=True, show_debug_info=True))
