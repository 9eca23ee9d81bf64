"""TensorFlow's dialects, at each stage of the bridge."""

import ml_dtypes
import numpy as np
import pytest
from support import ROOT

import skerry
from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry

pytestmark = pytest.mark.tensorflow
MODELS = ROOT / "tests" / "models"
STAGES = ["", "to-clusters", "tf-replicated-clustering-bridge-v2"]
X, W = np.random.default_rng(0).standard_normal((2, 4, 4), "f")
V = "tensor<2xf32>"


def step(name, stage, predicate):
    variable = W.copy()
    module = skerry.run(skerry.load(MODELS / f"{name}.mlir"), stage)
    return *skerry.execute(module, X, predicate, variable), variable


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("predicate", [True, False])
def test_two_replicas_update_their_variable_once(stage, predicate):
    first, second = (2 * np.tanh(x @ W) if predicate else x for x in (X, -X))
    expected = first, second, W - 0.1 * (first + second)
    np.testing.assert_allclose(step("tpu_two_replicas", stage, predicate), expected, atol=1e-5)


@pytest.mark.parametrize(
    "stage", [*STAGES, "tf-group-by-dialect", "tf-executor-tpu-v1-island-outlining"]
)
def test_replicas_that_differ_share_one_update(stage):
    """With `-x` in the second replica the sum is zero, which would hide a double update."""
    text = (MODELS / "tpu_two_replicas.mlir").read_text().replace('"tf.Neg"', '"tf.Square"')
    variable = W.copy()
    skerry.execute(skerry.run(skerry.parse(text), stage), X, False, variable)
    np.testing.assert_allclose(variable, W - 0.1 * (X + X * X), atol=1e-5)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("predicate", [True, False])
def test_outside_compilation(stage, predicate):
    y = 2 * np.sin(np.tanh(X @ W)) if predicate else np.sin(X)
    found = step("tpu_outside_compilation", stage, predicate)
    np.testing.assert_allclose(found, (y, W - 0.1 * y), atol=1e-5)


def test_tensor_lists_and_loops_give_the_same_whole_and_op_by_op():
    import tensorflow as tf

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.reduce_sum(tf.scan(lambda state, row: tf.tanh(state * row), x))
        return tape.gradient(total, x)

    entry = Entry(skerry.load(gradient.get_concrete_function(X)))
    assert list(entry.module.walk("tf.TensorList*"))
    np.testing.assert_allclose(entry.run([X]).results[0], gradient(X), atol=1e-6)
    assert entry.evaluator.executed == 0
    np.testing.assert_allclose(entry.run([X], Hooks(id)).results[0], gradient(X), atol=1e-6)


def test_an_op_that_only_xla_has():
    module = skerry.parse(f"""func.func @main(%x: {V}) -> {V} {{
      %y = "tf.XlaSort"(%x) : ({V}) -> {V}
      return %y : {V}
    }}""")
    assert skerry.execute(module, [2, 1])[0].tolist() == [1, 2]


def test_each_seeded_generator_starts_afresh_in_each_run():
    draw = f'"tf.RandomUniform"(%s) {{seed = 1, seed2 = 2}} : (tensor<1xi32>) -> {V}'
    module = skerry.parse(f"""func.func @main(%s: tensor<1xi32>) -> ({V}, {V}) {{
      %a = {draw}
      %b = {draw}
      return %a, %b : {V}, {V}
    }}""")
    hooks = [None, None, lambda *event: None, lambda *event: None]
    draws = [a.tolist() for hook in hooks for a in skerry.execute(module, [2], on_op=hook)]
    assert draws == draws[:1] * 8
    unseeded = skerry.parse(str(module).replace("seed = 1", "seed = 0").replace("2 = 2", "2 = 0"))
    assert skerry.check(unseeded, unseeded, execute=True, inputs=[[2]]).status == "undecided"


def test_a_kernel_that_rejects_its_data_is_named():
    module = skerry.parse(f"""func.func @main(%x: {V}, %i: tensor<i32>) -> tensor<f32> {{
      %y = "tf.Gather"(%x, %i) : ({V}, tensor<i32>) -> tensor<f32>
      return %y : tensor<f32>
    }}""")
    with pytest.raises(skerry.Error, match=r":2:.*'tf.Gather' op failed: .*not in \[0, 2\)"):
        skerry.execute(module, [1, 2], 5)


@pytest.mark.jax
def test_one_module_of_each_kind():
    def program(op):
        return skerry.parse(f"""func.func @main(%x: {V}) -> {V} {{
          %y = "{op}"(%x) : ({V}) -> {V}
          return %y : {V}
        }}""")

    assert skerry.check(program("tf.Tanh"), program("stablehlo.tanh"), execute=True)
    assert not skerry.check(program("tf.Tanh"), program("stablehlo.sine"), execute=True)


