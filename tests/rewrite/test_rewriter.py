"""A rewriter's analyses give what fresh ones would, whoever changes the IR."""

import random
from itertools import pairwise

import pytest
from properties.programs import FAMILIES
from support import count

import skerry
from skerry.ir.roles import is_resource
from skerry.rewrite.rewriter import Rewriter

F, R = "tensor<f32>", "tensor<!tf_type.resource<tensor<f32>>>"


def change(module, rng):
    """One change that keeps the module valid, though not its meaning."""
    op = rng.choice(
        [op for op in module.descendants() if op.enclosing("func.func") and not op.is_terminator]
    )
    handles = [
        value for value in op.enclosing("func.func").body.arguments if is_resource(value.type)
    ]
    slots = [index for index, value in enumerate(op.operands) if is_resource(value.type)]
    if slots and handles and rng.random() < 0.7:
        op.set_operand(rng.choice(slots), rng.choice(handles))
    elif not any(result.is_used for result in op.results):
        op.erase()
    elif rng.random() < 0.5:
        skerry.Builder.before(op).insert(op.clone())
    else:
        skerry.Builder.before(op).create("tf.PrintV2")


@pytest.mark.parametrize("seed", range(25))
def test_effects_stay_current_under_random_changes(seed):
    rng = random.Random(seed)
    module = skerry.parse(FAMILIES["functions"](rng.randbytes(600)).module())
    with Rewriter(module) as rewriter:
        for _ in range(12):
            fresh = skerry.Effects(module)
            ops = [op for op in module.descendants() if op.enclosing("func.func")]
            for op in ops:
                assert rewriter.effects.is_pure(op) == fresh.is_pure(op)
            for first, second in pairwise(ops):
                if first.block is second.block and fresh.conflict(first, second):
                    assert rewriter.effects.conflict(first, second)
            change(module, rng)


def test_a_pattern_that_gives_a_callee_an_effect_keeps_its_call_alive():
    module = skerry.parse(f"""
      func.func @main(%x: {F}) -> {F} {{
        %0 = call @f(%x) : ({F}) -> {F}
        %1 = "tf.Abs"(%0) : ({F}) -> {F}
        %2 = "tf.Neg"(%1) : ({F}) -> {F}
        %3 = call @f(%x) : ({F}) -> {F}
        %4 = "tf.Sin"(%3) : ({F}) -> {F}
        return %4 : {F}
      }}
      func.func private @f(%x: {F}) -> {F} {{ return %x : {F} }}""")
    main, callee = module.functions

    def add_a_print_and_bypass(op, builder):
        skerry.Builder.at_start(callee.body).create("tf.PrintV2")
        return main.body.arguments

    patterns = {"tf.Neg": lambda op, _: main.body.arguments, "tf.Sin": add_a_print_and_bypass}
    assert skerry.apply_patterns(module, patterns) == 2
    assert [op.name for op in main.body.ops] == ["func.call", "func.return"]


def test_a_pattern_is_tried_on_what_another_builds_elsewhere():
    module = skerry.parse(
        f'func.func @main(%x: {F}) {{\n"a.first"() : () -> ()\n"a.second"() : () -> ()\nreturn }}'
    )

    def move(op, builder):
        skerry.Builder.at_start(op.block).create("a.moved")
        op.erase()

    skerry.apply_patterns(module, {"a.second": move, "a.moved": lambda op, _: op.erase()})
    assert (count(module, "a.first"), count(module, "a.*")) == (1, 1)


def test_no_listener_stays_behind():
    module = skerry.parse("func.func @main() { return }")
    with pytest.raises(ZeroDivisionError):
        skerry.apply_patterns(module, lambda op, _: 1 / 0)
    assert module.regions[0].listeners == ()
