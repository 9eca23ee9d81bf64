import re

import pytest

import skerry
from skerry.ir.records import PURE, record_for


def verify(op):
    aliases = "!f = tensor<f32> !b = tensor<i1> !t = tuple<!f>"
    body = f"func.func @f(%f: !f, %b: !b, %t: !t) {{ {op} return }}"
    module = skerry.parse(f"{aliases} func.func private @g(!f) -> !f {body}")
    skerry.verify(module)
    return module


def region(arguments, returned):
    declared = ", ".join(f"%x{index}: !{kind}" for index, kind in enumerate(arguments))
    values, types = (", ".join(sigil + kind for kind in returned) for sigil in "%!")
    return f'{{ ^bb0({declared}): "mhlo.return"({values}) : ({types}) -> () }}'


def holder(name, operands, results, *regions):
    values, types = (", ".join(sigil + kind for kind in operands) for sigil in "%!")
    given = ", ".join("!" + kind for kind in results)
    bodies = f"({', '.join(regions)})" if regions else ""
    return f'"mhlo.{name}"({values}) {bodies} : ({types}) -> ({given})'


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (holder("add", "f", "f"), "expected 2 operands"),
        (holder("tuple", "f", "f"), "must give a tuple"),
        (holder("tuple", "b", "t"), "expects its operands to be compatible with (tensor<f32>)"),
        ("mhlo.get_tuple_element %f[0] : (!f) -> !f", "must take a tuple"),
        ("mhlo.get_tuple_element %t[1] : (!t) -> !f", "index 1 is out of bounds"),
        ("mhlo.get_tuple_element %t[-1] : (!t) -> !f", "index -1 is out of bounds"),
        ("mhlo.get_tuple_element %t[0] : (!t) -> tensor<1xf32>", "expects its result"),
        (holder("while", "f", "b", region("f", "b"), region("f", "f")), "its results"),
        (holder("while", "f", "f", region("", "b"), region("f", "f")), "condition's arguments"),
        (holder("while", "f", "f", region("f", "b"), region("b", "f")), "body's arguments"),
        (holder("while", "f", "f", region("f", "b"), region("f", "ff")), "what the body returns"),
        (holder("while", "f", "f", region("f", "f"), region("f", "f")), "one tensor of i1"),
        (holder("while", "f", "f", "{}", "{}"), "region #0 to have a block"),
        (holder("case", "b", ""), "at least one branch"),
        (holder("if", "bf", "f", region("f", "f"), region("f", "f")), "expected 1 operand"),
        (holder("if", "b", "f", region("", "f"), region("f", "f")), "arguments of branch 1"),
        (holder("case", "b", "f", region("", "b")), "what branch 0 returns"),
        (holder("reduce", "f", "f", region("ff", "f")), "an initial value for each"),
        (holder("reduce", "ff", "f", region("f", "f")), "to take 2 arguments, not 1"),
        (holder("reduce_window", "ff", "f", region("ff", "ff")), "to return 1 values, not 2"),
        (holder("scatter", "ff", "f", region("ff", "f")), "updates for each input"),
        (holder("sort", "ff", "ff", region("ff", "b")), "to take 4 arguments"),
        (holder("map", "f", "f", region("ff", "f")), "to take 1 arguments"),
        (holder("all_reduce", "f", "f", region("", "f")), "to take 2 arguments"),
        ('mhlo.composite "a.b" {decomposition = @h} : () -> ()', "'@h' does not reference"),
        ('mhlo.composite "a.b" %b {decomposition = @g} : (!b) -> !f', "expects its operands"),
        ('"mhlo.async_start"() {called_computation = @h} : () -> !f', "'@h' does not reference"),
        ('sdy.named_computation<"n">(%f) () { sdy.return } : (!f) -> ()', "an argument for each"),
        ('sdy.named_computation<"n">() () { sdy.return } : () -> !f', "a value for each"),
    ],
)
def test_rejected(op, message):
    with pytest.raises(skerry.Error, match=re.escape(message)):
        verify(op)


@pytest.mark.parametrize(
    "op",
    [
        holder("while", "t", "t", region("t", "b"), region("t", "t")),
        holder("if", "btf", "f", region("t", "f"), region("f", "f")),
        holder("case", "bt", "t", region("t", "t")),
        holder("reduce", "ff", "t", region("ff", "t")),
        holder("batch_norm_training", "fff", "t"),
        '"mhlo.infeed"(%f) {layout = [[7]]} : (!f) -> (tensor<*xf32>, tensor<?xf32>, !mhlo.token)',
        "mhlo.get_tuple_element %t[0] : (!t) -> tensor<*xf32>",
    ],
)
def test_old_and_loosely_typed_ops_are_valid_and_print(op):
    text = str(verify(op))
    assert str(skerry.parse(text)) == text


@pytest.mark.parametrize("dialect", ["stablehlo", "mhlo"])
def test_effects(dialect):
    for name in ("add", "while", "custom_call", "after_all", "rng_bit_generator"):
        assert record_for(f"{dialect}.{name}").effects == PURE
    for name in ("rng", "infeed", "outfeed", "send", "recv", "all_reduce", "collective_permute"):
        assert [effect.action for effect in record_for(f"{dialect}.{name}").effects] == ["write"]
