"""The `tf_executor` dialect: TensorFlow's dataflow graph, where only edges give an order."""

from skerry.dialects.tf_executor import control_flow, graph
from skerry.ir.records import register

register(*graph.RECORDS, *control_flow.RECORDS)
