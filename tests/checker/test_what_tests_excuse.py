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


def sort(value, is_stable):
    return (
        f'%z = "hlo.sort"({value}) ({{ ^bb0(%l: tensor<f32>, %r: tensor<f32>): '
        "%less = hlo.compare LT, %l, %r : (tensor<f32>, tensor<f32>) -> tensor<i1>; "
        f"hlo.return %less : tensor<i1> }}) {{dimension = 0, is_stable = {is_stable}}} : (!f) -> !f"
    )


SHARDED = '{mhlo.sharding = "{replicated}"}'
EXP = "%e = hlo.logistic %x : !f; %o = hlo.sine %e : !f; "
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
    "a moved barrier": (
        "%a = hlo.negate %x : !f; %z = hlo.optimization_barrier %a : !f",
        "%a = hlo.optimization_barrier %x : !f; %z = hlo.negate %a : !f",
    ),
    "a moved sharding": (
        f"%a = hlo.negate %x {SHARDED} : !f; %z = hlo.sine %a : !f",
        f"%a = hlo.sine %x : !f; %z = hlo.negate %a {SHARDED} : !f",
    ),
    "an attribute that moves down": (
        "%a = hlo.sine %x {_k} : !f; %z = hlo.cosine %a : !f",
        "%a = hlo.sine %x : !f; %z = hlo.cosine %a {_k} : !f",
    ),
    "an attribute that moves across": (
        "%a = hlo.sine %x {_k} : !f; %b = hlo.sine %y : !f; %z = hlo.add %a, %b : !f",
        "%a = hlo.sine %x : !f; %b = hlo.sine %y {_k} : !f; %z = hlo.add %a, %b : !f",
    ),
    "an unstable sort beside another change": (
        sort("%x", "true"), "%a = hlo.negate %x : !f; %b = hlo.negate %a : !f; " + sort("%b", "false")
    ),
    "a swapped comparison that ties the other way": (
        zero_unless("hlo.compare GT, %x, %y : (!f, !f)"), zero_unless("hlo.compare LE, %y, %x : (!f, !f)")
    ),
    "a guard that lets infinity through": (
        zero_unless("hlo.is_finite %x : (!f)"), zero_unless("hlo.compare EQ, %x, %x : (!f, !f)")
    ),
    "a lost clip to the finite": (constant("k", "3.0e38") + "%z = hlo.minimum %x, %k : !f", ""),
    "a lost slight decay": (constant("k", "1.0e-7") + "%w = hlo.multiply %x, %k : !f; %z = hlo.subtract %x, %w : !f", ""),
}  # fmt: skip

UNREACHED = ("a threshold on a computed value",)
"""No input that is tried makes these differ."""

