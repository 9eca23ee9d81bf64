"""A check of a shape may be dropped only where the types show that it cannot fail."""

import pytest

import skerry
from skerry.checker.equivalence import check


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
