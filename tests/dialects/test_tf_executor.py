import pytest
from support import dump, opt, tensorflow_opt

import skerry

T, I1, I32 = "tensor<f32>", "tensor<i1>", "tensor<i32>"
ANY, CONTROL = "tensor<*xf32>", "!tf_executor.control"
REF = "tensor<!tf_type.f32ref>"


def in_graph(nodes):
    lines = "".join(f"      {line}\n" for line in nodes.splitlines())
    return (
        f"module {{\n  func.func @f(%arg0: {T}, %arg1: {I1}, %arg2: {I32}, %arg3: {CONTROL}) {{\n"
        f"    tf_executor.graph {{\n{lines}      tf_executor.fetch\n    }}\n    return\n  }}\n}}\n"
    )


SWITCH = "%falseOutput, %trueOutput, %control = tf_executor.Switch"
MERGE = "%output, %value_index, %control = tf_executor.Merge"
SOURCE = f"%output, %token, %control = tf_executor.NextIteration.Source : {T}"

AS_TENSORFLOW_PRINTS = [
    '%control = tf_executor.island(%arg3, %arg3) wraps "tf.NoOp"() : () -> ()',
    f'%outputs:2, %control = tf_executor.island wraps "tf.Two"(%arg0) : ({T}) -> ({T}, {T})',
    f"%outputs, %control = tf_executor.island {{\n  tf_executor.yield %arg0 : {T} {{a}}\n}} {{b}}",
    '%control = tf_executor.island {\n  "tf.NoOp"() : () -> ()\n  tf_executor.yield\n}',
    f"{SWITCH} %arg0, %arg1, %arg3 : {T} {{T = f32}}",
    f"{SWITCH} %arg0, %arg1 : ({T}, {I1}) -> ({ANY}, {T}, {CONTROL})",
    f"%outputs:3, %control = tf_executor._SwitchN %arg0, %arg2 of 3 (%arg3) : {T} {{T = f32}}",
    f"{MERGE} %arg0, %arg0, %arg3 : {T}",
    f"{MERGE} %arg0, %arg0, %arg0 : ({T}, {T}, {T}) -> ({T}, {I32}, {CONTROL})",
    f'%output, %control = tf_executor.Enter %arg0, %arg3 frame "a/b" : {T}',
    f'%output, %control = tf_executor.Enter %arg0 frame "a" parallel_iterations 1 constant  : {T}',
    f'%output, %control = tf_executor.Enter %arg0 frame "a" : ({T}) -> ({ANY}, {CONTROL})',
    f"%output, %control = tf_executor.Exit %arg0, %arg3 : {T}",
    f"%output, %control = tf_executor.LoopCond %arg1 : ({I1}) -> (tensor<*xi1>, {CONTROL})",
    f"{SOURCE}\ntf_executor.NextIteration.Sink[%token] %arg0, %arg3 : {T} {{T = f32}}",
    '%0 = tf_executor.ControlTrigger %arg3, %arg3 {device = ""}',
]

# TensorFlow prints each of these in a form that loses something, or that it cannot read back.
IN_FULL = [
    "%0 = tf_executor.ControlTrigger {}\n%1 = tf_executor.ControlTrigger %0",
    f'%output, %control = "tf_executor.Exit"(%arg0) : ({T}) -> ({ANY}, {CONTROL})',
    '%outputs, %control = "tf_executor._SwitchN"(%arg0, %arg2) <{num_outs = 1 : i64}> '
    f": ({T}, {I32}) -> ({ANY}, {CONTROL})",
    f"{MERGE} %arg0, %arg0 : ({T}, {T}) -> ({T}, tensor<*xi32>, {CONTROL})",
]


@pytest.mark.parametrize("nodes", AS_TENSORFLOW_PRINTS + IN_FULL)
def test_text_comes_back(nodes):
    assert opt(in_graph(nodes)) == in_graph(nodes)


@pytest.mark.tensorflow
def test_tensorflow_agrees():
    for nodes in AS_TENSORFLOW_PRINTS:
        assert tensorflow_opt(in_graph(nodes)) == in_graph(nodes)
    for nodes in IN_FULL:
        assert "tf_executor.graph" in tensorflow_opt(in_graph(nodes))


