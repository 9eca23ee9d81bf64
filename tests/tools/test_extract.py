import pytest
from support import ROOT, command, count, dump, tensorflow_opt

import skerry
from skerry.tools.extract import extract

PROGRAM = """
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %neg = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %pair:2 = "tf.IdentityN"(%neg, %x) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  %chosen = "tf.IfRegion"(%p) ({
    %t = func.call @helper(%neg) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%t) : (tensor<f32>) -> ()
  }, {
    %t = "tf.Sub"(%pair#0, %pair#1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"(%t) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %chosen : tensor<f32>
}
func.func private @helper(%x: tensor<f32>) -> tensor<f32> {
  %neg = call @leaf(%x) : (tensor<f32>) -> tensor<f32>
  return %neg : tensor<f32>
}
func.func private @leaf(tensor<f32>) -> tensor<f32>
func.func @state(%v: tensor<!tf_type.resource>, %w: tensor<!tf_type.resource>, %y: tensor<f32>) {
  "tf.AssignVariableOp"(%v, %y) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
  "tf.AssignSubVariableOp"(%w, %y) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
  %cut = "tf.Cos"(%y) : (tensor<f32>) -> tensor<f32>
  "tf.AssignAddVariableOp"(%v, %cut) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
  %read = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
  "tf.AssignSubVariableOp"(%v, %y) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
  return
}
func.func @graph(%z: tensor<f32>) -> tensor<f32> {
  %result = tf_executor.graph {
    %first = tf_executor.island wraps "tf.NoOp"() : () -> ()
    %a, %ac = tf_executor.island(%first) wraps "tf.Abs"(%z) : (tensor<f32>) -> tensor<f32>
    %b, %bc = tf_executor.island(%ac) {
      %inner = "tf.Sin"(%a) : (tensor<f32>) -> tensor<f32>
      %last = "tf.Tan"(%inner) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %last : tensor<f32>
    }
    tf_executor.fetch %b : tensor<f32>
  }
  return %result : tensor<f32>
}
module @nested {
  func.func @helper() { return }
}
"""


def function_names(module):
    return [function.attributes["sym_name"] for function in module.functions]


def work(module):
    """The ops of the first function that compute something."""
    ops = module.functions[0].walk("tf.*", "func.call")
    return " ".join(op.name.partition(".")[2] for op in ops if not op.is_terminator)


def test_a_function_comes_public_with_what_it_reaches():
    extracted = extract(skerry.parse(PROGRAM), function="@helper")
    assert function_names(extracted) == ["helper", "leaf"]
    assert "sym_visibility" not in extracted.functions[0].attrs


def test_a_function_of_a_nested_module():
    assert function_names(extract(skerry.parse(PROGRAM), function="nested::helper")) == ["helper"]


@pytest.mark.parametrize(
    ("inputs", "outputs", "expected", "arguments"),
    [
        ([], ["pair#1"], "Neg IdentityN", 1),
        (["%neg"], ["%pair#0,%pair#1"], "IdentityN", 2),
        (["%pair#1"], ["%t@9"], "Neg IdentityN Sub", 2),
        ([], ["%t@6"], "Neg call", 1),
        (["pair", "pair#1"], [], "Neg IfRegion call Sub", 4),
        ([], ["read"], "AssignVariableOp Cos AssignAddVariableOp ReadVariableOp", 2),
        (["cut"], ["read"], "AssignAddVariableOp ReadVariableOp", 2),
        ([], ["inner"], "NoOp Abs Sin", 1),
        (["a"], ["b"], "Sin Tan", 1),
        (["inner"], [], "Tan", 1),
        (["z"], ["z"], "", 1),
    ],
)
def test_a_part_has_just_what_its_outputs_need(inputs, outputs, expected, arguments):
    module = skerry.parse(PROGRAM)
    before = str(module)
    extracted = extract(module, inputs=inputs, outputs=outputs)
    assert work(extracted) == expected
    assert len(extracted.functions[0].body.arguments) == arguments
    assert function_names(extracted) == ["main", "helper", "leaf"][: 3 if "call" in expected else 1]
    assert str(module) == before


def test_an_input_wins_over_the_op_that_defined_it():
    main = extract(skerry.parse(PROGRAM), inputs=["pair#1"], outputs=["t@9"]).functions[0]
    assert next(main.walk("tf.Sub")).operands[1] is main.body.arguments[0]


