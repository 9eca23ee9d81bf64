"""Whatever is wrong with a text, the result is a short diagnostic that points at it."""

import random

import pytest
from support import dump

import skerry
from skerry.ir.limits import MAX_NESTING


def with_attribute(text):
    return f'"t.op"() {{a = {text}}} : () -> ()'


def nested_regions(depth):
    return '"t.op"() ({\n' * depth + "}) : () -> ()\n" * depth


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ('"t.op"(%x) : (i32) -> ()', "1:8", "undeclared SSA value name '%x'"),
        (
            '%x = "t.op"() : () -> i32\n%x = "t.op"() : () -> i32',
            "2:1",
            "redefinition of SSA value",
        ),
        ('%x = "t.op"() : () -> i32\n"t.op"(%x) : (f32) -> ()', "2:8", "expects different type"),
        ('%x = "t.op"() : () -> i32\n"t.op"(%x#1) : (i32) -> ()', "2:8", "invalid result number"),
        ('%x:2 = "t.op"() : () -> i32', "1:1", "defines 1 results but was provided 2"),
        ('"t.op"() : (i32) -> ()', "1:1", "0 operands are given, but 1 operand types"),
        ('"t.op"()[^b] : () -> ()', "1:10", "undefined block '^b'"),
        ('"t.op"() : () -> () loc(#absent)', "1:25", "'#absent' was never defined"),
        ('#loc1 = loc("a"(#loc2))', "1:17", "undefined location alias"),
        ('#loc1 = loc("a")\n#loc1 = loc("b")', "2:1", "redefinition of alias"),
        ('"t.op"() : () -> !absent', "1:18", "undefined type alias"),
        ('"t.op"() : () -> tensor<2xtuple<>>', "1:27", "invalid element type"),
        ('"t.op"() : () -> tensor<99999999999999999999xf32>', "1:25", "does not fit in 64 bits"),
        ("func.func @f() {\n  return\n", "2:9", "the input ends here"),
        ("HloModule jit_f, entry_computation_layout={()->f32[]}", "1:1", "XLA's HLO text"),
        ("%0 = vendor.gelu %x : f32", "1:6", "'vendor.gelu' is unknown"),
        (with_attribute('"open'), "1:15", "no closing quote"),
        (with_attribute("256 : i8"), "1:15", "out of range for 'i8'"),
        (with_attribute("1 : f32"), "1:15", "add a trailing dot"),
        (with_attribute("1, a = 2"), "1:18", "duplicate key 'a'"),
        (with_attribute("dense<[1, 2]> : tensor<3xi32>"), "1:21", "shape [2] do not fit"),
        (with_attribute("dense<[[1], [2, 3]]> : tensor<2x1xi32>"), "1:27", "differ in shape"),
        (with_attribute('dense<"0x010203"> : tensor<2xi16>'), "1:21", "3 bytes do not fit"),
        (with_attribute('dense<"0x0G"> : tensor<1xi8>'), "1:21", "hexadecimal digits"),
        (with_attribute("dense<1> : tensor<?xi32>"), "1:26", "static shape"),
        (with_attribute("sparse<[[5]], [1]> : tensor<2xi32>"), "1:22", "not indices into"),
        (with_attribute("#t.x<(>"), "1:21", "unbalanced '>'"),
    ],
)
def test_the_error_says_what_and_where(text, place, message):
    with pytest.raises(skerry.Error) as caught:
        skerry.parse(text, "in.mlir")
    first, source, caret = str(caught.value).splitlines()
    assert first.startswith(f"in.mlir:{place}: error: ")
    assert message in first
    assert source in text
    assert len(caret) == int(place.split(":")[1])


def test_a_long_line_is_clipped_around_the_caret():
    text = with_attribute("[" + "1, " * 5000 + "?" + ", 1" * 5000 + "]")
    with pytest.raises(skerry.Error) as caught:
        skerry.parse(text)
    _, source, caret = str(caught.value).splitlines()
    assert len(source) < 200
    assert source[len(caret) - 1] == "?"


@pytest.mark.parametrize(
    "text",
    [
        nested_regions(100_000),
        with_attribute("[" * 100_000),
        with_attribute("{a = " * 100_000),
        with_attribute("dense<" + "[" * 100_000),
        with_attribute("tuple<" * 100_000),
        with_attribute("(" * 100_000),
        with_attribute("loc(" + "fused[" * 100_000),
        "#a0 = []\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(1000)),
    ],
    ids=[
        "regions",
        "arrays",
        "dictionaries",
        "constant",
        "tuples",
        "functions",
        "locations",
        "aliases",
    ],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(skerry.Error, match=f"nested more than {MAX_NESTING}"):
        skerry.parse(text)


def test_nesting_up_to_the_limit_works():
    module = skerry.parse(nested_regions(MAX_NESTING - 1))
    assert len(list(module.clone().walk())) == MAX_NESTING - 1
    assert str(module).count("t.op") == MAX_NESTING - 1


@pytest.mark.parametrize(
    ("sigil", "first", "form"), [("#", "1", "[{0}, {0}]"), ("!", "i1", "tuple<{0}, {0}>")]
)
def test_aliases_cannot_explode(sigil, first, form):
    doubling = (f"{sigil}a{n + 1} = {form.format(f'{sigil}a{n}')}\n" for n in range(60))
    with pytest.raises(skerry.Error, match="expand to too much text"):
        skerry.parse(f"{sigil}a0 = {first}\n" + "".join(doubling))


@pytest.mark.parametrize(
    "name", ["v1_control_flow.mlir", "jax_dump_with_locations.mlir", "tf2_4.tuple_while.mlir"]
)
def test_a_truncated_dump_is_an_error(name):
    text = dump(name)
    start, end = text.index("module") + 1, text.rindex("}")
    for length in random.Random(0).sample(range(start, end), 40):
        with pytest.raises(skerry.Error, match=r"^<string>:\d+:\d+: error: "):
            skerry.parse(text[:length])


@pytest.mark.parametrize("name", ["%0a", "%1-", "%a#0", "%#"])
def test_a_known_line_with_a_malformed_result_name_is_refused(name):
    lines = [f'{each} = "t.make"() : () -> i32\n' for each in ("%x", "%y", "%z", name, "%w")]
    with pytest.raises(skerry.Error, match=":4:"):
        skerry.parse("".join(lines))
