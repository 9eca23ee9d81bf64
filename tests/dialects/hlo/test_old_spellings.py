"""Old HLO is read without a flag, and printed in today's spelling."""

import re
from pathlib import Path

import pytest
from support import dump

import skerry

ARGUMENTS = "%a: !v, %f: !f, %i: tensor<i32>, %s: tensor<1xi64>, %t: !mhlo.token"
LESS = "mhlo.compare LT, %arg0, %arg0 : (!v, !v) -> tensor<4xi1>"
COMPARE = '"mhlo.compare"(%a, %a) {{comparison_direction = {}}} : (!v, !v) -> tensor<4xi1>'
SUM = "mhlo.reduce(%arg0 init: %arg1) applies mhlo.add across dimensions = [0] : (!v, !f) -> !f"


def today(op):
    text = f"!v = tensor<4xf32> !f = tensor<f32> func.func @f({ARGUMENTS}) {{\n{op}\nreturn }}"
    module = skerry.parse(text)
    line = str(module).splitlines()[2].partition(" = ")[2]
    return line.replace("tensor<4xf32>", "!v").replace("tensor<f32>", "!f")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (COMPARE.format('"LT"'), LESS),
        (COMPARE.format('#mhlo<"comparison_direction LT">'), LESS),
        ("mhlo.compare  LT, %a, %a : (!v, !v) -> tensor<4xi1>", LESS),
        ("mhlo.add(%a, %a) : (!v, !v) -> !v", "mhlo.add %arg0, %arg0 : !v"),
        ("mhlo.abs(%a) : !v", "mhlo.abs %arg0 : !v"),
        ("mhlo.convert(%i) : (tensor<i32>) -> !f", "mhlo.convert %arg2 : (tensor<i32>) -> !f"),
        ("xla_hlo.mul %a, %a : !v", "mhlo.multiply %arg0, %arg0 : !v"),
        ('"xla_hlo.create_token"() : () -> !xla_hlo.token', "mhlo.create_token : !mhlo.token"),
        (
            "mhlo.cstr_reshapable %f, %a : !f, !v",
            "mhlo.cstr_reshapable %arg1, %arg0 : (!f, !v) -> !shape.witness",
        ),
        (
            "mhlo.compute_reshape_shape %f, %a : !f, !v -> !v",
            "mhlo.compute_reshape_shape %arg1, %arg0 : (!f, !v) -> !v",
        ),
        ("chlo.acos %a : !v", "chlo.acos %arg0 : !v -> !v"),
        ("mhlo.reduce %a, %f applies mhlo.add across dimensions = [0] : (!v, !f) -> !f", SUM),
        ("mhlo.reduce %a init: %f applies mhlo.add across dimensions = [0] : (!v, !f) -> !f", SUM),
        (
            "mhlo.reduce %a, %f ({ ^bb0(%x: !f, %y: !f): %r = mhlo.add %x, %y : !f "
            "mhlo.return(%r) : !f }) {dimensions = dense<0> : tensor<1xi64>} : (!v, !f) -> !f",
            SUM,
        ),
        (
            '"stablehlo.pad"(%a, %f) {edge_padding_low = dense<1> : tensor<1xi64>, '
            "edge_padding_high = dense<-1> : tensor<1xi64>, "
            "interior_padding = dense<0> : tensor<1xi64>} : (!v, !f) -> !v",
            "stablehlo.pad %arg0, %arg1, low = [1], high = [-1], interior = [0] : (!v, !f) -> !v",
        ),
        (
            "stablehlo.dynamic_slice %f, , sizes = [] : (!f) -> !f",
            "stablehlo.dynamic_slice %arg1, sizes = [] : (!f) -> !f",
        ),
    ],
)
def test_old_forms(old, new):
    assert today(old) == new


@pytest.mark.parametrize(
    ("old", "part"),
    [
        (
            '"mhlo.dynamic-slice"(%a, %i) {slice_sizes = dense<4> : tensor<i64>}'
            " : (!v, tensor<i32>) -> !v",
            '"mhlo.dynamic_slice"(%arg0, %arg2) <{slice_sizes = dense<4> : tensor<1xi64>}>',
        ),
        (
            '"mhlo.rng_normal"(%f, %f, %s) : (!f, !f, tensor<1xi64>) -> !v',
            '"mhlo.rng"(%arg1, %arg1, %arg3) <{rng_distribution = #mhlo.rng_distribution<NORMAL>}>',
        ),
        (
            '"mhlo.rng_bit_generator"(%a) {rng_algorithm = 2 : i32} : (!v) -> tuple<!v, !v>',
            "#mhlo.rng_algorithm<PHILOX>",
        ),
        (
            '"mhlo.send"(%a, %t) {channel_id = {handle = 5 : i64, type = 2 : i64}}'
            " : (!v, !mhlo.token) -> !mhlo.token",
            "<{channel_handle = #mhlo.channel_handle<handle = 5, type = 2>}>",
        ),
        (
            '"mhlo.dot"(%a, %a) {precision_config = ["HIGH", "DEFAULT"]} : (!v, !v) -> !f',
            "[#mhlo<precision HIGH>, #mhlo<precision DEFAULT>]",
        ),
        (
            '"mhlo.get_dimension_size"(%a) {dimension = 0 : i32} : (!v) -> tensor<i32>',
            "dimension = 0 : i64",
        ),
        (
            "chlo.broadcast_compare %a, %a {broadcast_dimensions = dense<0> : tensor<1xi64>, "
            'comparison_direction = #mhlo<"comparison_direction GT">} : (!v, !v) -> tensor<4xi1>',
            "array<i64: 0>, comparison_direction = #chlo<comparison_direction GT>",
        ),
        (
            "mhlo.convert %a : (!v) -> tensor<?xf32, #mhlo.type_extensions<bounds = [-1]>>",
            "bounds = [?]",
        ),
    ],
)
def test_old_attributes(old, part):
    assert part in today(old)


@pytest.mark.parametrize(
    ("old", "message"),
    [
        (COMPARE.format('"LESS"'), "'LESS' is not a comparison_direction"),
        (COMPARE.format('#mhlo<"comparison_direction LESS">'), "expected one of EQ, NE"),
        (
            '"mhlo.gather"(%a, %i) {dimension_numbers = {rank = 1}} : (!v, tensor<i32>) -> !f',
            "#mhlo.gather has no field 'rank'",
        ),
        (
            '"mhlo.gather"(%a, %i) {dimension_numbers = {offset_dims = 1}}'
            " : (!v, tensor<i32>) -> !f",
            "#mhlo.gather cannot have offset_dims = 1",
        ),
    ],
)
def test_errors_point_at_the_line(old, message):
    with pytest.raises(skerry.Error, match=r":2:\d+: error: " + re.escape(message)):
        today(old)


def test_structs_of_tensorflow_2_4():
    text = str(skerry.parse((Path(__file__).parent / "old" / "tf2_4.conv.mlir").read_text()))
    assert "dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = " in text


def test_a_loop_over_a_tuple_keeps_its_tuple():
    text = str(skerry.parse(dump("tf2_4.tuple_while.mlir")))
    assert "mhlo.while(%iterArg = %6) : tuple<" in text
    assert str(skerry.parse(text)) == text