RIGHT_HLO = {
    "a ReLU as a select": (
        constant("k", 0.0) + "%z = hlo.maximum %x, %k : !f",
        constant("k", 0.0) + "%p = hlo.compare LT, %x, %k : (!f, !f) -> !b; %z = hlo.select %p, %k, %x : !b, !f",
    ),
    "a repeated ReLU": (
        constant("k", 0.0) + "%r = hlo.maximum %x, %k : !f; %z = hlo.maximum %r, %k : !f",
        constant("k", 0.0) + "%z = hlo.maximum %x, %k : !f",
    ),
    "a swapped comparison": (
        zero_unless("hlo.compare GT, %x, %y : (!f, !f)"), zero_unless("hlo.compare LT, %y, %x : (!f, !f)")
    ),
    "a stable sort beside another change": (
        sort("%x", "true"), "%a = hlo.negate %x : !f; %b = hlo.negate %a : !f; " + sort("%b", "true")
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
    "a lost guard against an empty input": (
        '%o = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> !one; %s = "tf.Shape"(%x) : (!d) -> !one; '
        '%z = "tf.Maximum"(%s, %o) : (!one, !one) -> !one',
        '%z = "tf.Shape"(%x) : (!d) -> !one', "!d", "!one",
    ),
    "an open rank": (
        '%z = "tf.Rank"(%x) : (tensor<*xf32>) -> tensor<i32>',
        '%z = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>',
        "tensor<*xf32>", "tensor<i32>",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", WRONG_HLO)
def test_a_wrong_rewrite_of_hlo_is_not_accepted(name):
    verdict = skerry.check(*map(program, WRONG_HLO[name]))
    assert verdict.status == ("undecided" if name in UNREACHED else "different"), verdict


@pytest.mark.jax
@pytest.mark.parametrize("name", RIGHT_HLO)
def test_a_right_rewrite_is_accepted(name):
    verdict = skerry.check(*map(program, RIGHT_HLO[name]))
    assert verdict, verdict


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", WRONG_TENSORFLOW)
def test_a_wrong_rewrite_of_tensorflow_is_different(name):
    before, after, *types = WRONG_TENSORFLOW[name]
    verdict = skerry.check(program(before, *types), program(after, *types))
    assert verdict.status == "different", verdict


@pytest.mark.jax
def test_a_guard_on_a_whole_mask_is_not_lost():
    mask = "tensor<64xi1>"
    body = (
        "%k = hlo.constant dense<true> : tensor<i1>; %all = hlo.reduce(%x init: %k) applies hlo.and "
        f"across dimensions = [0] : ({mask}, tensor<i1>) -> tensor<i1>; "
        f"%z = hlo.select %all, %y, %x : tensor<i1>, {mask}"
    )
    verdict = skerry.check(program(body, mask, mask), program("", mask, mask))
    assert verdict.status == "different"
    assert set(verdict.difference.witness[0]["values"]) == {"True"}


@pytest.mark.jax
def test_arithmetic_may_become_wider_but_not_narrower():
    cube = "%m = hlo.multiply %a, %a : !f; %c = hlo.multiply %m, %a : !f; %s = hlo.sine %c : !f; "
    wide = "%a = hlo.convert %x : (!h) -> !f; " + cube + "%z = hlo.convert %s : (!f) -> !h"
    narrow = cube.replace("%a", "%x").replace("%s", "%z").replace("!f", "!h")
    sides = [program(body, "!h", "!h") for body in (wide, narrow)]
    assert skerry.check(*sides).status == "different"
    assert skerry.check(*sides[::-1]).basis == "algebra"


@pytest.mark.tensorflow
def test_a_shape_that_one_branch_knows_holds_only_there():
    def sizes(inside, outside):
        return skerry.parse(f"""{TYPES}func.func @main(%x: !d, %p: tensor<i1>, %n: !one) -> (!one, !one) {{
          %a = "tf.IfRegion"(%p) ({{
            %known = "tf.Cast"(%x) : (!d) -> !f
            %sum = "tf.AddV2"(%known, %known) : (!f, !f) -> !f
            %s = {inside}
            "tf.Yield"(%s) : (!one) -> ()
          }}, {{
            "tf.Yield"(%n) : (!one) -> ()
          }}) {{is_stateless = true}} : (tensor<i1>) -> !one
          %b = {outside}
          return %a, %b : !one, !one
        }}""")

    four = '"tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> !one'
    inside, outside = '"tf.Shape"(%sum) : (!f) -> !one', '"tf.Shape"(%x) : (!d) -> !one'
    assert skerry.check(sizes(inside, outside), sizes(four, outside)).basis == "proved"
    assert skerry.check(sizes(inside, outside), sizes(inside, four)).status == "different"


@pytest.mark.jax
@pytest.mark.filterwarnings("error")
def test_a_reshaped_predicate_keeps_its_shape_in_a_test():
    mask = "tensor<1xi1>"
    scalar = f"%p = hlo.reshape %x : ({mask}) -> tensor<i1>; "
    start = scalar + constant("a", 1.0) + constant("b", 2.0)
    before = start + "%z = hlo.select %p, %a, %b : tensor<i1>, !f"
    after = start + "%n = hlo.not %p : tensor<i1>; %z = hlo.select %n, %b, %a : tensor<i1>, !f"
    verdict = skerry.check(program(before, mask), program(after, mask))
    assert verdict.basis == "proved", verdict


@pytest.mark.tensorflow
def test_an_open_shape_is_tried_with_the_sizes_that_ops_demand():
    any_shape, row = "tensor<*xf32>", "tensor<1x7xf32>"
    shape = index("s", "[1, 7]", "!two")
    once = shape + f'%z = "tf.Reshape"(%x, %s) : ({any_shape}, !two) -> {row}'
    twice = (
        shape
        + index("t", "[7, 1]", "!two")
        + f'%r = "tf.Reshape"(%x, %t) : ({any_shape}, !two) -> tensor<7x1xf32>; '
        + f'%z = "tf.Reshape"(%r, %s) : (tensor<7x1xf32>, !two) -> {row}'
    )
    sides = [program(body, any_shape, row) for body in (twice, once)]
    assert skerry.check(*sides).basis == "proved"
    assert skerry.check(sides[1], program("", any_shape, any_shape)).status == "different"


@pytest.mark.tensorflow
def test_a_folded_value_may_be_an_operand_of_what_it_replaces():
    def returning(lines, results):
        return skerry.parse(f"""{TYPES}func.func @main() -> (!one, !one) {{
          {(index("one", 1) + index("three", 3) + lines).replace("; ", chr(10))}
          return {results} : !one, !one
        }}""")

    computed = returning(
        '%a = "tf.Abs"(%one) : (!one) -> !one; %sum = "tf.AddV2"(%one, %three) : (!one, !one) -> !one; '
        '%b = "tf.FloorMod"(%sum, %three) : (!one, !one) -> !one',
        "%a, %b",
    )
    assert skerry.check(computed, returning("", "%one, %one")).basis == "tested"
    assert skerry.check(computed, returning("", "%one, %three")).status == "different"
