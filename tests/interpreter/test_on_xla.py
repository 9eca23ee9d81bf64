"""StableHLO, whole and op by op."""

import numpy as np
import pytest
from support import ROOT

import skerry
from skerry.interpreter.execution import Entry
from skerry.interpreter.npz import read_npz

pytestmark = pytest.mark.jax
MODELS = ROOT / "tests" / "models"
V = "tensor<2xf32>"


@pytest.fixture(params=["whole", "op by op"])
def execute(request):
    def run(text, *arguments):
        on_op = None if request.param == "whole" else lambda *event: None
        return skerry.execute(skerry.parse(text), *arguments, on_op=on_op)

    return run


@pytest.mark.parametrize("name", ["cnn", "shmap"])
def test_a_model_gives_what_jax_gave(name, execute):
    import jaxlib.version

    if name == "shmap" and jaxlib.version.__version_info__ < (0, 12):
        pytest.skip("this dump has replica groups that older jaxlibs cannot read")
    inputs, expected = (read_npz(MODELS / f"{name}.{kind}.npz").values() for kind in ("in", "out"))
    results = execute((MODELS / f"{name}.mlir").read_text(), *inputs)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-5)


def test_without_hooks_no_op_runs_on_its_own():
    entry = Entry(skerry.load(ROOT / "examples" / "nan_in_a_loop.mlir"))
    (result,) = entry.run([np.ones(4, "f")]).results
    np.testing.assert_allclose(result, np.log(6), rtol=1e-6)
    assert entry.evaluator.executed == 0


def test_replicas_get_a_row_each_or_all_the_same(execute):
    text = f"""module attributes {{mhlo.num_replicas = 2 : i32}} {{
      func.func @main(%x: {V}) -> ({V}, tensor<ui32>) {{
        %sum = "stablehlo.all_reduce"(%x) ({{
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          %c = stablehlo.add %a, %b : tensor<f32>
          stablehlo.return %c : tensor<f32>
        }}) {{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}} : ({V}) -> {V}
        %id = stablehlo.replica_id : tensor<ui32>
        return %sum, %id : {V}, tensor<ui32>
      }}
    }}"""
    sums, ids = execute(text, [[1, 2], [10, 20]])
    assert (sums.tolist(), ids.tolist()) == ([[11, 22]] * 2, [0, 1])
    assert execute(text, [1, 2])[0].tolist() == [[2, 4]] * 2


def test_tuples_tokens_and_captured_constants(execute):
    pair = f"tuple<{V}, !stablehlo.token>"
    text = f"""func.func @main(%t: {pair}) -> tuple<tensor<f32>, {pair}> {{
      %x = stablehlo.get_tuple_element %t[0] : ({pair}) -> {V}
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %five = stablehlo.constant dense<5.0> : tensor<f32>
      %m = stablehlo.reduce(%x init: %zero) across dimensions = [0] : ({V}, tensor<f32>) -> tensor<f32>
      reducer(%a: tensor<f32>, %b: tensor<f32>) {{
        %c = stablehlo.maximum %a, %b : tensor<f32>
        %d = stablehlo.minimum %c, %five : tensor<f32>
        stablehlo.return %d : tensor<f32>
      }}
      %r = stablehlo.tuple %m, %t : tuple<tensor<f32>, {pair}>
      return %r : tuple<tensor<f32>, {pair}>
    }}"""
    ((largest, (same, token)),) = execute(text, (np.float32([1, 9]), None))
    assert (largest, same.tolist(), token) == (5, [1, 9], None)


def test_dynamic_shapes_follow_the_arguments(execute):
    text = """func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
      %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
      %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
      %i = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
      %y = stablehlo.add %x, %i : tensor<?xi32>
      return %y : tensor<?xi32>
    }"""
    assert [execute(text, [5] * size)[0].tolist() for size in (2, 3)] == [[5, 6], [5, 6, 7]]


def test_a_counted_loop_on_scalars():
    text = """func.func @main(%n: index) -> i32 {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %start = arith.constant 100 : i32
      %sum = scf.for %i = %zero to %n step %one iter_args(%s = %start) -> i32 {
        %k = arith.index_cast %i : index to i32
        %t = arith.addi %s, %k : i32
        scf.yield %t : i32
      }
      return %sum : i32
    }"""
    assert skerry.execute(skerry.parse(text), 5) == (110,)


def test_an_unknown_custom_call_is_named():
    module = skerry.parse(f"""func.func @main(%x: {V}) -> {V} {{
      %y = stablehlo.negate %x : {V}
      %z = stablehlo.custom_call @vendor_kernel(%y) : ({V}) -> {V}
      return %z : {V}
    }}""")
    with pytest.raises(
        skerry.Error, match=r":3:.*cannot run 'stablehlo.custom_call' @vendor_kernel"
    ):
        skerry.execute(module, [1, 2])


def test_callbacks_of_this_process_are_called():
    import jax

    seen = []

    def function(x):
        jax.debug.callback(lambda x: seen.append(float(x)), x.max(), ordered=True)
        return jax.pure_callback(np.negative, x, x) * np.float32([2, 3])

    module = skerry.load(jax.jit(function).lower(np.ones(2, "f")))
    for on_op in (None, lambda *event: None):
        assert skerry.execute(module, [1, 4], on_op=on_op)[-1].tolist() == [-2, -12]
    assert seen == [4, 4]


def test_a_batch_of_any_size_goes_through_lapack(execute):
    import jax

    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 1, 1"), "f")
    text = jax.export.export(jax.jit(lambda x: jax.lax.linalg.lu(x)[0]))(shape).mlir_module()
    assert execute(text, [[[4]], [[9]]])[0].ravel().tolist() == [4, 9]


def test_a_runner_stands_in_for_callbacks():
    module, x = skerry.load(MODELS / "callback.mlir"), np.ones((8, 16), "f")
    with pytest.raises(skerry.Error, match="calls Python in the process that made the module"):
        skerry.execute(module, x)

    def callback(op, operands):
        if op.name == "stablehlo.custom_call":
            return [None] if operands[0] is None else operands[0] * 10
        return None

    token, result = skerry.execute(module, x, runner=callback)
    assert (token, result[0, 0]) == (None, 21)


def test_a_constant_of_open_shape_runs(execute):
    text = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = "chlo.constant_like"(%x) {value = 2.0 : f32} : (tensor<?xf32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }"""
    (result,) = execute(text, np.zeros(3, np.float32))
    assert result.tolist() == [2, 2, 2]
