"""`--tf-xla-cluster-formation`."""

from __future__ import annotations

from skerry.analysis.annotations import cluster_name
from skerry.analysis.calls import CallGraph
from skerry.checker.contract import Contract, declares
from skerry.dialects.tf.marks import ENTRY_MARKS
from skerry.ir.attributes import TRUE, Attribute, DictAttr, StringAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables, symbol_name, visibility
from skerry.passes.tf.clusters.cluster_marks import CLUSTER, COMPILE_DEVICE_TYPE, OUTLINED_NAME
from skerry.rewrite.edits import wrap_ops

_CALLS = ("tf.PartitionedCall", "tf.StatefulPartitionedCall")


@declares(
    Contract(
        changes=["_cluster_outlined_function_name", "allow_soft_placement", "tf._XlaMustCompile"]
    )
)
def xla_cluster_formation(module: Module) -> None:
    """Wrap each outermost call with `_xla_compile_device_type` in a `tf_device.cluster`.

    Those are the calls of `jit_compile` functions. The cluster takes over the call's device type
    and device, allows soft placement, and will be outlined under the callee's name. The callee of
    any other partitioned call outside a cluster gets `tf._noinline`, so that it stays a function.
    """
    calls = CallGraph(module)
    functions = [op for op in module.walk("func.func") if _is_entry(op) or not calls.callers(op)]
    seen, compiled = set(functions), []
    for function in functions:  # The list grows as we go.
        for op in function.descendants():
            callees = calls.callees(op)
            if not callees or op.enclosing(CLUSTER) is not None or cluster_name(op):
                continue
            if op.name in _CALLS and COMPILE_DEVICE_TYPE in op.attrs:
                compiled.append(op)
                continue
            if op.name in _CALLS:
                callees[0].set_attr("tf._noinline", TRUE)
            functions += [callee for callee in callees if callee not in seen]
            seen.update(callees)
    # The cluster now says so, and inlining would drop the mark in any case.
    for function in reachable_symbols(compiled, SymbolTables()):
        if function not in seen and visibility(function) == "private":
            function.set_attr("tf._XlaMustCompile", None)
    for call in compiled:
        _wrap(call)


def _is_entry(function: Operation) -> bool:
    return symbol_name(function) == "main" or any(mark in function.attrs for mark in ENTRY_MARKS)


def _wrap(call: Operation) -> None:
    moved = [name for name in (COMPILE_DEVICE_TYPE, "device") if name in call.attrs]
    attrs = {name: call.attr(name, Attribute) for name in moved}
    attrs[OUTLINED_NAME] = StringAttr(call.attr("f", SymbolRef).name)
    attrs["allow_soft_placement"] = TRUE
    call.attrs = call.attrs.updated(dict.fromkeys(moved))
    wrap_ops([call], CLUSTER, "tf_device.return", DictAttr(attrs), call)
