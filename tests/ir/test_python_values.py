"""Attributes as Python values, and constants as arrays."""

import ml_dtypes
import numpy as np
import pytest

import skerry


def op_with(attributes):
    return next(skerry.parse(f'"t.op"() {{{attributes}}} : () -> ()').walk("t.op"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-3 : i32", -3),
        ("255 : ui8", 255),
        ("true", True),
        ("unit", True),
        ("0.5 : bf16", 0.5),
        (r'"caf\C3\A9"', "café"),
        ('[1, "a", [false]]', [1, "a", [False]]),
        ("{b = 2}", {"b": 2}),
        ("array<i32: 1, 2>", [1, 2]),
        ("array<f32: 1.5>", [1.5]),
        ("tensor<2xf32>", skerry.parse_type("tensor<2xf32>")),
        ("@f", skerry.SymbolRef("f")),
    ],
)
def test_reading_and_writing_back_changes_nothing(text, value):
    op = op_with(f"a = {text}")
    before = str(op)
    assert op.attributes["a"] == value
    op.attributes["a"] = value
    assert str(op) == before


def test_new_attributes_and_removal():
    op = op_with("old = 1")
    op.attributes.update(count=2, rate=0.25, name="n", flags=[True])
    del op.attributes["old"]
    assert '{count = 2 : i64, flags = [true], name = "n", rate = 2.500000e-01 : f32}' in str(op)
    assert op.attributes.get("old") is None


def test_values_that_do_not_fit_are_errors():
    op = op_with("a = 1 : i8")
    with pytest.raises(skerry.Error, match="300 does not fit in i8"):
        op.attributes["a"] = 300
    with pytest.raises(skerry.Error, match="object cannot be an attribute"):
        op.attributes["a"] = object()


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("f32", np.float32),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("f8E5M2FNUZ", ml_dtypes.float8_e5m2fnuz),
        ("i4", ml_dtypes.int4),
        ("ui8", np.uint8),
        ("i64", np.int64),
        ("i1", np.bool_),
        ("complex<f32>", np.complex64),
    ],
)
@pytest.mark.parametrize("rows", [2, 60])
def test_arrays_survive_the_text(element, dtype, rows):
    array = (np.arange(3 * rows).reshape(rows, 3) % 7 - 3).astype(dtype)
    op = op_with("")
    op.attributes["value"] = array
    assert f"tensor<{rows}x3x{element}>" in str(op)
    again = next(skerry.parse(str(op)).walk("t.op")).attributes["value"]
    assert again.dtype == array.dtype
    assert again.tolist() == array.tolist()


def test_a_huge_splat_allocates_nothing():
    op = op_with("value = dense<1.5> : tensor<1000000x1000000xf32>")
    array = op.attributes["value"]
    assert (array.shape, array.strides, array[999_999, 5]) == ((10**6, 10**6), (0, 0), 1.5)
    op.attributes["value"] = array
    assert "dense<1.500000e+00> : tensor<1000000x1000000xf32>" in str(op)


def test_sparse_string_and_packed_constants():
    op = op_with(
        'a = sparse<[[0, 1]], [7]> : tensor<2x2xi32>, b = dense<["x", "\\FF"]> : tensor<2x!tf_type.string>,'
        ' c = dense<"0x05"> : tensor<3xi1>'
    )
    assert op.attributes["a"].tolist() == [[0, 7], [0, 0]]
    assert op.attributes["b"].tolist() == [b"x", b"\xff"]
    assert op.attributes["c"].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("digits", "printed"), [("0100" * 64, '"0x0100'), ("55" * 16, "[true, false, true")]
)
def test_only_packed_booleans_are_respelled(digits, printed):
    op = op_with(f'a = dense<"0x{digits}"> : tensor<128xi1>')
    assert op.attributes["a"].tolist() == [True, False] * 64
    assert f"dense<{printed}" in str(op)


def test_a_resource_constant_has_values():
    module = skerry.parse(
        '"t.op"() {value = dense_resource<w> : tensor<2xi8>} : () -> ()\n'
        '{-# dialect_resources: {builtin: {w: "0x010000000708"}} #-}'
    )
    assert next(module.walk()).attributes["value"].tolist() == [7, 8]


def test_two_elided_constants_are_never_equal():
    line = '"t.op"() {value = dense_resource<__elided__> : tensor<4xf32>} : () -> ()\n'
    module = skerry.parse("module {\n" + line * 4 + "}")
    assert len({op.attrs for op in module.walk()}) == 4
