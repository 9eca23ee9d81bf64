"""Each op goes into one function. TensorFlow must give the same verdict on all of them."""

import re

import pytest
from support import RejectedError, opt, tensorflow_opt

import skerry

MODULE = """
!two = tensor<2xf32>
!three = tensor<3xf32>
!any = tensor<*xf32>
func.func private @two(!two) -> !two
func.func private @three(!three) -> !three
func.func private @any(!any) -> !any
func.func private @test(!any) -> tensor<i1>
func.func private @nothing(!any)
func.func @main(%p: tensor<i1>, %q: tensor<?xi1>, %i: tensor<i32>, %v: tensor<1xi32>, %x: !two, %u: !any) {{
  {}
  return
}}
"""
CALL = 'config = "", config_proto = "", executor_type = ""'
FLAG = "is_stateless = false"
YIELD_X = '{ "tf.Yield"(%x) : (!two) -> () }'
CONDITION = '{ ^bb0(%a: !any): "tf.Yield"(%p) : (tensor<i1>) -> () }'
BODY = '{ ^bb0(%a: !any): "tf.Yield"(%a) : (!any) -> () }'


def functional_if(then, otherwise, value="%x", type="!two", result="!any"):
    return f'"tf.If"(%p, {value}) {{then_branch = @{then}, else_branch = @{otherwise}, {FLAG}}} : (tensor<i1>, {type}) -> {result}'


def functional_while(condition, body, result="!two", extra=""):
    return f'"tf.While"(%x) {{cond = @{condition}, body = @{body}, {FLAG}{extra}}} : (!two) -> {result}'


def region_while(condition=CONDITION, body=BODY):
    return f'"tf.WhileRegion"(%x) ({condition}, {body}) {{{FLAG}}} : (!two) -> !two'


VALID = [
    functional_if("two", "any"),
    f'"tf.If"(%v, %x) {{then_branch = @two, else_branch = @two, {FLAG}}} : (tensor<1xi32>, !two) -> !two',
    f'"tf.Case"(%i, %x) {{branches = [@two, @any, @two], {FLAG}}} : (tensor<i32>, !two) -> !two',
    functional_while("test", "two"),
    functional_while("test", "any", "!three", ", shape_invariant"),
    f'"tf.IfRegion"(%p) ({YIELD_X}, {YIELD_X}) {{{FLAG}}} : (tensor<i1>) -> !any',
    f'"tf.CaseRegion"(%i) ({YIELD_X}) {{{FLAG}}} : (tensor<i32>) -> !two',
    region_while(),
    region_while('{ ^bb0(%a: !any): "tf.Yield"(%p, %a) : (tensor<i1>, !any) -> () }'),
    f'"tf.PartitionedCall"(%i) {{f = @two, {CALL}}} : (tensor<i32>) -> ()',
    '"tf.LegacyCall"(%x) {f = @two} : (!two) -> !two',
    '"tf.TPUPartitionedCall"(%x, %i) {f = @two} : (!two, tensor<i32>) -> !two',
    '"tf.StatelessIf"(%p) {then_branch = @absent} : (tensor<i1>) -> ()',
]
INVALID = [
    (functional_if("two", "absent"), "undefined function: @absent"),
    (functional_if("two", "three"), "'else_branch' input type tensor<3xf32> is incompatible"),
    (functional_if("two", "three", "%u", "!any"), "incompatible with 'else_branch' input"),
    (functional_if("two", "nothing"), "'else_branch' results (size = 0) should have the same"),
    (f'"tf.If"(%p) {{then_branch = @two, {FLAG}}} : (tensor<i1>) -> ()', "'else_branch'"),
    (f'"tf.Case"(%v, %x) {{branches = [@two], {FLAG}}} : (tensor<1xi32>, !two) -> !two', "scalar"),
    (f'"tf.Case"(%i) {{branches = [], {FLAG}}} : (tensor<i32>) -> ()', "one or more functions"),
    (functional_while("nothing", "two"), "exactly one result"),
    (functional_while("test", "three"), "incompatible with body input"),
    (functional_while("test", "any", "!three"), "incompatible with result"),
    (f'"tf.IfRegion"(%p) ({YIELD_X}, {YIELD_X}) : (tensor<i1>) -> !two', "'is_stateless'"),
    (f'"tf.IfRegion"(%q) ({YIELD_X}, {YIELD_X}) {{{FLAG}}} : (tensor<?xi1>) -> !two', "0D tensor"),
    (f'"tf.IfRegion"(%p) ({YIELD_X}) {{{FLAG}}} : (tensor<i1>) -> !two', "expected 2 regions"),
    (f'"tf.IfRegion"(%p) ({YIELD_X}, {{}}) {{{FLAG}}} : (tensor<i1>) -> !two', "one block"),
    (f'"tf.IfRegion"(%p) ({YIELD_X}, {BODY}) {{{FLAG}}} : (tensor<i1>) -> !two', "no arguments"),
    (
        f'"tf.IfRegion"(%p) ({YIELD_X}, {YIELD_X}) {{{FLAG}}} : (tensor<i1>) -> !three',
        "then result",
    ),
    (f'"tf.CaseRegion"(%i) {{{FLAG}}} : (tensor<i32>) -> ()', "at least 1 region"),
    (region_while(condition=BODY), "condition should yield a tensor<i1>"),
    (
        region_while('{ ^bb0(%a: !any): "tf.Yield"(%p, %u) : (tensor<i1>, !any) -> () }'),
        "aren't forwarded",
    ),
    (region_while(body=YIELD_X), "body inputs (size = 0)"),
    (f'"tf.StatefulPartitionedCall"() {{f = @two, {CALL}}} : () -> !two', "argument count"),
    ('"tf.LegacyCall"() {f = @absent} : () -> ()', "undefined function: @absent"),
    ('"tf.Other"() ({ "tf.Yield"() : () -> () }) : () -> ()', "expects parent op"),
    ('"tf.Const"() : () -> !two', "requires attribute 'value'"),
    ('"tf.AddV2"(%x) : (!two) -> !two', "expected 2 operands"),
]


@pytest.mark.parametrize("op", VALID)
def test_valid(op):
    printed = opt(MODULE.format(op))
    assert opt(printed) == printed


@pytest.mark.parametrize(("op", "message"), INVALID)
def test_invalid(op, message):
    with pytest.raises(skerry.Error, match=re.escape(message)):
        skerry.verify(skerry.parse(MODULE.format(op)))


@pytest.mark.tensorflow
@pytest.mark.parametrize("op", VALID)
def test_tensorflow_prints_the_valid_alike(op):
    assert tensorflow_opt(MODULE.format(op)) == opt(MODULE.format(op))


@pytest.mark.tensorflow
@pytest.mark.parametrize("op", [op for op, _ in INVALID])
def test_tensorflow_rejects_the_invalid(op):
    with pytest.raises(RejectedError):
        tensorflow_opt(MODULE.format(op))


def test_a_callee_may_be_in_a_nested_module():
    """Island outlining writes such calls."""
    call = f'"tf.StatefulPartitionedCall"() {{f = @inner::@f, {CALL}}} : () -> ()'
    text = MODULE.format(call) + "module @inner { func.func nested @f() }"
    assert "f = @inner::@f" in opt(text)
