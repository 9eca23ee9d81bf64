"""Keeping TensorFlow from evaluating ops that reach outside the process.

Its importers and passes evaluate any op that its registry calls stateless, and that includes
`DebugIdentity`, which writes files, and `MatchingFiles`, which lists them. So TensorFlow gets such
an op under the name of a stateful twin, and the op has its own name again in the text that returns.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.framework import op_def_registry

_TWIN = "SkerryInert"

# A stateless op can name a file or a host only with a string. These are known to take their strings
# as data or as settings.
_HARMLESS_OPS = re.compile(
    r"""_Mkl\w+ | _Fused\w+ | Xla\w+ | DTensor\w+ | TPUReplicateMetadata | Relayout | CopyToMesh
    | (Ref)?Enter | PartitionedCall | BatchFunction | Unbatch(Grad)? | PyFuncStateless
    | String\w+ | AsString | Substr | (Static)?Regex\w+ | Unicode\w+ | (Reduce|UnsortedSegment)Join
    | Parse\w*Example\w* | ParseTensor | DeserializeManySparse | Fingerprint | SdcaFprint
    | Decode(AndCropJpeg|Base64|Bmp|CSV|Compressed|Gif|Image|JSONExample|Jpeg|Jxl|Png|Wav|WebP)
    | Decode(Padded)?Raw | Encode(Base64|Jpeg) | ExtractJpegShape | ExtractGlimpse(V2)?
    | ImageProjectiveTransformV\d | ScaleAndTranslate(Grad)? | DataFormat\w+ | Einsum
    | UniformQuantizedConvolution(Hybrid)? | RaggedTensorToTensor | (Ragged|Sparse)Cross(V2)?
    | \w+SetOperation | TensorArray\w+ | PreventGradient | ShardedFile(name|spec) | CustomAggregator
    | (Audio|Histogram|Image|Merge|Scalar|Tensor)Summary(V2)? | DestroyTemporaryVariable
    | (Split|Merge)DedupData | \w+SparseCore\w+ | (Options|Optimize|Rewrite)Dataset(V2)?
    | BoostedTrees\w+
    """,
    re.VERBOSE,
)
_HARMLESS_STRINGS = ("bad_indices_policy", "cardinality_options", "deterministic", "metadata")


def only_computes(definition: Any) -> bool:
    """Whether the op with this `OpDef` has no state, and no way to name anything outside."""
    if definition.is_stateful:
        return False
    strings = [
        operand.name
        for operand in definition.input_arg
        if operand.type == types_pb2.DT_STRING and not operand.is_ref  # a reference is a handle
    ]
    strings += [
        attr.name
        for attr in definition.attr
        if "string" in attr.type and not attr.allowed_values.list.s
    ]
    is_harmless = all(name in _HARMLESS_STRINGS for name in strings)
    return is_harmless or bool(_HARMLESS_OPS.fullmatch(definition.name))


def all_nodes(graph: Any) -> list[Any]:
    """The nodes of a `GraphDef` and of its functions."""
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]


def make_inert(nodes: Iterable[Any]) -> None:
    for node in nodes:
        if _needs_twin(node.op):
            node.op = _registered_twin(node.op)


def inert_text(text: str) -> str:
    """As `make_inert`, for MLIR. There, an op that TensorFlow lacks has unknown effects."""
    for kind in set(re.findall(r'"tfg?\.(\w+)"\(', text)):
        if _needs_twin(kind):
            text = re.sub(rf'("tfg?\.)({kind}"\()', rf"\1{_TWIN}\2", text)
    return text


def with_own_names(text: str) -> str:
    return text.replace(_TWIN, "")


@cache
def _needs_twin(kind: str) -> bool:
    definition = op_def_registry.get(kind)
    if definition is None or definition.is_stateful or not definition.output_arg:
        return False  # nothing evaluates it for its results
    return not only_computes(definition)


@cache
def _registered_twin(kind: str) -> str:
    from tensorflow.lite.python.convert import register_custom_opdefs

    twin = op_def_pb2.OpDef()
    twin.CopyFrom(op_def_registry.get(kind))
    twin.name, twin.is_stateful = _TWIN + kind, True
    register_custom_opdefs([str(twin)])
    return str(twin.name)
