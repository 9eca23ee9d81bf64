"""`--simplify` and `--fold-constants`, judged by what is left and by XLA."""

import math
import random

import numpy as np
import pytest
from passes.hlo.on_xla import assert_same_numbers
from support import DUMPS, count

import skerry

ARGUMENTS = "tensor<2x3x4xf32>, tensor<2x3x4xi8>, tensor<i1>"


def program(build):
    """A function that returns the list `build(h, x, i, p)`."""
    module = skerry.parse(f"func.func private @main({ARGUMENTS})")
    function = module.functions[0]
    body = function.regions[0].append(skerry.Block(function.attributes["function_type"].inputs))
    b = skerry.Builder.at_end(body)
    end = b.create("func.return", build(b.stablehlo, *body.arguments))
    types = ", ".join(type.text for type in end.operand_types)
    function.attributes["function_type"] = skerry.parse_type(f"({ARGUMENTS}) -> ({types})")
    del function.attributes["sym_visibility"]
    skerry.verify(module)
    return module


def names(module):
    return [op.name.partition(".")[2] for op in module.functions[0].body.ops[:-1]]


def counted_loop(h, starts, step):
    def body(n, *values):
        return [h.add(n, 1), *step(*values)]

    return h.while_([0, *starts], lambda n, *values: h.compare(n, 3, "LT"), body)[1:]


LEFT = {
    "h.reshape(h.reshape(x, [24]), [2, 3, 4])": "",
    "h.transpose(h.transpose(x, [1, 2, 0]), [2, 0, 1])": "",
    "h.transpose(h.transpose(x, [1, 2, 0]), [1, 2, 0])": "transpose",
    "h.broadcast_in_dim(h.reshape(x, [1, 2, 3, 4]), [5, 2, 3, 4], [0, 1, 2, 3])": "broadcast_in_dim",
    "h.broadcast_in_dim(h.slice(x, [0, 0, 0], [2, 2, 2]), [2, 2, 2], [1, 0, 2])": "slice broadcast_in_dim",
    "h.slice(h.slice(x, [0, 1, 0], [2, 3, 4], [1, 1, 2]), [1, 1, 1], [2, 2, 2])": "slice",
    "h.dynamic_slice(x, [5, -1, 1], [1, 2, 2])": "slice",
    "h.pad(h.concatenate([x], 0), 0, [0, 0, 0], [0, 0, 0])": "",
    "h.convert(h.convert(x, 'f64'), 'f32')": "",
    "h.convert(h.convert(i, 'bf16'), 'i32')": "convert",
    "h.convert(h.convert(x, 'bf16'), 'f32')": "convert convert",
    "h.convert(h.convert(x, 'f64'), 'f8E8M0FNU')": "convert convert",
    "h.convert(h.convert(i, 'ui16'), 'i32')": "convert convert",
    "h.convert(h.convert(h.negate(i), 'f32'), 'ui8')": "negate convert convert",
    "h.add(x, 0)": "constant add",
    "h.select(True, x, 1)": "",
    "h.if_(False, lambda: h.abs(x), lambda: h.sine(x))": "sine",
    "h.case(h.convert(h.constant(True), 'i32'), [lambda: h.abs(x), lambda: h.sine(x)])": "sine",
    "h.case(h.clamp(0, h.constant(-4), 1), [lambda: h.abs(x), lambda: h.sine(x)])": "abs",
    "h.if_(h.compare(h.constant(200, 'ui8'), 3, 'GT'), lambda: h.abs(x), lambda: x)": "abs",
    "h.case(-1, [lambda: h.abs(x), lambda: h.sine(x), lambda: h.floor(x)])": "floor",
    "h.if_(p, lambda: h.add(x, 2), lambda: h.multiply(x, 2))": "constant if",
    "h.get_tuple_element(h.tuple([i, x]), 1)": "",
    "h.reshape(x, [24], attributes={'mhlo.sharding': '{replicated}'})": "reshape",
    "h.convert(x, 'f32', attributes={'mhlo.sharding': '{replicated}'})": "convert",
    "loop(h, [x, x], lambda u, v: [u, h.sine(v)])[0]": "",
}


def written(call):
    return lambda h, x, i, p: [
        eval(call, {"h": h, "x": x, "i": i, "p": p, "loop": counted_loop, "np": np})
    ]


@pytest.mark.parametrize(("call", "left"), LEFT.items())
def test_what_is_left(call, left):
    assert names(skerry.run(program(written(call)), "simplify")) == left.split()


def loops(h, x, i, p):
    def step(invariant, total, feeds_total, unused, swapped, other):
        return [
            invariant,
            h.add(total, feeds_total),
            h.maximum(feeds_total, invariant),
            h.sine(unused),
            other,
            swapped,
        ]

    results = counted_loop(h, [h.abs(x), x, x, x, x, h.negate(x)], step)
    return [results[1], results[4]]


def test_a_loop_keeps_only_what_changes_and_is_needed():
    (loop,) = skerry.run(program(loops), "simplify").walk("stablehlo.while")
    assert (len(loop.operands), count(loop, "stablehlo.sine")) == (5, 0)


def test_a_value_that_only_an_effect_needs_is_carried():
    def build(h, x, i, p):
        def step(u):
            h.custom_call([u], "print", has_side_effect=True, result_types=[])
            return [h.sine(u)]

        counted_loop(h, [x], step)
        return [x]

    assert count(skerry.run(program(build), "simplify"), "stablehlo.sine") == 1


