"""Printing and parsing undo each other, and the line cache changes nothing but the time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DUMPS, dump

import skerry
from skerry.ir.locations import Source
from skerry.ir.strings import from_bytes, quote
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_module
from skerry.syntax.printer import to_text

EVERYTHING = PrintOptions(generic=True, debug_info=True, local_scope=True)
DUMP_NAMES = sorted(path.name for path in DUMPS.glob("*.mlir"))


def joined(elements, form, **sizes):
    return st.lists(elements, max_size=3, **sizes).map(lambda each: form.format(", ".join(each)))


scalars = st.sampled_from(["i1", "ui8", "index", "bf16", "f32", "complex<f64>", "!t.a<1>"])
shapes = st.sampled_from(["", "*x", "0x", "2x?x"])
types = st.recursive(
    scalars | st.builds("tensor<{}{}>".format, shapes, scalars),
    lambda inner: joined(inner, "tuple<{}>") | joined(inner, "({}) -> i1"),
    max_leaves=4,
)
strings = st.binary(max_size=6).map(from_bytes).map(quote) | st.sampled_from(
    ['"%0"', '"// }"', '" loc(#a)"']
)
leaves = st.one_of(
    strings,
    types,
    strings.map("@{}".format),
    st.integers(-(2**63), 2**63 - 1).map(str),
    st.integers(0, 2**32 - 1).map("0x{:X} : f32".format),
    st.floats(allow_nan=False, allow_infinity=False).map("{:.17e}".format),
    st.binary(min_size=1, max_size=150).map(
        lambda data: f'dense<"0x{data.hex().upper()}"> : tensor<{len(data)}xi8>'
    ),
    st.sampled_from(
        [
            "unit",
            "true",
            "array<i32: 1, -2>",
            '#t.b<"%0", [1]>',
            "affine_map<(d0) -> (d0 + 1)>",
            "dense_resource<__elided__> : tensor<1xi1>",
        ]
    ),
)
attributes = st.recursive(
    leaves, lambda inner: joined(inner, "[{}]") | inner.map("{{k = {}}}".format), max_leaves=4
)


@st.composite
def programs(draw):
    """A few forms used many times, with every way of naming results and laying out lines."""
    palette = draw(st.lists(types, min_size=1, max_size=2))
    type_lists = st.lists(st.sampled_from(palette), max_size=2)
    forms = draw(st.lists(st.tuples(type_lists, type_lists, attributes), min_size=1, max_size=3))
    values = {type: [f"%in{index}"] for index, type in enumerate(palette)}
    header = ", ".join(f"{names[0]}: {type}" for type, names in values.items())
    lines = []
    for number in range(draw(st.integers(1, 20))):
        inputs, outputs, attribute = draw(st.sampled_from(forms))
        operands = ", ".join(draw(st.sampled_from(values[type])) for type in inputs)
        name = draw(st.sampled_from(["%{}", "%v.{}", "%a-{}"])).format(number)
        binding = {0: "", 1: f"{name} = ", 2: f"{name}:2 = "}[len(outputs)]
        ending = draw(
            st.sampled_from(
                ["\n", "\n", "\r\n", " ", " loc(#a)\n", "\n loc(#b)\n", " // %0 loc(#a)\n"]
            )
        )
        signature = f"({', '.join(inputs)}) -> ({', '.join(outputs)})"
        lines.append(f'{binding}"t.op"({operands}) {{a = {attribute}}} : {signature}{ending}')
        for index, type in enumerate(outputs):
            values[type].append(f"{name}#{index}" if index or draw(st.booleans()) else name)
    return f'#a = loc("a")\nfunc.func @f({header}) {{\n{"".join(lines)}return\n}}\n#b = loc(fused[#a, "b"])'


def outcome(text, use_cache):
    try:
        module = parse_module(Source("in", text), use_cache=use_cache)
    except skerry.Error as error:
        return str(error)
    return to_text(module, EVERYTHING), str(module)


@settings(max_examples=150)
@given(programs(), st.booleans(), st.booleans())
def test_print_then_parse_gives_the_same_module(text, generic, local_scope):
    module = skerry.parse(text)
    again = skerry.parse(to_text(module, PrintOptions(generic, True, local_scope)))
    assert to_text(again, EVERYTHING) == to_text(module, EVERYTHING)


@settings(max_examples=150)
@given(programs())
def test_cached_and_ordinary_paths_agree(text):
    assert outcome(text, use_cache=True) == outcome(text, use_cache=False)


@settings(max_examples=150)
@given(
    st.sampled_from(["v1_control_flow.mlir", "jax_conds.mlir", "tpu_towers.cluster.mlir"]),
    st.data(),
)
def test_the_paths_agree_on_damaged_dumps(name, data):
    text = dump(name)
    position = data.draw(st.integers(0, len(text) - 1))
    damage = data.draw(st.sampled_from(["", "\n", "0", "%", "#1", ":2", '"', "//"]))
    text = text[:position] + damage + text[position + data.draw(st.integers(0, 1)) :]
    assert outcome(text, use_cache=True) == outcome(text, use_cache=False)


@pytest.mark.parametrize("name", DUMP_NAMES)
def test_real_dumps_read_alike_on_both_paths_and_in_generic_form(name):
    text = dump(name)
    assert outcome(text, use_cache=True) == outcome(text, use_cache=False)
    module = skerry.parse(text)
    assert str(skerry.parse(to_text(module, EVERYTHING))) == str(module)


def in_function(line):
    return f"func.func @f(%x: f32) {{\n  {line}\n  return\n}}\n"


def test_lines_that_repeat_after_many_that_do_not_share_a_form_again():
    sizes = [*range(1, 400), *[0] * 100]
    lines = [f'%{at} = "t.a"(%x) : (f32) -> tensor<{size}xf32>' for at, size in enumerate(sizes)]
    text = in_function("\n".join(lines))
    assert outcome(text, use_cache=True) == outcome(text, use_cache=False)
    *_, before_last, last = parse_module(Source("in", text)).walk("t.a")
    assert last.form is not None
    assert last.form is before_last.form


@pytest.mark.parametrize(
    "line",
    ['%0 = "t.a"(%x) : (f32) -> f32 loc("n"(#loc1))', '"t.a"() {s = "b", t = #loc1} : () -> ()'],
)
def test_an_alias_inside_a_line_is_read_from_the_file_wherever_it_is_defined(line):
    for indent in range(len(line)):
        text = " " * indent + '#loc1 = loc("right")\n' + in_function(line)
        assert '"right"' in to_text(skerry.parse(text), EVERYTHING)


@pytest.mark.parametrize(
    ("type", "alias"),
    [
        ("memref<4xf32, affine_map<(d0) -> (d0 + 1)>>", "#map"),
        ("tensor<4xf32, #sparse_tensor.encoding<{map = (d0) -> (d0 : compressed)}>>", "#sparse"),
    ],
)
def test_an_attribute_on_a_cached_line_is_printed_by_its_alias(type, alias):
    assert str(skerry.parse(in_function(f'%0 = "t.a"() : () -> {type}'))).startswith(f"{alias} = ")


@pytest.mark.parametrize("use", ["%0#1#0", "%0#1 #0"])
def test_a_use_has_one_result_number(use):
    lines = f'%0:2 = "t.a"() : () -> (i1, i1)\n  "t.b"({use}) : (i1) -> ()'
    with pytest.raises(skerry.Error, match=r":3:\d+: error: expected ',' or '\)', found '#'"):
        skerry.parse(in_function(lines))


def test_repeated_lines_share_one_form():
    module = skerry.parse(dump("lstm_grad.executor.mlir"))
    forms = [op.form for op in module.walk("tf.Mul")]
    assert len(set(forms)) < len(forms) / 2
