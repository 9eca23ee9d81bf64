"""`--to-precision`, and the contract by which the checker judges it."""

import ml_dtypes
import numpy as np
import pytest
from support import ROOT, count

import skerry
from skerry.checker.equivalence import check
from skerry.ir.arrays import from_array, to_array
from skerry.ir.identity import are_identical

MODELS = ROOT / "tests" / "models"
ROUNDS = skerry.Contract(changes_precision=True)
ROW = "tensor<4xf32>"

DENSE = """
func.func @main(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %w = stablehlo.constant dense<[[1.001, 2.0, 3.0], [0.04, 0.05, 0.0601]]> : tensor<2x3xf32>
  %t = stablehlo.transpose %w, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %0 = stablehlo.dot_general %x, %t, contracting_dims = [1] x [0]
      : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32> loc("net/dense/dot")
  %1 = stablehlo.tanh %0 : tensor<2x2xf32> loc("net/dense/tanh")
  %2 = stablehlo.exponential %1 : tensor<2x2xf32> loc("net/dense/head/exp")
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %3 = stablehlo.reduce(%2 init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32> loc("net/dense/head/sum")
  return %3 : tensor<2xf32>
}"""

SHARED = f"""
func.func @main(%x: {ROW}) -> {ROW} {{
  %0 = call @f(%x) : ({ROW}) -> {ROW} loc("net/a/jit(f)")
  %1 = stablehlo.composite "acme.f" %0 {{decomposition = @f}} : ({ROW}) -> {ROW} loc("net/b/composite")
  %2 = call @f(%1) : ({ROW}) -> {ROW} loc("net/c/jit(f)")
  %3 = call @f(%2) : ({ROW}) -> {ROW} loc("net/d/jit(f)")
  %4 = stablehlo.negate %3 : {ROW} loc("net/e/neg")
  return %4 : {ROW}
}}
func.func private @f(%x: {ROW}) -> {ROW} {{
  %0 = stablehlo.sine %x : {ROW} loc("sin")
  return %0 : {ROW}
}}"""


def narrowed(text, options=""):
    return skerry.run(skerry.parse(text), f"to-precision{{{options}}}", check=True)


def elements(module, name):
    """For each such op, the element types of its first operand and its result."""
    return [
        tuple(value.type.element.text for value in (*op.operands[:1], op.results[0]))
        for op in module.walk(f"stablehlo.{name}")
    ]


def on_scalar(body, options):
    head = "func.func @main(%x: tensor<f32>, %n: tensor<i32>) -> tensor<f32>"
    return narrowed(f"{head} {{ {body} return %out : tensor<f32> }}", options)


@pytest.mark.parametrize("type", ["bf16", "f16"])
def test_weights_and_arithmetic_are_narrow_and_dots_and_sums_accumulate_in_f32(type):
    module = narrowed(DENSE, f"type={type}")
    assert "(%arg0: tensor<2x3xf32>) -> tensor<2xf32>" in str(module)
    assert elements(module, "constant") == [(type,), ("f32",)]
    assert elements(module, "dot_general") == [(type, "f32")]
    assert elements(module, "tanh") == elements(module, "exponential") == [(type, type)]
    assert elements(module, "reduce") == [("f32", "f32")]
    assert count(module, "stablehlo.convert") == 3


@pytest.mark.parametrize(
    ("keep", "wide"),
    [
        ("dense", "dot_general tanh exponential"),
        ("net.dense.head", "exponential"),
        ("*ea*", "exponential"),
        ("net/dense:*", "dot_general tanh"),
        ("net/dense:matrix", "dot_general"),
        ("*:vector", "tanh exponential"),
        ("stablehlo.tanh,exponential", "tanh exponential"),
        ("tanh#1", "tanh"),
    ],
)
def test_keep_names_layers_and_ops(keep, wide):
    module = narrowed(DENSE, f"keep={keep}")
    for name in ("dot_general", "tanh", "exponential"):
        assert elements(module, name)[0][0] == ("f32" if name in wide.split() else "bf16")
    assert elements(module, "constant")[0] == ("f32" if "dot_general" in wide else "bf16",)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (DENSE, "keep=dens", "keep='dens' names no layer and no op; the layers are net/dense, "),
        (DENSE, "type=f8", "the type must be bf16, f16 or int8-weights, not 'f8'"),
        (
            f'func.func @f(%x: {ROW}) {{ %0 = "tf.Neg"(%x) : ({ROW}) -> {ROW} return }}',
            "",
            "run --to-stablehlo first",
        ),
    ],
)
def test_what_would_silently_stay_or_change_is_refused(text, options, message):
    with pytest.raises(skerry.Error, match=message):
        narrowed(text, options)


