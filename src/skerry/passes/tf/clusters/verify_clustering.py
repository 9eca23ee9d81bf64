"""`--verify-clustering-pass`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.passes.tf.clusters.cluster_marks import OUTSIDE_COMPILATION

_DIALECTS = ("tf", "tf_device", "tf_saved_model", "func", "builtin")


def verify_clustering(module: Module) -> None:
    """Check that the bridge has done its work. Changes nothing.

    It is an error if a function holds a graph or an op of a dialect other than TensorFlow's, or if
    an op is still marked for outside compilation.
    """
    for function in module.walk("func.func"):
        for op in function.descendants():
            if op.dialect not in _DIALECTS:
                raise op.error(f"is in the dialect '{op.dialect}', which clustering must not leave")
            if OUTSIDE_COMPILATION in op.attrs:
                raise op.error(f"still has '{OUTSIDE_COMPILATION}' after clustering")
