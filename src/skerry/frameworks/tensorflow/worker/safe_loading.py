"""What a SavedModel may do while it is loaded: fill its variables and tables from its own folder.

TensorFlow's importer runs the model's restore op and its initializers. So all that they need is
first compared with a list of allowed ops, and a model that wants more is refused.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2
from tensorflow.python.framework import op_def_registry

from skerry.frameworks.tensorflow.node_names import split_tensor_name
from skerry.frameworks.tensorflow.own_files import is_own
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes, make_inert, only_computes
from skerry.frameworks.tensorflow.worker.libraries import CALLS, function_attributes, operands_of
from skerry.ir.diagnostics import Error, clip

_STATE_IN_MEMORY = re.compile(
    r"""VarHandleOp | VarIsInitializedOp | (Temporary)?Variable(V2)? | VariableShape
    | (Read|Assign|AssignAdd|AssignSub)VariableOp | DestroyResourceOp | DisableCopyOnRead
    | Resource(Gather|Scatter|StridedSlice)\w* | (Anonymous)?(Mutable)?(Dense)?HashTable\w*
    | LookupTable\w+ | InitializeTable(V2|FromDataset)? | \w*BoostedTrees\w+
    | Random(Uniform(Int)?|StandardNormal|Shuffle|Gamma|Poisson(V2)?) | \w*TruncatedNormal
    | Multinomial | Rng\w+ | StatelessRandom\w+ | Stateful(Uniform|StandardNormal)\w*
    | StatefulPartitionedCall | If | Case | While | Assert | CheckNumerics(V2)? | Print | Timestamp
    | TensorArray\w* | Stack(Push|Pop|Close)?(V2)? | Mutex(V2|Lock) | ConsumeMutexLock
    | (Tensor|TensorSlice|SparseTensorSlice|Range)Dataset | (Anonymous)?Iterator(V\d)?
    | MakeIterator | IteratorGetNext | IteratorToStringHandle | DummySeedGenerator
    """,
    re.VERBOSE,
)
_CHECKPOINT_READERS = ("Restore", "RestoreSlice", "RestoreV2")
_FILE_READERS = {
    "InitializeTableFromTextFile": 1,
    "InitializeTableFromTextFileV2": 1,
    "ReadFile": 0,
    "TextLineDataset": 0,
}
"""The operand that names the file."""
_CARRIERS = {"Identity": 1, "Pack": 1, "Reshape": 2, "TensorSliceDataset": 1}
"""With this many operands, the result holds only the strings of the first."""
_RULE = "Reading a model may only fill its variables and tables from its own folder"


def require_own_files(folder: str, meta: Any) -> None:
    """The checkpoint and the assets are read now or copied later, so they must be in `folder`."""
    for name in assets_of(meta).values():
        if os.path.isabs(name) or ".." in Path(name).parts or "://" in name:
            raise Error(f"its asset '{clip(name, 200)}' is outside its folder. {_RULE}")
    pending = [Path(folder, name) for name in ("variables", "assets", "assets.extra")]
    seen = set()
    for path in pending:  # The list grows as we go.
        target = os.path.realpath(path)
        if not is_own(path, folder):
            raise Error(
                f"'{path.relative_to(folder)}' is a link that leaves its folder. {_RULE}. "
                "If you trust the link, read a copy made with `cp -rL`"
            )
        if path.is_dir() and target not in seen:
            seen.add(target)
            pending += path.iterdir()


def confine_loading(folder: str, meta: Any, initializers: Sequence[str], ends: list[str]) -> None:
    """Refuse `meta` unless its loading is harmless, and make the rest of its graph inert.

    `ends` are the nodes that its signatures feed and fetch.
    """
    graph = meta.graph_def
    assets = pin_assets(folder, meta, ends)
    checkpoint = os.path.join(folder, "variables", "variables")
    check = _Check(graph, folder, checkpoint)
    saver = meta.saver_def
    restore = [split_tensor_name(saver.restore_op_name)[0]]
    check.run(restore, assets | {split_tensor_name(saver.filename_tensor_name): checkpoint})
    # The importer also fetches each variable and table, some by their shared names.
    owners = [node for node in all_nodes(graph) if re.search("^Var|HashTable", node.op)]
    fetched = [node.name for node in graph.node if re.search("^Var|HashTable", node.op)]
    fetched += [split_tensor_name(_string(node, "shared_name"))[0] for node in owners]
    check.run([*initializers, *fetched], assets)
    make_inert(node for node in all_nodes(graph) if id(node) not in check.readers)


def _string(node: Any, name: str) -> str:
    return os.fsdecode(node.attr[name].s) if name in node.attr else ""


def assets_of(meta: Any) -> dict[str, str]:
    """The file for each tensor that a loader feeds."""
    found = list(meta.asset_file_def)
    if not found and "saved_model_assets" in meta.collection_def:
        packed = meta.collection_def["saved_model_assets"].any_list.value
        found = [meta_graph_pb2.AssetFileDef.FromString(item.value) for item in packed]
    files = {asset.tensor_info.name: asset.filename for asset in found}
    if any(files[asset.tensor_info.name] != asset.filename for asset in found):
        raise Error("it has two assets for one tensor")
    return files


def pin_assets(folder: str, meta: Any, ends: list[str]) -> dict[tuple[str, int], str]:
    """Make sure that what stands for an asset can be no other path. Returns those tensors.

    Version 1 has a constant with the path that the file once had. Version 2 stores the path in a
    variable, which any other op might change, so the initializers get it directly.
    """
    graph, paths = meta.graph_def, {}
    nodes = {node.name: node for node in graph.node}
    for tensor, name in assets_of(meta).items():
        node = nodes.get(split_tensor_name(tensor)[0])
        if node is not None and node.op in ("Const", "Placeholder"):
            paths[node.name, 0] = path = os.path.join(folder, "assets", name)
            if node.op == "Const":
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(os.fsencode(path)))
    stores = [node.input for node in graph.node if node.op == "AssignVariableOp"]
    held = {store[0]: store[1] for store in stores if split_tensor_name(store[1]) in paths}
    served = needed_by(graph, [name for name in ends if name in nodes]) if held else set()
    for node in graph.node:
        if node.op == "ReadVariableOp" and node.input[0] in held and node.name not in served:
            node.op, node.input[0] = "Identity", held[node.input[0]]
            node.attr["T"].CopyFrom(node.attr["dtype"])
            del node.attr["dtype"]
    return paths


class _Check:
    """Visits the nodes that a run needs, and follows the strings that are known beforehand."""

    def __init__(self, graph: Any, folder: str, checkpoint: str) -> None:
        self._graph, self._folder, self._checkpoint = graph, folder, checkpoint
        self._functions = {function.signature.name: function for function in graph.library.function}
        if len(self._functions) < len(graph.library.function):
            raise Error("it has two functions of one name")
        self._visited: set[tuple[str, tuple[str | None, ...]]] = set()
        self.readers: dict[int, Any] = {}
        """The nodes that may read their files, by identity."""

    def run(self, roots: Sequence[str], feeds: dict[tuple[str, int], str]) -> None:
        names = {node.name for node in self._graph.node}
        needed = needed_by(self._graph, [name for name in roots if name in names])
        self._visit([node for node in self._graph.node if node.name in needed], feeds)

    def _visit(self, body: Sequence[Any], given: dict[tuple[str, int], Any]) -> None:
        nodes = {node.name: node for node in body}
        if len(nodes) < len(body):
            raise Error("it has two nodes of one name")

        @cache
        def known(edge: str) -> str | None:
            # In a function, an edge is an argument's name or "node:output:index".
            if (tensor := split_tensor_name(edge)) in given:
                return given[tensor]  # type: ignore[no-any-return]
            node = nodes.get(edge.partition(":")[0])
            if node is not None and node.op == "Const" and "value" in node.attr:
                value = node.attr["value"].tensor
                is_scalar = len(value.string_val) == 1 and not value.tensor_shape.dim
                is_plain = is_scalar and not value.tensor_content
                return os.fsdecode(value.string_val[0]) if is_plain else None
            if node is None or any(attr.placeholder for attr in node.attr.values()):
                return None
            operands = operands_of(node)
            if _CARRIERS.get(node.op) == len(operands):
                return known(operands[0])
            parts = [known(operand) for operand in operands] if node.op == "StringJoin" else [None]
            return None if None in parts else _string(node, "separator").join(map(str, parts))

        for node in body:
            operands = operands_of(node)
            if node.op in _CHECKPOINT_READERS:
                if (path := known(operands[0])) != self._checkpoint:
                    raise _outside(node, path)
            elif node.op in _FILE_READERS:
                path = known(operands[_FILE_READERS[node.op]])
                if path is None or not self._is_own(path):
                    raise _outside(node, path)
                self.readers[id(node)] = node
            elif not self._is_allowed(node):
                raise Error(f"loading it would run {_described(node)}. {_RULE}")
            if node.op in self._functions:
                self._enter(node.op, tuple(map(known, operands)))
            passed = operands if node.op in CALLS else []
            if node.op == "FlatMapDataset":  # That is how a dataset of lines gets its file.
                passed = operands[:1]
            for attr, value in node.attr.items():
                names = [function.name for function in function_attributes(value)]
                is_callee = attr == "f" and names == [value.func.name]
                for name in names:
                    self._enter(name, tuple(map(known, passed)) if is_callee else ())

    def _is_own(self, path: str) -> bool:
        is_plain = os.path.isabs(path) and ".." not in Path(path).parts
        return is_plain and is_own(path, self._folder)

    def _is_allowed(self, node: Any) -> bool:
        definition = op_def_registry.get(node.op)
        if definition is None:
            if node.op not in self._functions:
                raise Error(f"it needs {_described(node)}, which this TensorFlow does not have")
            return True
        if node.op == "PrintV2":
            return _string(node, "output_stream") == "stderr" or "output_stream" not in node.attr
        if node.op == "SymbolicGradient":  # It runs a function that it does not name.
            return False
        return only_computes(definition) or bool(_STATE_IN_MEMORY.fullmatch(node.op))

    def _enter(self, name: str, arguments: tuple[str | None, ...]) -> None:
        if (name, arguments) in self._visited:
            return
        self._visited.add((name, arguments))
        function = self._functions.get(name)
        if function is None:
            raise Error(f"it calls the function '{clip(name)}', which it does not have")
        parameters = function.signature.input_arg
        given: dict[tuple[str, int], str | None] = {(p.name, 0): None for p in parameters}
        if not any(p.number_attr or p.type_list_attr for p in parameters):
            given |= zip(list(given), arguments, strict=False)
        self._visit(function.node_def, given)
        # TensorFlow may run any function that implements the same interface in this one's place.
        if interface := _string(function, "api_implements"):
            for other, twin in self._functions.items():
                if _string(twin, "api_implements") == interface:
                    self._enter(other, ())


def _described(node: Any) -> str:
    return f"the op '{clip(node.op)}' of the node '{clip(node.name, 200)}'"


def _outside(node: Any, path: str | None) -> Error:
    file = "a file whose name is computed" if path is None else f"'{clip(path, 200)}'"
    return Error(
        f"loading it would have {_described(node)} read {file}. {_RULE}: "
        "save it with that file as an asset"
    )
