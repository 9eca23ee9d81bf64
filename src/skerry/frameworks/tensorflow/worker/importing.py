"""GraphDefs as MLIR text."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python import pywrap_mlir

from skerry.dialects.tf.tf_type import Shape
from skerry.frameworks.tensorflow.served_model import ImportedGraph
from skerry.frameworks.tensorflow.worker import graph_surgery
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes, make_inert, with_own_names
from skerry.frameworks.tensorflow.worker.libraries import declare_effects
from skerry.ir.diagnostics import clip


def import_graph(
    data: bytes,
    is_text: bool,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shapes: Sequence[Shape | None] = (),
) -> ImportedGraph:
    """The graph between `inputs` and `outputs`, still without arguments and results."""
    graph = tf.compat.v1.GraphDef()
    if is_text:
        text_format.Parse(data, graph)
    else:
        graph.ParseFromString(data)
    declare_effects(graph)
    make_inert(all_nodes(graph))
    feeds = graph_surgery.cut(graph, inputs, outputs, shapes) if inputs or outputs or shapes else []
    notes = []
    if graph_surgery.has_version_1_control_flow(graph):
        try:
            return ImportedGraph(with_own_names(_functionalized(graph)), feeds, [], has_end=True)
        except tf.errors.OpError as error:
            reason = clip(error.message.strip().partition("\n")[0], 300)
            notes.append(f"its version 1 control flow stays, as TensorFlow says: {reason}")
    text = tf.mlir.experimental.convert_graph_def(graph, "", show_debug_info=True)
    return ImportedGraph(with_own_names(text), feeds, notes)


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
