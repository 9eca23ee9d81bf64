"""`--tf-mark-ops-for-outside-compilation`."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import blocks_of
from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.tf_type import is_variant
from skerry.dialects.tf.xla_support import holds_strings, is_compilable
from skerry.ir.core import Module, Operation
from skerry.passes.partition.op_lists import is_listed, read_op_list
from skerry.passes.tf.clusters.cluster_marks import CLUSTER, OUTSIDE_COMPILATION
from skerry.passes.tf.host.host_marks import is_marked, mark, spread_marks


@declares(Contract(adds=[OUTSIDE_COMPILATION]))
def mark_host_ops(
    module: Module,
    *,
    supported: Sequence[str | PathLike[str]] = (),
    unsupported: Sequence[str | PathLike[str]] = (),
) -> None:
    """Mark the ops in a `tf_device.cluster` that XLA cannot compile, to run them on the host.

    Those are the `tf` ops without an XLA kernel, the ops on strings, and the calls of functions
    that hold either. They get `_xla_outside_compilation`, or are an error unless the cluster has
    `allow_soft_placement`. A variant cannot be sent, so an op that shares one with a marked op is
    marked too.

    - `supported`: the ops that the device runs, in place of XLA's list. Constants and control flow
      need not be listed.
    - `unsupported`: ops that it does not run, though they are on that list.

    Both take names, globs and files, as `--partition` does.
    """
    support = _Support(module, read_op_list(supported), read_op_list(unsupported))
    found = {cluster: support.lacking_in(cluster) for cluster in module.walk(CLUSTER)}
    for cluster, ops in found.items():
        if ops and not cluster.int_attr("allow_soft_placement"):
            raise ops[0].error(
                "cannot be compiled for the device: put it in tf.tpu.outside_compilation, or "
                "call tf.config.set_soft_device_placement(True) to have it moved to the host"
            )
    for cluster, ops in found.items():
        for op in filter(is_marked, cluster.descendants()):
            mark(op, "")
        for number, op in enumerate(ops):
            mark(op, f"auto{number}")
        spread_marks(cluster, lambda value: is_variant(value.type), through_regions=False)


class _Support:
    def __init__(self, module: Module, allowed: list[str], refused: list[str]) -> None:
        self._calls = CallGraph(module)
        self._allowed = allowed
        self._refused = refused
        self._names: dict[str, bool] = {}
        self._functions: dict[Operation, bool] = {}

    def lacking_in(self, parent: Operation) -> list[Operation]:
        """The outermost ops in `parent` that the device cannot run and that are not yet marked."""
        found = []
        for block in blocks_of(parent):
            for op in block.ops:
                if not is_marked(op) and not op.is_terminator:
                    found += self.lacking_in(op) if self._runs(op) else [op]
        return found

    def _runs(self, op: Operation) -> bool:
        if op.dialect == "tf":
            if op.name not in self._names:
                self._names[op.name] = self._is_listed(op)
            # XLA drops an assertion, so its message is no reason to leave the device.
            types = () if op.name == "tf.Assert" else (*op.operand_types, *op.result_types)
            if not self._names[op.name] or any(map(holds_strings, types)):
                return False
        return all(map(self._runs_function, self._calls.callees(op)))

    def _is_listed(self, op: Operation) -> bool:
        if is_listed(op.name, self._refused):
            return False
        if not self._allowed or op.record.control is not None or op.name == "tf.Const":
            return is_compilable(op.name)
        return is_listed(op.name, self._allowed)

    def _runs_function(self, function: Operation) -> bool:
        for cycle in self._calls.bottom_up(function, self._functions):
            self._functions.update(dict.fromkeys(cycle, True))
            runs = not any(map(self.lacking_in, cycle))
            self._functions.update(dict.fromkeys(cycle, runs))
        return self._functions[function]