def random_chain(h, value, rng):
    for _ in range(rng.randint(2, 5)):
        shape = list(value.type.shape)
        order = rng.sample(range(len(shape)), len(shape))
        kind = rng.choice(["transpose", "reshape", "broadcast", "slice", "convert"])
        if kind == "transpose":
            value = h.transpose(value, order)
        elif kind == "reshape":
            sizes = rng.choice(
                [[size for size in shape if size != 1], [shape[axis] for axis in order], shape]
            )
            sizes.insert(rng.randint(0, len(sizes)), 1)
            value = h.reshape(value, sizes)
        elif kind == "broadcast":
            axes = rng.sample(range(len(shape) + 1), len(shape))
            axes = rng.choice([axes, sorted(axes)])
            sizes = [rng.randint(1, 2) for _ in range(len(shape) + 1)]
            for axis, size in zip(axes, shape, strict=True):
                sizes[axis] = size if size != 1 else sizes[axis]
            value = h.broadcast_in_dim(value, sizes, axes)
        elif kind == "slice":
            starts = [rng.randrange(size) // 2 for size in shape]
            value = h.slice(value, starts, shape, [rng.randint(1, 2) for _ in shape])
        else:
            value = h.convert(value, rng.choice(["f32", "f64", "f16", "i8", "ui8", "i32", "i1"]))
    return value


@pytest.mark.jax
def test_no_bit_changes():
    def build(h, x, i, p):
        rng = random.Random(0)
        sources = [h.multiply(x, 100), h.negate(i)]
        chains = [random_chain(h, rng.choice(sources), rng) for _ in range(80)]
        return chains + loops(h, x, i, p) + [written(call)(h, x, i, p)[0] for call in LEFT]

    module = program(build)
    size = len(names(module))
    assert_same_numbers(module, "simplify")
    assert len(names(module)) < 0.8 * size


@pytest.mark.jax
@pytest.mark.parametrize("name", ["jax_conds.mlir", "jax_transformer.mlir"])
def test_fewer_ops_are_left_than_by_jaxlib(name):
    ours = skerry.run(skerry.load(DUMPS / name), "inline,simplify")
    from jax._src.interpreters import mlir
    from jaxlib.mlir import ir, passmanager

    with mlir.make_ir_context():
        theirs = ir.Module.parse((DUMPS / name).read_text())
        passmanager.PassManager.parse("builtin.module(inline,canonicalize,cse)").run(
            theirs.operation
        )
    assert len(list(ours.walk())) < len(list(skerry.parse(str(theirs)).walk()))


FOLDED = {
    "h.add(x, h.broadcast_in_dim(h.sqrt(h.constant(4.0)), [2, 3, 4], []))": "constant add",
    "h.reduce(h.multiply(h.iota([5, 2], 0), 3), 0, [0], h.add)": "constant",
    "h.compare(h.constant([1.5, -2]), 0, 'LT')": "constant",
    "h.convert(h.transpose(h.constant(np.arange(6).reshape(2, 3)), [1, 0]), 'bf16')": "constant",
    "h.concatenate([h.constant([1]), h.constant([2])], 0)": "constant",
    "h.pad(h.add(h.constant(1.0, 'f32', [4]), 1), 0, [1], [1])": "constant constant pad",
    "h.broadcast_in_dim(h.negate(h.constant([1, 2])), [9, 2], [1])": "constant broadcast_in_dim",
    "h.iota([4], 0)": "iota",
    "h.negate(h.iota([70000], 0))": "iota negate",
    "h.negate(h.optimization_barrier(h.constant(1)))": "constant optimization_barrier negate",
    "h.add(h.replica_id(), 1)": "replica_id constant add",
    "h.if_(p, lambda: h.negate(h.constant(1)), lambda: h.constant(2))": "if",
}


@pytest.mark.jax
def test_folding():
    def build(h, x, i, p):
        return [written(call)(h, x, i, p)[0] for call in FOLDED]

    module = program(build)
    assert_same_numbers(module, "fold-constants")
    assert sorted(names(module)) == sorted(" ".join(FOLDED.values()).split())
    assert count(next(module.walk("stablehlo.if")), "stablehlo.negate") == 0


@pytest.mark.jax
def test_a_huge_splat_is_folded_without_being_expanded():
    module = program(
        lambda h, x, i, p: [h.exponential(h.add(h.constant(1.0, "f32", [10**6, 10**6]), 1))]
    )
    (constant,) = skerry.run(module, "fold-constants").walk("stablehlo.*")
    assert constant.attributes["value"][5, 7] == pytest.approx(math.exp(2))


@pytest.mark.jax
def test_the_size_limit():
    module = program(written("h.negate(h.constant(np.arange(9)))"))
    assert names(skerry.run(module, "fold-constants{max-elements=8}")) == ["constant", "negate"]
    assert names(skerry.run(module, "fold-constants{max-elements=9}")) == ["constant"]


@pytest.mark.jax
def test_an_op_that_xla_refuses_stays_and_the_rest_is_folded():
    def build(h, x, i, p):
        numbers = h.negate(h.constant([1.0, 2.0]))
        refused = [h.einsum(numbers, numbers, "wrong", result_types=numbers.type) for _ in "ab"]
        return [*refused, h.abs(numbers)]

    with pytest.warns(skerry.PassWarning, match="'stablehlo.einsum' op stays") as warned:
        module = skerry.run(program(build), "fold-constants")
    assert (len(warned), names(module)) == (1, ["constant", "einsum", "einsum", "constant"])
    assert module.functions[0].body.ops[3].attributes["value"].tolist() == [1, 2]
