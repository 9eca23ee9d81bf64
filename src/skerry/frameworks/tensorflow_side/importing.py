"""GraphDefs and SavedModels as MLIR text."""

from __future__ import annotations


def import_graph(data: bytes, is_text: bool) -> str:
    import tensorflow as tf

    graph = data.decode() if is_text else tf.compat.v1.GraphDef.FromString(data)
    return str(tf.mlir.experimental.convert_graph_def(graph, "", show_debug_info=True))


def import_saved_model(folder: str) -> str:
    """By its signatures, which every version of the format has, or else by its objects."""
    import tensorflow as tf
    from tensorflow.python.saved_model.loader_impl import parse_saved_model

    graphs = parse_saved_model(folder).meta_graphs
    served = [graph for graph in graphs if "serve" in graph.meta_info_def.tags]
    graph = (served or graphs)[0]
    if graph.HasField("object_graph_def") and set(graph.signature_def) <= {"__saved_model_init_op"}:
        return str(tf.mlir.experimental.convert_saved_model(folder, "", show_debug_info=True))
    text = tf.mlir.experimental.convert_saved_model_v1(
        folder,
        exported_names="",
        tags=",".join(graph.meta_info_def.tags),
        lift_variables=True,
        include_variables_in_initializers=False,
        upgrade_legacy=True,
        show_debug_info=True,
    )
    return str(text)
