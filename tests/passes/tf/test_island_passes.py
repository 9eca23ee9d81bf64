"""What the island passes do to whole dumps, to random graphs, and to input that they refuse."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import count, dump, opt, tensorflow_opt

import skerry
from skerry.analysis.dependences import DependenceGraph
from skerry.ir.nodes import wrapped_op

COARSEN = "tf-executor-island-coarsening"
COARSEN_TPU = "tf-executor-tpu-v1-island-coarsening"
BREAK_UP = "tf-executor-break-up-islands"
SPLIT = "tf-executor-split-into-island-per-op"
PRUNE = "tf-executor-graph-pruning"
TO_FUNCTIONAL = "tf-executor-to-functional-conversion"
TO_EXECUTOR = "tf-functional-to-executor-conversion"

GRAPHS = [
    "lstm_grad.executor.mlir",
    "tf2_4.executor.mlir",
    "tf2_9.tpu_towers.imported.mlir",
    "tpu_v1.imported.mlir",
]
T, VARIABLE = "tensor<f32>", "tensor<!tf_type.resource<tensor<f32>>>"


def in_graph(*nodes):
    body = "\n".join(nodes)
    return f"func.func @f(%x: {T}, %p: tensor<i1>) {{ tf_executor.graph {{\n{body}\n}}\nreturn }}"


def node(name, op, operand, cluster=None):
    attributes = f'{{_tpu_replicate = "{cluster}"}}' if cluster else ""
    return f'%{name}:2 = tf_executor.island wraps "tf.{op}"({operand}) {attributes} : ({T}) -> {T}'


def as_a_whole(name):
    """The dump, without a `@main` that a session may fetch in parts, which passes leave alone."""
    return dump(name).replace("@main()", "@whole()")


@pytest.mark.parametrize("name", GRAPHS)
def test_dumps_go_there_and_back(name):
    module = skerry.run(skerry.parse(as_a_whole(name)), f"{COARSEN},{TO_FUNCTIONAL}")
    assert count(module, "tf_executor.*") == 0
    skerry.run(module, f"{TO_EXECUTOR},{BREAK_UP}")
    assert all(wrapped_op(island) for island in module.walk("tf_executor.island"))
    assert skerry.check(skerry.parse(as_a_whole(name)), module)


@pytest.mark.parametrize("step", [COARSEN, TO_FUNCTIONAL])
@pytest.mark.parametrize("is_fetched", [False, True])
def test_a_write_runs_only_if_a_fetch_waits_for_it(step, is_fetched):
    text = f"""func.func @f(%x: {T}, %v: {VARIABLE}) -> {T} {{
      %g = tf_executor.graph {{
        %a:2 = tf_executor.island wraps "tf.Neg"(%x) : ({T}) -> {T}
        %w = tf_executor.island wraps "tf.AssignVariableOp"(%v, %a#0) : ({VARIABLE}, {T}) -> ()
        %b:2 = tf_executor.island(%w) wraps "tf.Abs"(%a#0) : ({T}) -> {T}
        tf_executor.fetch %{"b" if is_fetched else "a"}#0 : {T}
      }}
      return %g : {T}
    }}"""
    module = skerry.run(skerry.parse(text), step, check=True)
    assert count(skerry.run(module, PRUNE), "tf.AssignVariableOp") == is_fetched


@pytest.mark.parametrize("steps", [TO_FUNCTIONAL, f"{COARSEN},{TO_FUNCTIONAL}"])
def test_the_settings_of_a_cluster_stay_though_no_fetch_waits_for_them(steps):
    settings = '"tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 1} : () -> ()'
    text = in_graph(
        f"%m = tf_executor.island wraps {settings}",
        '%n = tf_executor.island(%m) wraps "tf.NoOp"() : () -> ()',
        node("a", "Neg", "%x", "c"),
        "tf_executor.fetch %a#1 : !tf_executor.control",
    )
    assert count(skerry.run(skerry.parse(text), steps), "tf.TPUReplicateMetadata") == 1


def test_tpu_clusters_come_out_as_tensorflow_makes_them():
    pipeline = f"tf-canonicalize-compile-and-replicate-attributes,{COARSEN_TPU}"
    assert opt(dump("tpu_v1.imported.mlir"), pipeline) == dump("tpu_v1.coarsened.mlir")


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", [*GRAPHS, "v1_control_flow.mlir"])
def test_tensorflow_agrees_on_graphs(name):
    # TensorFlow's coarsening also merges the writes that no fetch needs, and so starts them.
    whole = opt(as_a_whole(name), PRUNE if name == "tpu_v1.imported.mlir" else "")
    for step, text in ((PRUNE, opt(dump(name))), (COARSEN, whole)):
        assert opt(text, step) == tensorflow_opt(text, f"func.func({step})")
    assert "tf_executor.graph" in tensorflow_opt(opt(text, f"{COARSEN},{BREAK_UP}"))


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["conds.regions.mlir", "lstm_grad.regions.mlir"])
def test_tensorflow_agrees_on_functions(name):
    text = opt(dump(name), TO_EXECUTOR)
    assert text == tensorflow_opt(dump(name), f"func.func({TO_EXECUTOR})")
    assert opt(text, BREAK_UP) == tensorflow_opt(text, BREAK_UP)
    split = opt(text, SPLIT).replace(" {skerry.in_order}", "")
    assert split == tensorflow_opt(text, f"func.func({SPLIT})")


def test_constants_stay_in_their_loop():
    """A node without inputs runs outside every loop, where no node of a loop may use it."""

    def without_inputs(module):
        ops = [(each, wrapped_op(each)) for each in module.walk("tf_executor.island")]
        return sum(not island.operands and op.name == "tf.Const" for island, op in ops)

    text = as_a_whole("v1_control_flow.mlir")
    there_and_back = skerry.run(skerry.parse(text), f"{COARSEN},{BREAK_UP}")
    assert without_inputs(there_and_back) == without_inputs(skerry.parse(text))


def accessing(accesses):
    """A function whose ops, numbered by `at`, read or write four variables or do anything."""
    spellings = {
        "read": f'"tf.ReadVariableOp"(%v{{0}}) {{{{at = {{1}}}}}} : ({VARIABLE}) -> {T}',
        "write": f'"tf.AssignVariableOp"(%v{{0}}, %x) {{{{at = {{1}}}}}} : ({VARIABLE}, {T}) -> ()',
        "anything": '"tf.Anything"() {{at = {1}}} : () -> ()',
    }
    lines = [spellings[kind].format(variable, at) for at, (kind, variable) in enumerate(accesses)]
    variables = ", ".join(f"%v{index}: {VARIABLE}" for index in range(4))
    return f"func.func @f({variables}, %x: {T}) {{\n" + "\n".join(lines) + "\nreturn }"


def conflict(first, second):
    kinds = {first[0], second[0]}
    return "anything" in kinds or ("write" in kinds and first[1] == second[1])


ACCESSES = st.tuples(st.sampled_from(["read", "read", "write", "anything"]), st.integers(0, 3))


@given(st.lists(ACCESSES, min_size=1, max_size=12), st.integers(0, 1))
def test_conflicting_accesses_keep_their_order(accesses, round_trips):
    pipeline = ",".join([TO_EXECUTOR, BREAK_UP, *[COARSEN, BREAK_UP] * round_trips])
    module = skerry.run(skerry.parse(accessing(accesses)), pipeline)
    body = next(module.walk("tf_executor.graph")).body
    edges = DependenceGraph(body, None)
    islands = {op.int_attr("at"): op.parent for op in module.walk("tf.*")}
    for later, access in enumerate(accesses):
        assert edges.depends(body.terminator, islands[later])
        for earlier in range(later):
            if conflict(accesses[earlier], access):
                assert edges.depends(islands[later], islands[earlier])


def test_control_edges_grow_in_step_with_the_ops():
    accesses = [(("read", "write", "read", "anything")[at % 7 % 4], at % 4) for at in range(2000)]
    module = skerry.run(skerry.parse(accessing(accesses)), f"{TO_EXECUTOR},{BREAK_UP}")
    assert sum(len(each.operands) for each in module.walk("tf_executor.island")) <= 3 * 2000


def test_a_long_chain_becomes_one_island():
    chain = [node(f"n{at + 1}", "Neg", f"%n{at}#0") for at in range(5000)]
    module = skerry.run(skerry.parse(in_graph(node("n0", "Neg", "%x"), *chain)), COARSEN)
    assert len({op.parent for op in module.walk("tf.Neg")}) == 1


def test_ops_keep_their_locations():
    module = skerry.parse(in_graph(node("a", "Sin", "%x") + ' loc("a")', node("b", "Cos", "%a#0")))
    before = [op.location for op in module.walk("tf.Sin", "tf.Cos")]
    skerry.run(module, f"{COARSEN},{TO_FUNCTIONAL},{TO_EXECUTOR},{BREAK_UP}")
    assert [island.location for island in module.walk("tf_executor.island")] == before


MERGEABLE = in_graph(node("a", "Sin", "%x", "c"), node("b", "Cos", "%a#0", "c")).replace("@f", "@g")
REFUSED = [
    (TO_FUNCTIONAL, in_graph(f"tf_executor.Switch %x, %p : {T}"), "not supported for lifting"),
    (
        TO_FUNCTIONAL,
        in_graph(
            node("a", "Sin", "%x"),
            'tf_executor.island wraps "x.wait"(%a#1) : (!tf_executor.control) -> ()',
        ),
        "uses the control of an island",
    ),
    (SPLIT, "func.func @f() { return }", "only a graph_op"),
    (SPLIT, in_graph(), "only a single island_op"),
    (
        COARSEN_TPU,
        in_graph(
            node("a", "Sin", "%x", "c"), node("b", "Cos", "%a#0"), node("c", "Tan", "%b#0", "c")
        ),
        "'tf.Cos' op lies on a cycle with the TPU cluster 'c'",
    ),
    (
        COARSEN_TPU,
        in_graph(
            node("in", "TPUReplicatedInput", "%x"),
            node("a", "Sin", "%in#0", "c"),
            node("b", "Cos", "%in#0", "d"),
        ),
        "serves both the TPU clusters 'c' and 'd'",
    ),
]


@pytest.mark.parametrize(("step", "text", "message"), REFUSED)
def test_refused_input_is_left_as_it_was(step, text, message):
    module = skerry.parse(f"{text}\n{MERGEABLE}")
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        skerry.run(module, step)
    assert str(module) == before


@pytest.mark.parametrize(("marks", "kept"), [("attributes {skerry.exposed}", 1), ("", 0)])
def test_pruning_keeps_the_nodes_that_may_be_fetched_later(marks, kept):
    module = skerry.parse(f"""func.func @part(%x: tensor<f32>) {marks} {{
      tf_executor.graph {{
        %y, %done = tf_executor.island wraps "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
        tf_executor.fetch
      }}
      return
    }}""")
    assert len(list(skerry.run(module, "tf-executor-graph-pruning").walk("tf.Sin"))) == kept
