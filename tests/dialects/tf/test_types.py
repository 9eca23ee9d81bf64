import pytest
from support import opt

import skerry
from skerry.dialects.tf import tf_type
from skerry.ir.functions import signature_of
from skerry.ir.roles import is_ref, is_resource


def parsed(*texts):
    module = skerry.parse(f"func.func private @f({', '.join(texts)})")
    return signature_of(module.functions[0]).inputs


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("!tf.string", "!tf_type.string"),
        ("tensor<*x!tf.f32ref>", "tensor<*x!tf_type.f32ref>"),
        ("!tf.resource<tensor<2 x !tf.string>>", "!tf_type.resource<tensor<2x!tf_type.string>>"),
        ("!tf_type.variant<tensor<f32>,tensor<i1>>", "!tf_type.variant<tensor<f32>, tensor<i1>>"),
        ("!tf_type<string>", "!tf_type.string"),
        ("!tf_type<resource<tensor<f32>>>", "!tf_type.resource<tensor<f32>>"),
        ("#tf.shape<2 x ? x 0x4>", "#tf_type.shape<2x?x0x4>"),
        ("#tf.shape<-1x3>", "#tf_type.shape<-1x3>"),
        ("#tf_type.shape<*>", "#tf_type.shape<*>"),
        ("#tf.shape<>", "#tf_type.shape<>"),
        (
            "#tf.func<@g,{b=1,a=!tf.string}>",
            "#tf_type.func<@g, {a = !tf_type.string, b = 1 : i64}>",
        ),
        ('#tf.placeholder<"T">', '#tf_type.placeholder<"T">'),
    ],
)
def test_spellings(written, printed):
    assert f"{{a = {printed}}}" in opt(f'"some.op"() {{a = {written}}} : () -> ()')


@pytest.mark.parametrize(
    "text", ["!tf_type.resource<f32>", "!tf_type.variant<>", "#tf_type.shape<2x>"]
)
def test_malformed_spellings(text):
    with pytest.raises(skerry.Error, match=r"subtypes|dimension"):
        skerry.parse(f'"some.op"() {{a = {text}}} : () -> ()')


def test_handles_and_references():
    handle, reference, value = parsed(
        "tensor<!tf_type.resource<tensor<2xf32>>>", "tensor<2x!tf_type.f32ref>", "tensor<2xf32>"
    )
    assert handle.element is tf_type.resource_type(value)
    assert [is_resource(each) for each in (handle, reference)] == [True, False]
    assert [is_ref(each) for each in (reference, value)] == [True, False]
    assert tf_type.without_ref(reference) is tf_type.without_ref(value) is value


@pytest.mark.parametrize(
    ("first", "second", "casts", "broadcasts"),
    [
        ("tensor<2x?xf32>", "tensor<?x3xf32>", True, True),
        ("tensor<*xf32>", "tensor<2xf32>", True, True),
        ("tensor<1xf32>", "tensor<2x3xf32>", False, True),
        ("tensor<2xf32>", "tensor<3xf32>", False, False),
        ("tensor<f32>", "tensor<i32>", False, False),
        ("tensor<f32>", "f32", False, False),
        ("tensor<!tf.int32ref>", "tensor<i32>", True, True),
        ("tensor<!tf.resource>", "tensor<!tf.resource<tensor<f32>>>", True, True),
        ("tensor<!tf.resource<tensor<i1>>>", "tensor<!tf.resource<tensor<f32>>>", False, False),
        ("tensor<!tf.variant<tensor<i1>>>", "tensor<!tf.variant<tensor<f32>>>", True, True),
        ("tensor<!tf.variant>", "tensor<!tf.resource>", False, False),
    ],
)
def test_compatibility(first, second, casts, broadcasts):
    one, other = parsed(first, second)
    for pair in ((one, other), (other, one)):
        assert tf_type.are_cast_compatible(*pair) == casts
        assert tf_type.are_broadcast_compatible(*pair) == broadcasts


def test_broadcast_shape():
    assert tf_type.broadcast_shape((None, 1, 1), (5, 4, None, 1)) == (5, 4, None, 1)
    assert tf_type.broadcast_shape((2,), (3,)) is None
