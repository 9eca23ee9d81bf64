"""Random graphs with Switch and Merge, run before and after a pass by an executor of their own."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skerry

COARSEN = "tf-executor-island-coarsening"
BREAK_UP = "tf-executor-break-up-islands"
T = "tensor<f32>"
DEAD = None


@st.composite
def graphs(draw):
    values, controls, lines = ["%x"], [], []

    def value():
        return draw(st.sampled_from(values[-5:]))

    def op(at):
        name = draw(st.sampled_from(["tf.Neg", "tf.Effect"]))
        return f'%op{at} = "{name}"({value()}) {{at = "{at}"}} : ({T}) -> {T}'

    for at in range(draw(st.integers(2, 10))):
        kind = draw(st.sampled_from(["Switch", "Merge", "island", "island"]))
        if kind == "Switch":
            predicate = draw(st.sampled_from(["%p", "%q"]))
            lines.append(f"%n{at}:3 = tf_executor.Switch {value()}, {predicate} : {T}")
            values += [f"%n{at}#0", f"%n{at}#1"]
        elif kind == "Merge":
            lines.append(f"%n{at}:3 = tf_executor.Merge {value()}, {value()} : {T}")
            values.append(f"%n{at}#0")
        else:
            waits = draw(st.sampled_from(["", "", *controls[-2:]]))
            ops = [op(f"{at}_{index}") for index in range(draw(st.integers(1, 2)))]
            output = draw(st.sampled_from([f"%op{at}_0", f"%op{at}_0", value()]))
            body = "\n".join([*ops, f"tf_executor.yield {output} : {T}"])
            lines.append(f"%n{at}:2 = tf_executor.island({waits}) {{\n{body}\n}}")
            values.append(f"%n{at}#0")
            controls.append(f"%n{at}#1")
    lines.append(f"tf_executor.fetch {value()}, {value()} : {T}, {T}")
    return (
        f"func.func @f(%x: {T}, %p: tensor<i1>, %q: tensor<i1>) {{\n"
        + "%results:2 = tf_executor.graph {\n"
        + "\n".join(lines)
        + "\n}\nreturn }"
    )


def execute(module, predicates):
    """What is fetched, as nested tuples, and the effects that happen."""
    function = module.functions[0]
    known = dict(zip(function.body.arguments, ["x", *predicates], strict=True))
    happened = set()
    *nodes, fetch = function.body.first.body.ops
    for node in nodes:
        inputs = [known[each] for each in node.operands]
        used = [known.get(each, "own") for op in node.descendants() for each in op.operands]
        if node.name == "tf_executor.Merge":
            alive = [each for each in inputs[:2] if each is not DEAD]
            results = [alive[0] if alive else DEAD] * 3
        elif DEAD in inputs or DEAD in used:
            results = [DEAD] * len(node.results)
        elif node.name == "tf_executor.Switch":
            results = [DEAD, inputs[0], "done"] if inputs[1] else [inputs[0], DEAD, "done"]
        else:
            results = [*execute_island(node, known, happened), "done"]
        known.update(zip(node.results, results, strict=True))
    return [known[each] for each in fetch.operands[:2]], happened


def execute_island(island, known, happened):
    *ops, end = island.body.ops
    for op in ops:
        inputs = [known[each] for each in op.operands]
        if op.name in ("tf.Neg", "tf.Effect"):
            inputs = [(op.string_attr("at"), *inputs)]
        if op.name == "tf.Effect":
            happened.update(inputs)
        known.update(zip(op.results, inputs, strict=True))
    return [known[each] for each in end.operands]


@pytest.mark.parametrize("pipeline", [COARSEN, BREAK_UP, f"{BREAK_UP},{COARSEN},{BREAK_UP}"])
@given(text=graphs())
def test_the_same_ops_run_in_each_branch(pipeline, text):
    before, after = skerry.parse(text), skerry.run(skerry.parse(text), pipeline)
    for predicates in product([False, True], repeat=2):
        assert execute(after, predicates) == execute(before, predicates)
