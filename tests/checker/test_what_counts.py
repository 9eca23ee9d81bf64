"""Marks that no run shows, and that count all the same, beside those that do not."""

import pytest

import skerry

TYPES = "!f = tensor<4xf32>\n!b = tensor<i1>\n!i = tensor<i32>\n"
SHARDED = '{mhlo.sharding = "{maximal device=1}"}'
CHOICE = '%z = "stablehlo.if"(%p) ({ stablehlo.return %x : !f }, { stablehlo.return %y : !f }) MARK : (!b) -> !f'
LOOP = """%z = "stablehlo.while"(%x) ({ ^bb0(%a: !f): stablehlo.return %p : !b }, {
  ^bb0(%a: !f): %n = stablehlo.negate %a : !f
  stablehlo.return %n : !f }) MARK : (!f) -> !f"""
CALL = '%z = "tf.PartitionedCall"(%x) {f = @g MARK} : (!f) -> !f'
QUOTIENT = '%q = "tf.FloorDiv"(%n, %d) : (!i, !i) -> !i'
GUARDED = """OUTSIDE
  %r = "tf.IfRegion"(%p) ({ INSIDE
    "tf.Yield"(%q) : (!i) -> () }, { "tf.Yield"(%n) : (!i) -> () }) {is_stateless = true} : (!b) -> !i
  %z = "tf.Roll"(%x, %r, %r) : (!f, !i, !i) -> !f"""


def program(body, name="main", attributes=""):
    arguments = "%x: !f, %y: !f, %p: !b, %n: !i, %d: !i"
    return skerry.parse(f"""{TYPES}func.func @{name}({arguments}) -> !f {attributes} {{
      {body}
      return %z : !f
    }}
    func.func private @g(%x: !f) -> !f {{
      %z = "tf.Neg"(%x) : (!f) -> !f
      return %z : !f
    }}""")


@pytest.mark.parametrize(
    ("body", "mark"),
    [(CHOICE, SHARDED), (LOOP.replace("%n", "%m"), SHARDED), (CALL, ", _XlaMustCompile = true")],
    ids=["a sharded conditional", "a sharded loop", "a compiled call"],
)
def test_a_mark_may_not_be_lost(body, mark):
    sides = [program(body.replace("MARK", text)) for text in (mark, "")]
    assert skerry.check(*sides).status == "different"


def test_a_sharded_conditional_is_no_plain_select():
    select = program("%z = stablehlo.select %p, %x, %y : !b, !f")
    assert skerry.check(program(CHOICE.replace("MARK", "")), select).basis == "proved"
    assert not skerry.check(program(CHOICE.replace("MARK", SHARDED)), select)


def test_a_function_stays_compiled():
    body = CALL.replace("MARK", "")
    compiled = program(body, attributes="attributes {tf._XlaMustCompile = true}")
    assert skerry.check(compiled, program(body)).status == "different"


def test_an_op_that_can_raise_neither_leaves_nor_enters_a_branch():
    inside = program(GUARDED.replace("OUTSIDE", "").replace("INSIDE", QUOTIENT))
    outside = program(GUARDED.replace("OUTSIDE", QUOTIENT).replace("INSIDE", ""))
    assert "runs where it did not" in str(skerry.check(inside, outside))
    assert "no longer runs wherever it did" in str(skerry.check(outside, inside))


def test_an_empty_backend_config_says_nothing():
    call = "%z = stablehlo.custom_call @f(%x) MARK : (!f) -> !f"
    sides = [program(call.replace("MARK", text)) for text in ('{backend_config = ""}', "")]
    assert skerry.check(*sides).basis == "proved"


def test_two_traces_of_a_function_are_compared():
    first = program(CALL.replace("MARK", ""), "__inference_step_12")
    assert skerry.check(first, program(CALL.replace("MARK", ""), "__inference_step_34"))
    other = program(CALL.replace("MARK", "").replace("(%x)", "(%y)"), "__inference_step_34")
    assert "result 0 differs" in str(skerry.check(first, other))
