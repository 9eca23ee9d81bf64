"""The passes that come with Skerry, by flag. Each is imported only when it is used."""

from __future__ import annotations

from skerry.pipeline.bridges import BRIDGES, PRUNING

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
    "lower-clusters": "tf.clusters.lower_clusters",
    "verify-clustering-pass": "tf.clusters.verify_clustering",
    "tf-mark-ops-for-outside-compilation": "tf.host.mark_host_ops",
    "tf-extract-head-tail-outside-compilation": "tf.host.extract_head_and_tail",
    "tf-extract-outside-compilation": "tf.host.extract_host_ops",
    "tf-order-by-dialect": "tf.order_by_dialect",
    "to-stablehlo": "tf.to_stablehlo",
    "flatten-tuples": "hlo.remove_tuples",
    "expand-hlo-tuples": "hlo.expand_hlo_tuples",
    "upgrade-to-stablehlo": "hlo.upgrade_to_stablehlo",
    "inline-composites": "hlo.inline_composites",
    "wrap-composites": "hlo.wrap_composites",
    "simplify": "hlo.simplify",
    "fold-constants": "hlo.fold_constants",
    "merge-conditionals": "general.merge_conditionals",
    "partition": "general.partition",
    "externalize-weights": "general.externalize_weights",
    "embed-weights": "general.embed_weights",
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
