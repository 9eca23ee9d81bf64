"""Wrong rewrites that ordinary inputs do not show, and right ones that look like them."""

import pytest

import skerry

TYPES = """
!f = tensor<4xf32>
!b = tensor<4xi1>
!h = tensor<4xf16>
!i = tensor<4xi32>
!l = tensor<4xi64>
!d = tensor<?xf32>
!dd = tensor<?x?xf32>
!one = tensor<1xi32>
!two = tensor<2xi32>
"""


def program(body, takes="!f", gives="!f"):
    """Lines are parted by `;`. The result is `%z`, or `%x` if there is no line."""
    lines = body.replace("; ", "\n").replace("hlo.", "stablehlo.")
    result = "%z" if body else "%x"
    header = f"func.func @main(%x: {takes}, %y: {takes}) -> {gives}"
    return skerry.parse(f"{TYPES}{header} {{\n{lines}\nreturn {result} : {gives}\n}}")


def constant(name, value):
    return f"%{name} = hlo.constant dense<{value}> : !f; "


def index(name, value, type="!one"):
    spelled = {"!one": "tensor<1xi32>", "!two": "tensor<2xi32>"}[type]
    return f'%{name} = "tf.Const"() {{value = dense<{value}> : {spelled}}} : () -> {type}; '


def affine(scale, shift):
    body = "%m = hlo.multiply %x, %a : !f; %z = hlo.add %m, %b : !f"
    return constant("a", scale) + constant("b", shift) + body


def zero_unless(test):
    return constant("k", 0.0) + f"%p = {test} -> !b; %z = hlo.select %p, %x, %k : !b, !f"


EXP = "%e = hlo.logistic %x : !f; %o = hlo.cosine %e : !f; "
WRONG_HLO = {
    "a lost guard against NaN": (zero_unless("hlo.is_finite %x : (!f)"), ""),
    "a lost guard that compares": (zero_unless("hlo.compare EQ, %x, %x : (!f, !f)"), ""),
    "a product with zero": (constant("k", 0.0) + "%m = hlo.multiply %y, %k : !f; %z = hlo.add %x, %m : !f", ""),
    "a maximum as a select": (
        "%z = hlo.maximum %x, %y : !f",
        "%p = hlo.compare GT, %x, %y : (!f, !f) -> !b; %z = hlo.select %p, %x, %y : !b, !f",
    ),
    "a threshold on a computed value": (
        constant("t", 0.123) + "%s = hlo.sine %x : !f; " + zero_unless("hlo.compare NE, %s, %t : (!f, !f)").replace("%x, %k", "%x, %y"),
        "",
    ),
    "a clip of a computed value": (
        constant("k", 30.0) + "%e = hlo.log_plus_one %x : !f; %z = hlo.minimum %e, %k : !f",
        "%z = hlo.log_plus_one %x : !f",
    ),
    "a lost epsilon": (
        EXP + constant("k", "1.0e-8") + "%a = hlo.add %o, %k : !f; %z = hlo.rsqrt %a : !f",
        EXP + "%z = hlo.rsqrt %o : !f",
    ),
    "two nudged constants": (affine(0.9, 0.5), affine(0.9000001, 0.5000001)),
    "a lost rounding": ("%h = hlo.convert %x : (!f) -> !h; %z = hlo.convert %h : (!h) -> !f", ""),
    "a lost reduce_precision": ("%z = hlo.reduce_precision %x, format = e8m21 : !f", ""),
    "a lost barrier": ("%z = hlo.optimization_barrier %x : !f", ""),
}  # fmt: skip

RIGHT_HLO = {
    "a ReLU as a select": (
        constant("k", 0.0) + "%z = hlo.maximum %x, %k : !f",
        constant("k", 0.0) + "%p = hlo.compare LT, %x, %k : (!f, !f) -> !b; %z = hlo.select %p, %k, %x : !b, !f",
    ),
    "a repeated ReLU": (
        constant("k", 0.0) + "%r = hlo.maximum %x, %k : !f; %z = hlo.maximum %r, %k : !f",
        constant("k", 0.0) + "%z = hlo.maximum %x, %k : !f",
    ),
    "a shift before the scale": (
        affine(2.0, 3.0),
        constant("a", 2.0) + constant("b", 1.5) + "%m = hlo.add %x, %b : !f; %z = hlo.multiply %m, %a : !f",
    ),
}  # fmt: skip

WRONG_TENSORFLOW = {
    "a narrower integer": ('%a = "tf.Cast"(%x) : (!l) -> !i; %z = "tf.Cast"(%a) : (!i) -> !l', "", "!l", "!l"),
    "a product that lets NaN through": ('%z = "tf.MulNoNan"(%x, %y) : (!f, !f) -> !f', '%z = "tf.Mul"(%x, %y) : (!f, !f) -> !f', "!f", "!f"),
    "a lost sharding": ('%z = "tf.XlaSharding"(%x) : (!f) -> !f', "", "!f", "!f"),
    "a slice that only long inputs feel": (
        index("a", 0) + index("b", 100) + index("c", 1) + '%z = "tf.StridedSlice"(%x, %a, %b, %c) : (!d, !one, !one, !one) -> !d',
        "", "!d", "!d",
    ),
    "a lost broadcast": ('%o = "tf.ZerosLike"(%y) : (!d) -> !d; %z = "tf.AddV2"(%x, %o) : (!d, !d) -> !d', "", "!d", "!d"),
    "two open sizes": (
        '%z = "tf.Shape"(%x) : (!dd) -> !two',
        index("p", "[1, 0]", "!two") + '%t = "tf.Transpose"(%x, %p) : (!dd, !two) -> !dd; %z = "tf.Shape"(%t) : (!dd) -> !two',
        "!dd", "!two",
    ),
    "an open rank": (
        '%z = "tf.Rank"(%x) : (tensor<*xf32>) -> tensor<i32>',
        '%z = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>',
        "tensor<*xf32>", "tensor<i32>",
    ),
}  # fmt: skip


@pytest.mark.jax
@pytest.mark.parametrize("name", WRONG_HLO)
def test_a_wrong_rewrite_of_hlo_is_different(name):
    verdict = skerry.check(*map(program, WRONG_HLO[name]))
    assert verdict.status == "different", verdict


@pytest.mark.jax
@pytest.mark.parametrize("name", RIGHT_HLO)
def test_a_right_rewrite_is_tested(name):
    verdict = skerry.check(*map(program, RIGHT_HLO[name]))
    assert verdict.basis == "tested", verdict


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", WRONG_TENSORFLOW)
def test_a_wrong_rewrite_of_tensorflow_is_different(name):
    before, after, *types = WRONG_TENSORFLOW[name]
    verdict = skerry.check(program(before, *types), program(after, *types))
    assert verdict.status == "different", verdict
