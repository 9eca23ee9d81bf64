"""The passes that come with Skerry, by flag. Each is imported only when it is used."""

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
"""TensorFlow's bridges to XLA, as lists of steps. Those with a prefix are borrowed."""


PASSES = {
    "tf-executor-tpu-v1-island-outlining": "tf.executor.tpu_v1_island_outlining",
    "xla-adjust-layout": "hlo.adjust_layout",
    "tf-group-by-dialect": "tf.group_by_dialect",
    "tf-merge-control-flow": "tf.control_flow.merge_control_flow",
    "mhlo-flatten-tuple": "hlo.mhlo_flatten_tuple",
    "tf-executor-graph-pruning": "tf.executor.graph_pruning",
    "tf-executor-island-coarsening": "tf.executor.island_coarsening",
    "tf-executor-tpu-v1-island-coarsening": "tf.executor.tpu_v1_island_coarsening",
    "tf-executor-tpu-v1-island-inlining": "tf.executor.tpu_v1_island_inlining",
    "tf-executor-gather-clusters": "tf.executor.gather_cluster_islands",
    "tf-executor-break-up-islands": "tf.executor.break_up_islands",
    "tf-executor-split-into-island-per-op": "tf.executor.split_into_island_per_op",
    "tf-executor-to-functional-conversion": "tf.executor.executor_to_functional",
    "tf-functional-to-executor-conversion": "tf.executor.functional_to_executor",
    "tf-functional-control-flow-to-regions": "tf.control_flow.control_flow_to_regions",
    "tf-region-control-flow-to-functional": "tf.control_flow.control_flow_to_functional",
    "tf-canonicalize-compile-and-replicate-attributes": "tf.clusters.canonicalize_marks",
    "tf-tpu-cluster-formation": "tf.clusters.cluster_formation",
    "tf-dissolve-clusters": "tf.clusters.dissolve_clusters",
    "tf-unify-predicates": "tf.control_flow.unify_predicates",
    "tf-device-cluster-outlining": "tf.clusters.cluster_outlining",
    "tf-device-constant-sinking": "tf.clusters.constant_sinking",
    "tf-tpu-prepare-bridge": "tf.clusters.prepare_bridge",
    "tf-tpu-validate-inputs": "tf.clusters.validate_inputs",
    "tf-tpu-validate-session-inputs": "tf.clusters.validate_session_inputs",
    "tf-xla-cluster-formation": "tf.clusters.xla_cluster_formation",
    "tf-tpu-sharding-identification": "tf.clusters.sharding_identification",
    "lower-clusters": "tf.lowering.lower_clusters",
    "verify-clustering-pass": "tf.clusters.verify_clustering",
    "tf-mark-ops-for-outside-compilation": "tf.host.mark_host_ops",
    "tf-extract-head-tail-outside-compilation": "tf.host.extract_head_and_tail",
    "tf-extract-outside-compilation": "tf.host.extract_host_ops",
    "tf-order-by-dialect": "tf.order_by_dialect",
    "to-stablehlo": "tf.lowering.to_stablehlo",
    "flatten-tuples": "hlo.remove_tuples",
    "expand-hlo-tuples": "hlo.expand_hlo_tuples",
    "upgrade-to-stablehlo": "hlo.upgrade_to_stablehlo",
    "inline-composites": "layers.inline_composites",
    "wrap-composites": "layers.wrap_composites",
    "simplify": "hlo.simplify",
    "optimize": "hlo.optimize",
    "fit": "fitting.fit",
    "fold-constants": "hlo.fold_constants",
    "to-precision": "precision.to_precision",
    "merge-conditionals": "general.merge_conditionals",
    "partition": "partition.partition",
    "externalize-weights": "weights.externalize_weights",
    "embed-weights": "weights.embed_weights",
    "inline": "general.inline_calls",
    "cse": "general.cse",
    "dce": "general.dce",
    "symbol-dce": "general.symbol_dce",
    "strip-debuginfo": "general.strip_debuginfo",
}
"""Modules of `skerry.passes`. The pass is the function with the module's own name."""

ALIASES = {"infeed-ops-xla-adjust-layout": "xla-adjust-layout"}

PIPELINES: dict[str, tuple[str, list[str]]] = {
    "to-clusters": (
        "Turn an imported graph into functions with region control flow and clusters.",
        [
            "tf-canonicalize-compile-and-replicate-attributes",
            PRUNING,
            "tf-executor-gather-clusters",
            "tf-executor-island-coarsening",
            "tf-executor-to-functional-conversion",
            "tf-tpu-cluster-formation",
            "tf-functional-control-flow-to-regions",
            "inline",
            "symbol-dce",
            "tf-unify-predicates",
        ],
    ),
    "to-executor": (
        "Turn functions back into graphs of one-op islands, with the control edges of effects.",
        [
            "tf-device-constant-sinking",
            "tf-region-control-flow-to-functional",
            "tf-dissolve-clusters",
            "tf-functional-to-executor-conversion",
            "tf-executor-break-up-islands",
        ],
    ),
    **BRIDGES,
}
"""Named pipelines: a summary, and the steps."""
