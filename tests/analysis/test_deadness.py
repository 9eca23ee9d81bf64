from support import dump

import skerry
from skerry.passes.tf.executor.deadness import ALWAYS, Deadness

T = "tensor<f32>"


def conditions(nodes):
    """The condition of each value, by its name."""
    arguments = f"%x: {T}, %p: tensor<i1>, %q: tensor<i1>, %i: tensor<i32>"
    text = f"func.func @f({arguments}) {{ tf_executor.graph {{ {nodes} }} return }}"
    graph = next(skerry.parse(text).walk("tf_executor.graph"))
    deadness = Deadness(graph)
    return {each.name: deadness.of_value(each) for node in graph.body for each in node.results}


def test_branches_end_at_their_merge():
    found = conditions(f"""
        %no, %yes, %switched = tf_executor.Switch %x, %p : {T}
        %inner_no, %inner_yes, %c0 = tf_executor.Switch %yes, %q : {T}
        %inner, %i0, %c1 = tf_executor.Merge %inner_no, %inner_yes : {T}
        %outer, %i1, %c2 = tf_executor.Merge %no, %inner : {T}
    """)
    assert found["%switched"] == found["%outer"] == ALWAYS
    assert ALWAYS < found["%yes"] == found["%inner"] < found["%inner_yes"]
    assert found["%no"] != found["%yes"]


def test_a_copy_of_the_predicate_chooses_the_same_branch():
    found = conditions(f"""
        %copy, %c0 = tf_executor.island wraps "tf.Identity"(%p) : (tensor<i1>) -> tensor<i1>
        %a, %b, %c1 = tf_executor.Switch %x, %p : {T}
        %c, %d, %c2 = tf_executor.Switch %x, %copy : {T}
    """)
    assert found["%a"] == found["%c"] != found["%d"] == found["%b"]


def test_a_merge_of_some_branches_may_be_dead():
    found = conditions(f"""
        %a, %b, %c, %c0 = tf_executor._SwitchN %x, %i of 3 : {T}
        %some, %i0, %c1 = tf_executor.Merge %a, %b : {T}
        %all, %i1, %c2 = tf_executor.Merge %a, %b, %c
            : ({T}, {T}, {T}) -> ({T}, tensor<i32>, !tf_executor.control)
    """)
    assert found["%some"] not in (ALWAYS, found["%a"], found["%b"])
    assert found["%all"] == ALWAYS


def test_control_edges_carry_deadness_up_to_a_trigger():
    found = conditions(f"""
        %no, %yes, %c0 = tf_executor.Switch %x, %p : {T}
        %y, %used = tf_executor.island wraps "tf.Neg"(%yes) : ({T}) -> {T}
        %waited = tf_executor.island(%used) wraps "tf.NoOp"() : () -> ()
        %triggered = tf_executor.ControlTrigger %waited
    """)
    assert found["%waited"] == found["%yes"]
    assert found["%triggered"] == ALWAYS


def test_a_loop_runs_from_enter_to_exit():
    graph = next(skerry.parse(dump("v1_control_flow.mlir")).walk("tf_executor.graph"))
    deadness = Deadness(graph)

    def distinct(name):
        return {deadness.of_node(node) for node in graph.walk(f"tf_executor.{name}")}

    assert distinct("Enter") == distinct("LoopCond") != {ALWAYS}
    assert distinct("Exit") == {ALWAYS}
