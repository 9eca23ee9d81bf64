"""Changing a function's argument types in one call."""

import pytest

import skerry

CHAIN = """
func.func @main(%x: tensor<4x3xf32>, %w: tensor<3x5xf32>, %z: tensor<f32>) -> tensor<4xi32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<4x3xf32>, tensor<3x5xf32>) -> tensor<4x5xf32>
  %1 = call @twice(%0) : (tensor<4x5xf32>) -> tensor<4x5xf32>
  %2 = call @twice(%1) : (tensor<4x5xf32>) -> tensor<4x5xf32>
  %3 = stablehlo.reduce(%2 init: %z) applies stablehlo.add across dimensions = [1]
    : (tensor<4x5xf32>, tensor<f32>) -> tensor<4xf32>
  %4 = stablehlo.convert %3 : (tensor<4xf32>) -> tensor<4xi32>
  return %4 : tensor<4xi32>
}
func.func private @twice(%x: tensor<4x5xf32>) -> tensor<4x5xf32> {
  %0 = stablehlo.add %x, %x : tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
"""
CONTROL = """
func.func @main(%x: tensor<4xf32>, %p: tensor<i1>) -> tensor<4xf32> {
  %0 = stablehlo.while(%v = %x) : tensor<4xf32> cond {
    stablehlo.return %p : tensor<i1>
  } do {
    %n = stablehlo.negate %v : tensor<4xf32>
    stablehlo.return %n : tensor<4xf32>
  }
  %1 = "stablehlo.if"(%p) ({
    %a = stablehlo.abs %0 : tensor<4xf32>
    stablehlo.return %a : tensor<4xf32>
  }, {
    stablehlo.return %x : tensor<4xf32>
  }) : (tensor<i1>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
"""


def retyped(text, types, index=0):
    module = skerry.parse(text)
    skerry.set_argument_types(module.functions[index], types)
    skerry.verify(module, strict=True)
    return module


def same(module, text):
    return str(module).replace("@twice_0", "@twice") == str(skerry.parse(text))


def test_shapes_follow_through_ops_and_callees():
    assert same(retyped(CHAIN, {0: "tensor<9x3xf32>"}), CHAIN.replace("<4x", "<9x"))


def test_element_types_follow_into_the_body_of_a_reduction():
    module = retyped(CHAIN, ["tensor<4x3xbf16>", "tensor<3x5xbf16>", "tensor<bf16>"])
    assert same(module, CHAIN.replace("f32", "bf16"))


@pytest.mark.parametrize("type", ["tensor<?xf32>", "tensor<2x2xf16>"])
def test_types_follow_through_loops_and_branches(type):
    assert same(retyped(CONTROL, {0: type}), CONTROL.replace("tensor<4xf32>", type))


def test_a_callee_that_others_still_need_is_copied():
    other = """func.func @other(%x: tensor<4x5xf32>) {
      %0 = call @twice(%x) : (tensor<4x5xf32>) -> tensor<4x5xf32>
      return
    }"""
    module = retyped(CHAIN + other, {0: "tensor<9x3xf32>"})
    callees = [str(call.attributes["callee"]) for call in module.walk("func.call")]
    assert callees == ["@twice_0", "@twice_0", "@twice"]


def test_callers_convert():
    module = retyped(CHAIN, ["tensor<?x5xf16>"], index=1)
    main = module.functions[0]
    assert [op.name.partition(".")[2] for op in main.body.ops[1:4]] == [
        "convert",
        "call",
        "convert",
    ]
    assert str(main.body.ops[2].result.type) == "tensor<?x5xf16>"
    assert str(main.body.terminator.operands[0].type) == "tensor<4xi32>"


@pytest.mark.parametrize(
    ("text", "index", "types", "line", "message"),
    [
        (CHAIN, 0, {0: "tensor<4x2xf32>"}, 3, "contracts dimension 1 of 4x2"),
        (CHAIN, 1, ["tensor<7xf32>"], 5, "cannot convert tensor<4x5xf32> to tensor<7xf32>"),
        (CHAIN, 0, ["tensor<f32>"], 2, "has 3 arguments, but 1 types"),
        (
            CONTROL.replace(
                "stablehlo.abs %0 : tensor<4xf32>", '"my.op"(%0) : (tensor<4xf32>) -> tensor<4xf32>'
            ),
            0,
            {0: "tensor<5xf32>"},
            10,
            "'my.op' op has no rule",
        ),
        (
            CONTROL.replace("stablehlo.abs %0", "stablehlo.constant dense<1.0>"),
            0,
            {0: "tensor<5xf32>"},
            9,
            "branch 1",
        ),
    ],
)
def test_an_op_that_cannot_follow_is_named_and_nothing_changes(text, index, types, line, message):
    module = skerry.parse(text)
    with pytest.raises(skerry.Error, match=message) as raised:
        skerry.set_argument_types(module.functions[index], types)
    assert raised.value.diagnostics[0].line == line
    assert same(module, text)


ELEMENTWISE_TF = """func.func @main(%x: tensor<4x3xf32>, %y: tensor<3xf32>) -> tensor<4x3xi32> {
  %0 = "tf.AddV2"(%x, %y) : (tensor<4x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %1 = "tf.Cast"(%0) : (tensor<4x3xf32>) -> tensor<4x3xi32>
  return %1 : tensor<4x3xi32>
}"""


def test_elementwise_tf_ops_follow():
    module = retyped(ELEMENTWISE_TF, ["tensor<7x3xf16>", "tensor<3xf16>"])
    assert same(module, ELEMENTWISE_TF.replace("4x3", "7x3").replace("f32", "f16"))
    with pytest.raises(skerry.Error, match="cannot broadcast"):
        retyped(ELEMENTWISE_TF, {0: "tensor<4x5xf32>"})
    with pytest.raises(skerry.Error, match="has no rule"):
        retyped(ELEMENTWISE_TF.replace("%y) :", "%y) {T = f32} :"), ["tensor<4x3xf16>"] * 2)