def test_a_part_of_a_graph_is_a_graph():
    extracted = extract(skerry.parse(PROGRAM), outputs=["inner", "a"])
    assert (count(extracted, "tf_executor.graph"), count(extracted, "tf_executor.island")) == (1, 3)
    assert len(extracted.functions[0].body.terminator.operands) == 2


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "nothing to extract"),
        ({"function": "helpr"}, "no function @helpr; did you mean 'helper'"),
        ({"outputs": ["chosn"]}, "no value %chosn; did you mean '%chosen'"),
        ({"function": "state", "outputs": ["neg"]}, "no value %neg in @state"),
        ({"outputs": ["neg"]}, "choose one of @main, @helper with --function"),
        ({"outputs": ["chosen", "read"]}, "no one function has all"),
        ({"outputs": ["t"]}, "add the line, as in %t@6, %t@9"),
        ({"outputs": ["ac"]}, "gives no data as %ac"),
        ({"inputs": ["t@6"], "outputs": ["chosen"]}, "is needed as a whole"),
        ({"inputs": ["cut"]}, "not clear where to stop"),
    ],
)
def test_errors_say_what_to_do(request_, message):
    with pytest.raises(skerry.Error, match=message):
        extract(skerry.parse(PROGRAM), **request_)


def test_a_loop_of_a_graph_keeps_its_back_edge():
    module = skerry.parse(dump("v1_control_flow.mlir"))
    exit_ = next(module.walk("tf_executor.Exit"))
    extracted = extract(module, function="main", outputs=[exit_.results[0].name])
    sources = count(extracted, "tf_executor.NextIteration.Source")
    assert sources == count(extracted, "tf_executor.NextIteration.Sink") > 0


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["saved_model.mlir", "lstm_grad.executor.mlir"])
def test_tensorflow_verifies_each_extracted_function(name):
    module = skerry.parse(dump(name))
    for function in function_names(module):
        assert f"func.func @{function}(" in tensorflow_opt(str(extract(module, function=function)))


def test_the_command(tmp_path):
    path = tmp_path / "part.mlir"
    flags = ["--function", "main", "--from", "neg", "--to", "pair#0", "--to", "%t@9", "-o", path]
    done = command("extract", "-", *flags, program="skerry", stdin=PROGRAM)
    assert done.returncode == 0, done.stderr
    assert work(skerry.load(path)) == "IdentityN Sub"


def test_the_command_reports_bad_names():
    done = command("extract", "-", "--to", "absent", program="skerry", stdin=PROGRAM)
    assert (done.returncode, done.stdout) == (1, "")
    assert "there is no value %absent" in done.stderr


def test_an_op_with_unknown_effects_stays_before_a_read_but_not_before_arithmetic():
    module = skerry.parse("""func.func @main(%v: tensor<!tf_type.resource>, %x: tensor<f32>) {
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
      %own = "my.update"(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
      %read = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<f32>
      %sine = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
      return
    }""")
    assert count(extract(module, outputs=["%read"]), "my.update") == 1
    assert count(extract(module, outputs=["%own"]), "tf.AssignVariableOp") == 1
    assert count(extract(module, outputs=["%sine"]), "my.update") == 0


INITIALIZED = """module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  func.func @init() attributes {tf_saved_model.exported_names = ["init"]} {
    %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> HANDLE
    %c = "tf.Const"() {value = dense<7.0> : tensor<f32>} : () -> tensor<f32>
    "tf.AssignVariableOp"(%v, %c) : (HANDLE, tensor<f32>) -> ()
    return
  }
  func.func @serve() -> (tensor<f32> {tf_saved_model.index_path = []})
      attributes {tf_saved_model.exported_names = ["serve"]} {
    %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> HANDLE
    %read = "tf.ReadVariableOp"(%v) : (HANDLE) -> tensor<f32>
    %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
    return %read : tensor<f32>
  }
}""".replace("HANDLE", "tensor<!tf_type.resource<tensor<f32>>>")


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "what",
    [{"function": "serve"}, {"function": "serve", "name": "other"}, {"outputs": ["%read"]}],
    ids=str,
)
def test_a_part_that_reads_state_keeps_the_initializers(what):
    assert skerry.execute(extract(skerry.parse(INITIALIZED), **what)) == (7,)


def test_a_part_without_state_needs_no_initializer():
    assert len(extract(skerry.parse(INITIALIZED), outputs=["%one"]).body.ops) == 1


@pytest.mark.parametrize("name", [None, "other"])
def test_an_initializer_can_be_extracted_itself(name):
    extracted = extract(skerry.parse(INITIALIZED), function="init", name=name)
    assert count(extracted, "tf.AssignVariableOp") == 1


def test_a_layer_is_not_extracted_from_itself():
    module, layer = skerry.load(ROOT / "tests/models/gpt.mlir"), ["GPT/Block_0"]
    with pytest.raises(skerry.Error, match="start from the layer before it"):
        extract(module, inputs=layer, outputs=layer)