@pytest.mark.parametrize("keep", ["b", "acme.f"])
def test_a_shared_function_is_copied_only_for_calls_that_need_other_types(keep):
    module = narrowed(SHARED, f"keep={keep}")
    by_name = {op.attributes["sym_name"]: op for op in module.functions}
    (composite,) = module.walk("stablehlo.composite")
    kept = by_name[composite.attrs.get("decomposition").name]
    assert elements(kept, "sine") == [("f32", "f32")]
    assert sorted(elements(module, "sine")) == [("bf16", "bf16"), ("f32", "f32")]


def test_keeping_everything_changes_nothing():
    module = skerry.parse(SHARED)
    assert are_identical(skerry.run(module.clone(), "to-precision{keep=*}"), module)


@pytest.mark.parametrize("name", ["gpt", "cnn", "decode", "shmap"])
@pytest.mark.parametrize("type", ["bf16", "f16"])
def test_a_model_is_proved_to_change_in_precision_alone_and_has_no_idle_converts(name, type):
    before = skerry.load(MODELS / f"{name}.mlir")
    after = skerry.run(before.clone(), f"to-precision{{type={type}}}")
    assert skerry.check(before, after, contract=ROUNDS).basis == "proved"
    products = elements(after, "dot_general") + elements(after, "convolution")
    assert set(products) == {(type, "f32")}
    for op in after.walk("stablehlo.convert"):
        source = op.operands[0].op
        if source is not None and source.name == op.name and type in op.result.type.text:
            assert source.operands[0].type is not op.result.type
        assert source is None or source.name != op.name or "f32" not in source.operands[0].type.text
    assert are_identical(skerry.run(after.clone(), f"to-precision{{type={type}}}"), after)


def test_a_loop_carries_its_weights_in_the_narrow_type():
    module = skerry.run(skerry.load(MODELS / "decode.mlir"), "to-precision")
    assert next(module.walk("stablehlo.while")).operands[1].type.element.text == "bf16"


def test_a_mask_stays_finite():
    body = """%low = stablehlo.constant dense<-3.40282347E+38> : tensor<f32>
        %out = stablehlo.multiply %x, %low : tensor<f32>"""
    for type, dtype in (("bf16", ml_dtypes.bfloat16), ("f16", np.float16)):
        (constant,) = on_scalar(body, f"type={type}").walk("stablehlo.constant")
        assert to_array(constant.attrs.get("value")) == ml_dtypes.finfo(dtype).min


@pytest.mark.parametrize("number", ["1.0e5", "1.0e-12"])
def test_an_op_whose_constant_f16_cannot_hold_stays_in_f32(number):
    body = f"""%c = stablehlo.constant dense<{number}> : tensor<f32>
        %out = stablehlo.divide %x, %c : tensor<f32>"""
    assert elements(on_scalar(body, "type=f16"), "divide") == [("f32", "f32")]
    assert elements(on_scalar(body, "type=bf16"), "divide") == [("bf16", "bf16")]


def test_arithmetic_on_indices_stays_in_f32():
    body = """%f = stablehlo.convert %n : (tensor<i32>) -> tensor<f32>
        %r = stablehlo.sqrt %f : tensor<f32>
        %i = stablehlo.convert %r : (tensor<f32>) -> tensor<i32>
        %g = stablehlo.convert %i : (tensor<i32>) -> tensor<f32>
        %out = stablehlo.add %x, %g : tensor<f32>"""
    module = on_scalar(body, "")
    assert elements(module, "sqrt") + elements(module, "add") == [("f32", "f32"), ("bf16", "bf16")]


def test_what_ends_a_loop_stays_in_f32():
    body = """%one = stablehlo.constant dense<1.0> : tensor<f32>
        %end = stablehlo.constant dense<1000.0> : tensor<f32>
        %t, %out = stablehlo.while(%time = %one, %y = %x) : tensor<f32>, tensor<f32>
        cond {
          %more = stablehlo.compare LT, %time, %end : (tensor<f32>, tensor<f32>) -> tensor<i1>
          stablehlo.return %more : tensor<i1>
        } do {
          %later = stablehlo.add %time, %one : tensor<f32>
          %next = stablehlo.cosine %y : tensor<f32>
          stablehlo.return %later, %next : tensor<f32>, tensor<f32>
        }"""
    module = on_scalar(body, "")
    assert elements(module, "add") + elements(module, "compare") == [("f32", "f32"), ("f32", "i1")]
    assert elements(module, "cosine") == [("bf16", "bf16")]