@pytest.mark.parametrize("name", ["v1_control_flow.mlir", "tpu_v1.coarsened.mlir"])
def test_dumps_come_back(name):
    assert opt(dump(name)) == dump(name)


def test_terminators_are_implied():
    text = opt("func.func @f() { tf_executor.graph { tf_executor.island {} }\n return }")
    assert "tf_executor.yield" in text
    assert "tf_executor.fetch" in text


@pytest.mark.parametrize(
    ("location", "attributes", "wraps"), [("a", "", True), ("b", "", False), ("a", "{k}", False)]
)
def test_the_short_island_loses_nothing(location, attributes, wraps):
    body = f'"tf.NoOp"() : () -> () loc("a") tf_executor.yield {attributes} loc("{location}")'
    assert ("wraps" in opt(in_graph(f'tf_executor.island {{ {body} }} loc("a")'))) == wraps


def generic(name, operands, inputs, outputs, extra=""):
    return f'"tf_executor.{name}"({operands}) {extra} : ({inputs}) -> ({outputs})'


YIELD = "({ tf_executor.yield })"
INVALID = [
    ('"tf.NoOp"() : () -> ()', "unallowed inside"),
    ("tf_executor.graph {}", "directly inside another"),
    (generic("island", "%arg0", T, CONTROL, YIELD), "operand #0 must be a control"),
    (generic("island", "", "", "", YIELD), "1 or more results"),
    (generic("island", "", "", T, YIELD), "last result must be a control"),
    (generic("island", "", "", f"{T}, {CONTROL}", YIELD), "has 0 data operands"),
    (generic("island", "", "", CONTROL, "({})"), "exactly one block"),
    (generic("island", "", "", CONTROL, '({ "x.end"() : () -> () })'), "yield expected"),
    (generic("island", "", "", CONTROL, "({ ^b(%a: i1): tf_executor.yield })"), "any arguments"),
    (
        generic("island", "", "", f"{ANY}, {CONTROL}", f"({{ tf_executor.yield %arg0 : {T} }})"),
        "operand #0 has type",
    ),
    (f"tf_executor.island {{ tf_executor.yield %arg3 : {CONTROL} }}", "unexpected control type"),
    ("tf_executor.island { tf_device.return }", "expects a tf_executor.yield terminator"),
    ("tf_executor.island { cf.br ^b ^b: tf_executor.yield }", "single block"),
    (f"tf_executor.Switch %arg0 : {T}", "2 or more operands"),
    (f"tf_executor.Switch %arg0, %arg1 : {T}, {I1}", "single data type"),
    (f"tf_executor.Switch %arg0, %arg0 : ({T}, {T}) -> ({T}, {T}, {CONTROL})", "tensor of i1"),
    (f"tf_executor.Switch %arg0, %arg1 : ({T}, {I1}) -> ({T}, {I1}, {CONTROL})", "broadcastable"),
    (f"tf_executor._SwitchN %arg0, %arg2 of -1 : {T}", "outputs"),
    (generic("_SwitchN", "%arg0, %arg2", f"{T}, {I32}", CONTROL, "{num_outs = 2}"), "num_outs"),
    (f"tf_executor.Merge %arg3 : ({CONTROL}) -> ({T}, {I32}, {CONTROL})", "non-control operand"),
    (f"tf_executor.Merge %arg0 : ({T}) -> ({REF}, {I32}, {CONTROL})", "cannot make the reference"),
    (
        f"tf_executor.Merge %arg3, %arg0 : ({CONTROL}, {T}) -> ({T}, {I32}, {CONTROL})",
        "after control operand",
    ),
    (generic("Enter", "%arg0", T, f"{T}, {CONTROL}"), "frame_name"),
    (f"tf_executor.LoopCond %arg0 : {T}", "tensor of i1"),
    (SOURCE, "single user"),
    (f"{SOURCE}\ntf_executor.NextIteration.Sink[%token] %arg1 : {I1}", "mismatch"),
    (generic("NextIteration.Sink", "%arg0, %arg0", f"{T}, {T}", ""), "directly produced"),
]


@pytest.mark.parametrize(("nodes", "message"), INVALID)
def test_invalid(nodes, message):
    with pytest.raises(skerry.Error, match=message):
        skerry.verify(skerry.parse(in_graph(nodes)))
