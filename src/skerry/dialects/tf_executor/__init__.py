"""The `tf_executor` dialect: TensorFlow's dataflow graph, where only edges give an order."""

from skerry.dialects.tf import interfaces as _interfaces  # noqa: F401 (describes this dialect)
from skerry.dialects.tf_executor import graph, v1_nodes
from skerry.ir.records import register
from skerry.ir.roles import Role, register_role

register(*graph.RECORDS, *v1_nodes.RECORDS)
register_role(Role.CONTROL, [graph.CONTROL.name])
register_role(Role.BACK_EDGE, [v1_nodes.TOKEN.name])