def test_int8_weights_have_a_scale_for_each_channel():
    module = narrowed(DENSE, "type=int8-weights")
    steps, scales, _ = [to_array(op.attrs.get("value")) for op in module.walk("stablehlo.constant")]
    assert steps.dtype == np.int8
    assert steps.tolist() == [[42, 85, 127], [85, 106, 127]]
    np.testing.assert_allclose(scales, np.array([3, 0.0601]) / 127, rtol=1e-6)
    assert "i8" not in str(narrowed(DENSE, "type=int8-weights keep=dense"))


@pytest.mark.parametrize(
    ("type", "old", "new"),
    [
        ("bf16", "stablehlo.tanh", "stablehlo.sine"),
        ("bf16", "2.000000e+00", "2.015625e+00"),
        ("int8-weights", "[42, 85", "[43, 85"),
    ],
)
def test_the_contract_excuses_nothing_but_rounding(type, old, new):
    text = str(narrowed(DENSE, f"type={type}"))
    assert old in text
    after = skerry.parse(text.replace(old, new))
    assert not check(skerry.parse(DENSE), after, contract=ROUNDS, test=False)


@pytest.mark.parametrize(
    ("old", "new", "element", "is_rounding"),
    [
        ("1.0001", "1.0", "f16", True),
        ("-1.0e9", "-65504.0", "f16", True),
        ("1.0e-12", "0.0", "f16", False),
        ("1.0e5", "65504.0", "f16", False),
        ("1.0001", "1.0002", "f32", False),
    ],
)
def test_the_contract_excuses_no_constant_that_vanishes_overflows_or_is_new(
    old, new, element, is_rounding
):
    def module(number, element, other):
        return skerry.parse(f"""func.func @main(%x: {ROW}) -> {ROW} {{
          %a = stablehlo.constant dense<{number}> : tensor<4x{element}>
          %b = stablehlo.constant dense<1.0> : tensor<4x{other}>
          %0 = stablehlo.convert %a : (tensor<4x{element}>) -> {ROW}
          %1 = stablehlo.convert %b : (tensor<4x{other}>) -> {ROW}
          %2 = stablehlo.add %x, %0 : {ROW}
          %3 = stablehlo.maximum %2, %1 : {ROW}
          return %3 : {ROW}
        }}""")

    before, after = module(old, "f32", "f32"), module(new, element, "f16")
    assert bool(check(before, after, contract=ROUNDS, test=False)) == is_rounding


def test_the_contract_keeps_the_signature():
    before, after = skerry.parse(SHARED), skerry.parse(SHARED.replace("f32", "bf16"))
    assert skerry.check(before, after, contract=ROUNDS).status == "different"


@pytest.mark.jax
def test_xla_rounds_after_each_op():
    body = """%one = stablehlo.constant dense<1.0> : tensor<f32>
        %sum = stablehlo.add %x, %one : tensor<f32>
        %out = stablehlo.multiply %sum, %sum : tensor<f32>"""
    module, arguments = on_scalar(body, ""), (np.float32(2**-9), np.int32(0))
    assert skerry.execute(module, *arguments) == skerry.to_callable(module)(*arguments) == (1,)


@pytest.mark.jax
@pytest.mark.parametrize(
    ("type", "bound"), [("bf16", 0.03), ("f16", 0.004), ("int8-weights", 0.03)]
)
def test_a_model_with_its_weights_inside_stays_accurate(type, bound):
    module, arrays = skerry.load(MODELS / "cnn.mlir"), np.load(MODELS / "cnn.in.npz")
    body = module.functions[0].body
    for argument, array in zip(body.arguments[:-1], arrays.values(), strict=False):
        constant = skerry.Builder.at_start(body).stablehlo.constant(from_array(array))
        argument.replace_uses_with(constant)
    skerry.run(module, f"to-precision{{type={type}}}", check=True)
    (found,), (expected,) = (
        skerry.execute(module, *arrays.values()),
        np.load(MODELS / "cnn.out.npz").values(),
    )
    assert bound / 300 < abs(found - expected).max() / abs(expected).max() < bound
