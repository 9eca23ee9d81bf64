"""TensorFlow's bridges to XLA, as lists of steps. Those with a prefix are borrowed."""

from __future__ import annotations

_TO_KEEP = "tf.TPUReplicateMetadata,tf.TPUCompilationResult,tf.TPUReplicatedOutput"
PRUNING = f"tf-executor-graph-pruning{{ops-to-preserve={_TO_KEEP} keep-fetchable=true}}"
"""Nodes that nothing fetches never run in a graph, but would in a function."""

_REPLICATED = [
    PRUNING,
    "tf-executor-gather-clusters",
    "tf-executor-to-functional-conversion",
    "tensorflow:tf-guarantee-all-funcs-one-use",
    "tensorflow:tf-shape-inference",
    "tensorflow:tf-tpu-partitioned-op-conversion",
    "tensorflow:tf-tpu-reorder-replicate-partitioned-inputs",
    "tensorflow:tf-decompose-reduce-dataset",
    "tf-tpu-cluster-formation",
    "tensorflow:tf-guarantee-all-funcs-one-use",
    "tensorflow:tf-tpu-cleanup-cluster-attributes",
    "tensorflow:tf-device-attribute-to-launch",
    "tensorflow:canonicalize",
    "tensorflow:tf-device-decompose-resource-ops-in-cluster",
    "tensorflow:tf-tpu-host-computation-expansion",
    "tensorflow:tf-tpu-update-embedding-enqueue-op-inputs",
    "tensorflow:tf-launch-to-device-attribute",
    "tf-functional-control-flow-to-regions",
    "inline",
    "symbol-dce",
    "tensorflow:tf-drop-while-shape-invariant-in-device-cluster",
    "tensorflow:tf-shape-inference",
    "tensorflow:canonicalize",
    "tensorflow:tf-tpu-cleanup-cluster-attributes",
    "tensorflow:tf-resource-op-lifting",
    "tensorflow:canonicalize",
    "cse",
    "tf-merge-control-flow",
    "tf-mark-ops-for-outside-compilation",
    "tf-extract-head-tail-outside-compilation",
    "tf-extract-outside-compilation",
    "tensorflow:verify-no-outside-compilation-markers",
    "tf-device-constant-sinking",
    "tensorflow:tf-resource-device-inference",
    "tf-device-cluster-outlining",
    "tensorflow:tf-tpu-resource-read-for-write",
    "tensorflow:tf-device-mark-input-output-aliases",
    "tf-tpu-sharding-identification",
    "tensorflow:tf-tpu-resource-partition",
    "tensorflow:tf-annotate-parameter-replication",
    "tensorflow:tf-rewrite-tpu-embedding-ops",
    "tensorflow:tf-tpu-annotate-dynamic-shape-inputs",
    "tensorflow:tf-hoist-replicate-invariant-resource-writes",
    "verify-clustering-pass",
]

_TPU = [
    "tf-tpu-prepare-bridge",
    "tf-tpu-validate-inputs",
    "tf-canonicalize-compile-and-replicate-attributes",
    *_REPLICATED,
]

_TPU_V1 = [
    "tf-tpu-prepare-bridge",
    "tf-tpu-validate-session-inputs",
    "tf-canonicalize-compile-and-replicate-attributes",
    "tensorflow:tf-guarantee-all-funcs-one-use",
    "tensorflow:tf-shape-inference",
    "tf-executor-tpu-v1-island-coarsening",
    "tf-executor-tpu-v1-island-outlining",
    *[f"builtin.module(builtin.module({step}))" for step in _REPLICATED],
    "tf-executor-tpu-v1-island-inlining",
]

_XLA = [
    "tensorflow:tf-xla-validate-inputs",
    "tf-canonicalize-compile-and-replicate-attributes",
    "tf-executor-graph-pruning{keep-fetchable=true}",
    "tf-executor-to-functional-conversion",
    "tensorflow:tf-guarantee-all-funcs-one-use",
    "tensorflow:tf-shape-inference",
    "tf-xla-cluster-formation",
    "tensorflow:canonicalize",
    "tensorflow:tf-device-decompose-resource-ops-in-cluster",
    "tensorflow:tf-shape-inference",
    "tensorflow:canonicalize",
    "tensorflow:inline",
    "tensorflow:tf-resource-op-lifting",
    "symbol-dce",
    "tf-device-cluster-outlining",
    "verify-clustering-pass",
]

BRIDGES = {
    "tpu-bridge": ("Split a TPU graph into outlined clusters and the host's work.", _TPU),
    "tpu-bridge-v1": ("Run the TPU bridge on the TPU islands of a session's graph.", _TPU_V1),
    "xla-bridge": ("Make an outlined cluster of each call of a `jit_compile` function.", _XLA),
}
