"""A check or a branch may be dropped only where types or constants decide it."""

import pytest

import skerry
from skerry.checker.equivalence import check
from skerry.ir.types import I1, tensor_type


def status(arguments, result, before, after):
    texts = [
        f"func.func @f({arguments}) -> {result} {{\n%z = {op} -> {result}\nreturn %z : {result}\n}}"
        for op in (before, after)
    ]
    return check(*map(skerry.parse, texts), test=False).status


@pytest.mark.parametrize(
    ("known", "wanted", "expected"),
    [
        ("2x3x", "2x3", "equivalent"),
        ("?x3x", "?x3", "equivalent"),
        ("", "", "equivalent"),
        ("?x3x", "2x3", "different"),
        ("*x", "?x?", "different"),
        ("*x", "", "different"),
    ],
)
def test_ensure_shape(known, wanted, expected):
    type = f"tensor<{known}f32>"
    checked = f'"tf.EnsureShape"(%x) {{shape = #tf_type.shape<{wanted}>}} : ({type})'
    copied = f'"tf.Identity"(%x) : ({type})'
    assert status(f"%x: {type}", "tensor<*xf32>", checked, copied) == expected


@pytest.mark.parametrize("name", ["tf.Equal", "tf.NotEqual"])
@pytest.mark.parametrize(
    ("left", "right", "result", "expected"),
    [
        ("", "", "", "equivalent"),
        ("?x", "", "*x", "equivalent"),
        ("2x3x", "3x", "2x3x", "equivalent"),
        ("?x", "?x", "*x", "different"),
        ("2x", "3x", "", "different"),
    ],
)
def test_comparing_shapes_that_may_not_broadcast(name, left, right, result, expected):
    left, right = f"tensor<{left}i32>", f"tensor<{right}i32>"
    ops = [
        f'"{name}"(%x, %y) {{incompatible_shape_error = {flag}}} : ({left}, {right})'
        for flag in ("false", "true")
    ]
    assert status(f"%x: {left}, %y: {right}", f"tensor<{result}i1>", *ops) == expected


def conditioned(body, source='"tf.Identity"(%two) : (!i) -> !i'):
    return skerry.parse(f"""!i = tensor<i32>
    !b = tensor<i1>
    func.func @f(%x: !i, %y: !i) -> !i {{
      %two = "tf.Const"() {{value = dense<2> : !i}} : () -> !i
      %n = {source}
      %true = "tf.LessEqual"(%n, %two) : (!i, !i) -> !b
      %false = "tf.Less"(%n, %two) : (!i, !i) -> !b
      {body}
    }}""")


def choice(predicate):
    arms = [f'{{ "tf.Yield"({value}) : (!i) -> () }}' for value in ("%x", "%y")]
    return f"""%z = "tf.IfRegion"({predicate}) ({", ".join(arms)}) {{is_stateless = true}} : (!b) -> !i
      return %z : !i"""


def assertion(condition):
    return f'"tf.Assert"({condition}, %x) : (!b, !i) -> ()\nreturn %x : !i'


@pytest.mark.tensorflow
@pytest.mark.parametrize("using", [choice, assertion])
def test_a_condition_on_constants_may_be_folded_the_right_way(using):
    folded = conditioned("return %x : !i")
    assert check(conditioned(using("%true")), folded).basis == (
        "proved" if using is choice else "tested"
    )
    assert check(conditioned(using("%false")), folded).status == "different"
    fed = conditioned(using("%true"), '"tf.PlaceholderWithDefault"(%two) : (!i) -> !i')
    assert check(fed, folded).status == "different"


def test_a_negated_predicate_may_gain_its_rank():
    negation = '%p = "tf.LogicalNot"(%q) : (tensor<*xi1>) -> tensor<*xi1>\n'
    comparison = '%q = "tf.Less"(%x, %y) : (!i, !i) -> tensor<*xi1>\n'
    truth = '%t = "tf.ToBool"(%p) : (tensor<*xi1>) -> !b\n'
    before = conditioned(comparison + negation + truth + choice("%t"))
    after = before.clone()
    for op in after.walk("tf.Less", "tf.LogicalNot"):
        op.result.type = tensor_type((), I1)
    assert check(before, after).basis == "proved"
