"""The order in which a signature takes its inputs. A `SignatureDef` itself is a map."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from skerry.frameworks.tensorflow.node_names import split_tensor_name
from skerry.frameworks.tensorflow.worker.libraries import CALLS, functions_of
from skerry.ir.diagnostics import Error

COLLECTION = "skerry.input_order"
"""The collection in which the models that we write record it."""
_VERSION = 1
_WRAPPER, _VERSION_1_GRAPH = "__inference_signature_wrapper", "__inference_pruned"


def recorded(orders: dict[str, list[str]]) -> bytes:
    return json.dumps({"version": _VERSION, "signatures": orders}).encode()


def input_order(meta: Any, name: str) -> list[str] | None:
    """The keys of the signature `name` in their order, or None if the model does not tell."""
    inputs = meta.signature_def[name].inputs
    if len(inputs) < 2:
        return list(inputs)
    order = _from_record(meta, name) if COLLECTION in meta.collection_def else _traced(meta, name)
    return order if sorted(order) == sorted(inputs) else None


def _from_record(meta: Any, name: str) -> list[str]:
    record = json.loads(meta.collection_def[COLLECTION].bytes_list.value[0])
    if record["version"] > _VERSION:
        raise Error("a newer Skerry wrote it: upgrade to read it")
    return list(record["signatures"].get(name, ()))


def _traced(meta: Any, name: str) -> list[str]:
    """`tf.saved_model.save` wraps the user's function in one that takes keywords, and calls it."""
    inputs = meta.signature_def[name].inputs
    keys = {split_tensor_name(port.name)[0]: key for key, port in inputs.items()}
    library = functions_of(meta.graph_def)
    nodes, callee, order = meta.graph_def.node, "", []
    while not callee or callee.startswith(_WRAPPER):
        calls = [node for node in nodes if node.op in CALLS and keys.keys() <= set(node.input)]
        if len(calls) != 1 or not keys:
            return []
        is_outermost, callee = not callee, calls[0].attr["f"].func.name
        function = library.pop(callee, None)
        if function is None or (is_outermost and not callee.startswith(_WRAPPER)):
            return []
        pairs = zip(function.signature.input_arg, calls[0].input, strict=False)
        keys = {argument.name: keys[edge] for argument, edge in pairs if edge in keys}
        nodes, order = function.node_def, list(keys.values())
    return [] if takes_dict(meta, callee) or callee.startswith(_VERSION_1_GRAPH) else order


def takes_dict(meta: Any, trace: str) -> bool:
    """Whether the function `trace` takes tensors as a dictionary, or as several keywords."""
    saved, library = meta.object_graph_def.concrete_functions, functions_of(meta.graph_def)

    def outline(name: str) -> tuple[str, list[str]]:
        return name.rpartition("_")[0], [port.name for port in library[name].signature.input_arg]

    # Saving traces a function again, and describes only that trace. The two differ in a number.
    twins = (name for name in saved if name in library and outline(name) == outline(trace))
    described = [trace] if trace in saved else twins
    return any(_has_dict(saved[name].canonicalized_input_signature) for name in described)


def _has_dict(structure: Any) -> bool:
    """Whether a `StructuredValue` has several tensors that only their keys tell apart."""
    fields = structure.dict_value.fields.values()
    return sum(map(_has_tensor, fields)) > 1 or any(map(_has_dict, _children(structure)))


def _has_tensor(structure: Any) -> bool:
    is_spec = (structure.WhichOneof("kind") or "").endswith("spec_value")
    return is_spec or any(map(_has_tensor, _children(structure)))


def _children(structure: Any) -> Iterator[Any]:
    yield from structure.dict_value.fields.values()
    yield from structure.list_value.values
    yield from structure.tuple_value.values
    yield from (pair.value for pair in structure.named_tuple_value.values)
