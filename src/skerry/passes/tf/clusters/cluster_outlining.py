"""`--tf-device-cluster-outlining`."""

from __future__ import annotations

from skerry.analysis.structure import innermost_first
from skerry.build.builder import Builder
from skerry.ir.attributes import SymbolRef
from skerry.ir.captures import region_captures
from skerry.ir.core import Module
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.clusters.cluster_marks import OUTLINED_NAME
from skerry.rewrite.outline import PRIVATE, outline_region


def cluster_outlining(module: Module) -> None:
    """Move the body of each `tf_device.cluster` to a function that a `tf_device.cluster_func` runs.

    The function is private, and takes the captured values in order of first use. It is called
    `_func`, or what the cluster's `_cluster_outlined_function_name` says, with a number added if
    that is taken. The new op keeps the cluster's other attributes.
    """
    tables = SymbolTables()
    for cluster in innermost_first(module, "tf_device.cluster"):
        table = tables.around(cluster)
        name = table.unique_name(cluster.string_attr(OUTLINED_NAME) or "_func")
        inputs = region_captures(cluster.regions)
        table.insert(outline_region(cluster.regions[0], name, PRIVATE, inputs))
        attrs = cluster.attrs.updated({OUTLINED_NAME: None, "func": SymbolRef(name)})
        builder = Builder.before(cluster)
        cluster.replace_with(
            builder.create("tf_device.cluster_func", inputs, cluster.result_types, attrs)
        )
