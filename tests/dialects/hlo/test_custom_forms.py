"""What jaxlib cannot vouch for: forms that it lacks, fallbacks, and errors."""

import re

import pytest

import skerry

QUANTIZED = "tensor<4x!quant.uniform<i8:f32, 5.000000e-01:3>>"
ONES = "dense<1.000000e+00> : !v"


def reprinted(op):
    op = op.replace("!v", "tensor<4xf32>")
    module = skerry.parse(f"func.func @f(%arg0: tensor<4xf32>) {{\n{op}\nreturn }}")
    return str(module).splitlines()[2].strip().replace("tensor<4xf32>", "!v")


@pytest.mark.parametrize(
    "op",
    [
        f"%0 = stablehlo.uniform_quantize %arg0 : (!v) -> {QUANTIZED}",
        "%cst = stablehlo.constant() <{value = dense<1> : tensor<4xi8>}> {note} : () -> "
        + QUANTIZED,
        "%0 = stablehlo.custom_call @f() {has_side_effect = false} : () -> !v",
        '%0 = sdy.all_reduce {"a"} %arg0 out_sharding=<@mesh, [{}]> : !v',
        "check.expect_eq %arg0, %arg0 : !v",
        f"check.expect_eq_const %arg0, {ONES}",
        "check.expect_almost_eq %arg0, %arg0 {tolerance = 1.000000e-01 : f64} : !v",
        f"check.expect_almost_eq_const %arg0, {ONES} {{tolerance = 1.000000e-01 : f64}}",
        "check.expect_close %arg0, %arg0 : !v, !v",
        "check.expect_close %arg0, %arg0, max_ulp_difference = 3, min_ulp_difference = 1 : !v, !v",
        'check.expect_serialized_eq %arg0, probe_id = "p", iter = 2 : !v',
        '%0 = interpreter.probe %arg0, probe_id = "p" : !v',
        "interpreter.print %arg0 : !v",
    ],
)
def test_round_trip(op):
    assert reprinted(op) == op


def test_a_tolerance_may_be_labelled():
    printed = reprinted("check.expect_almost_eq %arg0, %arg0, tolerance = 0.5 : !v")
    assert printed == "check.expect_almost_eq %arg0, %arg0 {tolerance = 5.000000e-01 : f64} : !v"


@pytest.mark.parametrize(
    "op",
    [
        '%0 = "stablehlo.transpose"(%arg0) : (!v) -> !v',
        '%0 = "stablehlo.iota"() <{iota_dimension = 0 : i32}> : () -> !v',
        '%cst = "stablehlo.constant"() <{value = 1 : i64}> : () -> !v',
        '%0 = "stablehlo.optimization_barrier"(%arg0) : (!v) -> tensor<?xf32>',
        '%0 = "stablehlo.tuple"(%arg0) : (!v) -> tuple<tensor<?xf32>>',
        '%0 = "stablehlo.dot"(%arg0, %arg0) <{precision_config = [#mhlo<precision HIGH>]}>'
        " : (!v, !v) -> !v",
        '%0 = "stablehlo.slice"(%arg0) <{limit_indices = array<i64: 1>, start_indices = array<i64>,'
        " strides = array<i64: 1>}> : (!v) -> !v",
        '%0 = "stablehlo.convolution"(%arg0, %arg0) <{dimension_numbers = #stablehlo.conv<raw >}>'
        " : (!v, !v) -> !v",
        '"check.expect_eq_const"(%arg0) <{value = dense<1> : tensor<4xi8>}> : (!v) -> ()',
    ],
)
def test_what_a_custom_form_cannot_show_stays_generic(op):
    assert reprinted(op) == op


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("stablehlo.complex %arg0, %arg0 : !v", "do not follow from 'tensor<4xf32>'"),
        ("stablehlo.constant 1 : i32", "expected a constant such as"),
        ("stablehlo.compare LESS, %arg0, %arg0 : (!v, !v) -> !v", "expected one of EQ"),
        ("stablehlo.reduce_precision %arg0, format = f16 : !v", "a format such as 'e8m10'"),
        ("stablehlo.while(%a = %arg0) : !v, !v cond {} do {}", "one for each operand"),
        (
            "stablehlo.reduce(%arg0 init: %arg0) applies stablehlo.abs across dimensions = [0]"
            " : (!v, !v) -> !v",
            "expected a binary op",
        ),
        (
            "stablehlo.convolution(%arg0, %arg0) dim_numbers = [b, f]x[i, o]->[b, f],"
            " window = {size = []} : (!v, !v) -> !v",
            "expected one of stride, pad",
        ),
        ("sdy.reshard %arg0 : !v", "expected the sharding in brackets"),
    ],
)
def test_errors(op, message):
    with pytest.raises(skerry.Error, match=r":2:\d+: error: .*" + re.escape(message)):
        reprinted(op)


def test_a_repeated_compact_reduce_is_replayed_with_a_body_of_its_own():
    line = (
        "stablehlo.reduce(%x init: %y) applies stablehlo.add across dimensions = [0]"
        " : (tensor<4xf32>, tensor<f32>) -> tensor<f32>"
    )
    body = "".join(f"%{index} = {line}\n" for index in range(4))
    module = skerry.parse(f"func.func @f(%x: tensor<4xf32>, %y: tensor<f32>) {{\n{body}return }}")
    *_, third, fourth = module.walk("stablehlo.reduce")
    assert third.form is fourth.form
    assert fourth.body.first.operands == fourth.body.arguments != third.body.arguments
    assert str(module).count(" applies stablehlo.add ") == 4
