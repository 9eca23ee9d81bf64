import pytest

import skerry
from skerry.ir.functions import argument_name
from skerry.ir.layer_names import layer_name, source_line

STACK = 'callsite("Dense.__call__"("flax/linen/linear.py":287:8 to 292:5) at "f"("model.py":26:1))'


@pytest.mark.parametrize(
    ("location", "layer", "line"),
    [
        (f'"jit(apply)/GPT/Block_0/tanh"({STACK})', "GPT/Block_0/tanh", "model.py:26"),
        ('"jit(f)/jit(main)/Dense_0/reduce_sum[axes=(0,)]"', "Dense_0/reduce_sum", None),
        (f'"jit(apply)"({STACK})', None, "model.py:26"),
        ('"jit:"("while/body/jit"("jax/a.py":3:1))', "while/body/jit", "jax/a.py:3"),
        (
            'callsite("tanh"("a.py":1:1) at "jit(f)/MLP/gelu"("a.py":9:1))',
            "MLP/gelu/tanh",
            "a.py:1",
        ),
        ('fused["Conv2D:", "Conv1/convolution@__inference_f_12"]', "Conv1/convolution", None),
        (
            'fused["Add:", callsite("dense/add@f"("/v/site-packages/keras/a.py":7:0) at "m.py":4:0)]',
            "dense/add",
            "m.py:4",
        ),
        ("unknown", None, None),
    ],
)
def test_layer_and_source_line(location, layer, line):
    op = next(skerry.parse(f'"a.b"() : () -> () loc({location})').walk())
    assert (layer_name(op), source_line(op)) == (layer, line)


def test_an_op_without_a_location_has_neither():
    op = next(skerry.parse('"a.b"() : () -> ()').walk())
    assert (layer_name(op), source_line(op)) == (None, None)


def test_argument_names():
    module = skerry.parse("func.func @f(%a: i32 loc(\"w['b']\"), %b: i32) { return }")
    assert [argument_name(module.functions[0], index) for index in (0, 1)] == ["w['b']", None]


def test_a_stack_that_shares_its_frames_is_not_unfolded():
    aliases = [f"#l{n + 1} = loc(callsite(#l{n} at #l{n}))" for n in range(490)]
    lines = ['#l0 = loc("jax/core.py":3:1)', *aliases, '"my.op"() : () -> () loc(#l490)']
    (op,) = skerry.parse("\n".join(lines)).body.ops
    assert (layer_name(op), source_line(op)) == (None, "jax/core.py:3")
