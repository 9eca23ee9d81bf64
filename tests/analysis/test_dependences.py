import pytest

import skerry
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects

PROGRAM = """
func.func @main(%x: tensor<f32>, %v: tensor<!tf_type.resource>) -> tensor<f32> {
  %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  "tf_device.cluster"() ({
    "tf.AssignVariableOp"(%v, %a) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
    tf_device.return
  }) : () -> ()
  %b = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
  return %b : tensor<f32>
}
"""


def test_ops_depend_through_operands_captures_and_effects():
    module = skerry.parse(PROGRAM)
    graph = DependenceGraph(module.functions[0].body, Effects(module))
    neg, cluster, read, end = graph.ops
    assert [graph.predecessors(op) for op in graph.ops] == [[], [neg], [cluster], [read]]
    assert graph.successors(neg) == [cluster]
    assert graph.depends(end, neg)
    assert not graph.depends(neg, end)
    assert repr(graph) == "<DependenceGraph of 4 ops and 3 dependences>"
    with pytest.raises(skerry.Error, match="is not in the block"):
        graph.predecessors(cluster.body.first)


def test_without_effects_only_values_count():
    graph = DependenceGraph(skerry.parse(PROGRAM).functions[0].body, None)
    assert not graph.depends(graph.ops[2], graph.ops[1])


def test_a_use_of_a_later_value_keeps_both_in_order():
    module = skerry.parse("""
        %a = "some.op"(%b) : (i1) -> i1
        %b = "some.op"(%a) : (i1) -> i1""")
    graph = DependenceGraph(module.body, None)
    assert graph.uses_later_values
    assert graph.predecessors(graph.ops[0]) == []
    assert graph.depends(graph.ops[1], graph.ops[0])


def test_later_values_that_are_used_twice_give_one_dependence_each():
    module = skerry.parse("""
        %a = "some.op"(%c, %b, %c) : (i1, i1, i1) -> i1
        %b = "some.op"(%a) : (i1) -> i1
        %c = "some.op"() : () -> i1""")
    graph = DependenceGraph(module.body, None)
    assert (graph.after, graph.before) == ([[1, 2], [], []], [[], [0], [0]])