def test_a_captured_table_is_used_where_it_lives():
    import tensorflow as tf

    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [2]), -1)
    function = tf.function(table.lookup).get_concrete_function(tf.TensorSpec([], tf.int32))
    assert skerry.execute(skerry.load(function), 1) == (2,)


@pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("bf16", ml_dtypes.bfloat16)])
def test_a_large_variable_is_written_only_if_it_changes(element, dtype):
    handle, row = f"tensor<!tf_type.resource<tensor<600000x{element}>>>", f"tensor<1x{element}>"
    entry = Entry(
        skerry.parse(f"""func.func @main(%v: {handle}, %i: tensor<1xi32>, %x: {row}) -> {row} {{
          "tf.ResourceScatterAdd"(%v, %i, %x) : ({handle}, tensor<1xi32>, {row}) -> ()
          %0 = "tf.ResourceGather"(%v, %i) : ({handle}, tensor<1xi32>) -> {row}
          return %0 : {row}
        }}""")
    )
    ones, last = np.ones(600_000, dtype), np.array([599_999], np.int32)
    assert entry.run([ones, last, np.zeros(1, dtype)]).variables[0] is ones
    changed = entry.run([ones, last, np.ones(1, dtype)]).variables[0]
    assert (changed[-2:].tolist(), ones[-1]) == ([1, 2], 1)


def test_a_concrete_function_updates_the_variables_that_it_captured():
    import tensorflow as tf

    total = tf.Variable([1.0, 2.0])
    function = tf.function(lambda x: total.assign_add(x) * 2)
    module = skerry.load(function.get_concrete_function(tf.TensorSpec([2])))
    assert skerry.execute(module, [1, 1])[0].tolist() == [4, 6]
    other = tf.Variable([0.0, 0.0])
    assert skerry.execute(module, tf.ones(2), other, on_op=lambda *event: None)[0].tolist() == [
        2,
        2,
    ]
    assert (total.numpy().tolist(), other.numpy().tolist()) == ([2, 3], [1, 1])


HANDLE = f"tensor<!tf_type.resource<{V}>>"
ACCUMULATE = f"""func.func @main(%x: {V}, %sum: {HANDLE}, %scale: {HANDLE}) -> {V} {{
  %0 = "tf.ReadVariableOp"(%scale) : ({HANDLE}) -> {V}
  %1 = "tf.AddV2"(%0, %x) : ({V}, {V}) -> {V}
  "tf.AssignSubVariableOp"(%sum, %1) : ({HANDLE}, {V}) -> ()
  return %1 : {V} }}"""


def test_a_variable_is_compared_with_the_result_that_it_is_lowered_to():
    module = skerry.parse(ACCUMULATE)
    lowered = skerry.run(module.clone(), "to-stablehlo")
    assert skerry.check(module, lowered, execute=True)
    verdict = skerry.check(lowered, module, execute=True, inputs=[[1, 2], [3, 5], [0, 0]])
    assert "agree in 1 run on the given inputs" in str(verdict)
    wrong = skerry.parse(str(lowered).replace("subtract", "multiply"))
    verdict = str(skerry.check(module, wrong, execute=True))
    assert "the variable in argument 1 differs" in verdict
    assert "first op to diverge: 'stablehlo.multiply'" in verdict
    forgetful = skerry.parse(ACCUMULATE.replace('"tf.AssignSub', '// "'))
    assert not skerry.check(module, skerry.run(forgetful, "to-stablehlo"), execute=True)


BIAS = f"""module attributes {{tf_saved_model.semantics}} {{
  "tf_saved_model.global_tensor"() {{is_mutable, sym_name = "bias", type = {V},
      value = dense<0.0> : {V}}} : () -> ()
  func.func @main(%x: {V} {{tf_saved_model.index_path = ["x"]}},
      %bias: {HANDLE} {{tf_saved_model.bound_input = @bias}})
      -> ({V} {{tf_saved_model.index_path = ["y"]}})
      attributes {{tf_saved_model.exported_names = ["main"]}} {{
    %0 = "tf.ReadVariableOp"(%bias) : ({HANDLE}) -> {V}
    %1 = "tf.AddV2"(%0, %x) : ({V}, {V}) -> {V}
    // "tf.AssignVariableOp"(%bias, %1) : ({HANDLE}, {V}) -> ()
    return %1 : {V} }} }}"""


def test_a_variable_that_is_only_read_may_be_zero_or_frozen():
    module, writing = skerry.parse(BIAS), skerry.parse(BIAS.replace("//", ""))
    frozen = skerry.run(module.clone(), "to-stablehlo", freeze=True)
    assert skerry.check(module, module.clone(), execute=True)
    assert skerry.check(module, frozen, execute=True)
    for other in (module, frozen):
        assert "the state 'bias'" in str(skerry.check(writing, other, execute=True))
