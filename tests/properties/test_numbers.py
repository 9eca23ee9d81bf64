"""The passes that compute or lower, on generated arithmetic, judged by running before and after."""

import os
import random

import numpy as np
import pytest

import skerry

PROGRAMS = max(6, int(os.environ.get("SKERRY_PROGRAMS", "0")) // 20)
SEED = int(os.environ.get("SKERRY_SEED", "0"))
DEFAULTS = {"num_cores_per_replica": 1, "topology": "", "use_spmd_for_xla_partitioning": False}
SHAPES = [(2, 3, 4), (4, 6), (24,), (4, 1, 6)]


def hlo_step(b, rng, x, y):
    h, shape = b.stablehlo, x.type.shape
    order = rng.sample(range(len(shape)), len(shape))
    return rng.choice(
        [
            lambda: h.transpose(x, order),
            lambda: h.reshape(x, rng.choice(SHAPES)),
            lambda: h.broadcast_in_dim(x, shape, range(len(shape))),
            lambda: h.reverse(x, order[:1]),
            lambda: h.slice(h.concatenate([x, x], 0), [0] * len(shape), list(shape)),
            lambda: h.convert(x, "f32"),
            lambda: rng.choice([h.add, h.multiply, h.maximum])(x, rng.choice([0, 1, 0.5])),
            lambda: rng.choice([h.add, h.subtract, h.minimum])(x, h.reshape(y, shape)),
            lambda: h.select(h.compare(x, 0, "GT"), x, h.reshape(y, shape)),
            lambda: h.tanh(x),
        ]
    )()


def tf_step(b, rng, x, y):
    t, shape = b.tf, x.type.shape

    def shaped(function, shape, *operands):
        return function(*operands, result_types=skerry.tensor_type(shape, x.type.element))

    order, other = rng.sample(range(len(shape)), len(shape)), rng.choice(SHAPES)
    return rng.choice(
        [
            lambda: shaped(t.Transpose, [shape[axis] for axis in order], x, order),
            lambda: shaped(t.Reshape, other, x, list(other)),
            lambda: shaped(t.Cumsum, shape, x, order[0]),
            lambda: t.Sub(x, shaped(t.Mean, (), x, order)),
            lambda: rng.choice([t.AddV2, t.Mul, t.Maximum])(x, rng.choice([0.0, 1.0, 0.5])),
            lambda: rng.choice([t.AddV2, t.Minimum])(x, shaped(t.Reshape, shape, y, list(shape))),
            lambda: rng.choice([t.Tanh, t.Relu, t.Softmax, t.Sigmoid, t.Identity])(x),
        ]
    )()


def arithmetic(step, constant, seed):
    """A module with one argument, some constants, and ops that mostly take the last value."""
    rng = random.Random(seed)
    module = skerry.parse("""module attributes {tf.versions = {producer = 2000 : i32}} {
      func.func @main(%x: tensor<4x6xf32>) -> tensor<24xf32> {
        %0 = "a.stand_in"() : () -> tensor<24xf32>
        return %0 : tensor<24xf32>
    }}""")
    body = module.functions[0].body
    stand_in = body.ops[0]
    b, weights = skerry.Builder.before(stand_in), np.random.default_rng(seed)
    fixed, varying = [constant(b, weights.normal(size=SHAPES[0]).astype("f"))], [*body.arguments]
    for _ in range(4):
        fixed.append(step(b, rng, fixed[-1], rng.choice(fixed)))
    for _ in range(12):
        varying.append(step(b, rng, varying[-1], rng.choice(fixed + varying)))
    return module, b, varying[-1], fixed[-1], stand_in


def hlo_program(seed):
    module, b, x, y, end = arithmetic(hlo_step, lambda b, array: b.stablehlo.constant(array), seed)
    end.replace_with(b.stablehlo.add(*[b.stablehlo.reshape(value, [24]) for value in (x, y)]))
    del module.attributes["tf.versions"]
    return module


def tf_program(seed):
    module, b, x, y, end = arithmetic(tf_step, lambda b, array: b.tf.Const(array), seed)
    flat = [b.tf.Reshape(value, [24], result_types=end.result_types) for value in (x, y)]
    end.replace_with(b.tf.AddV2(*flat))
    return module


def assert_keeps_numbers(make, pipeline):
    x = np.random.default_rng(SEED).normal(size=(4, 6)).astype(np.float32)
    for seed in range(SEED * PROGRAMS, (SEED + 1) * PROGRAMS):
        before = make(seed)
        after = skerry.run(before.clone(), pipeline)
        assert str(after) != str(before)
        np.testing.assert_allclose(
            skerry.execute(after, x)[0],
            skerry.execute(before, x)[0],
            1e-4,
            1e-5,
            err_msg=str(before),
        )


@pytest.mark.jax
@pytest.mark.parametrize(
    "pipeline", ["simplify", "fold-constants", "fold-constants,simplify", "optimize"]
)
def test_simplifying_and_folding_keep_the_numbers(pipeline):
    assert_keeps_numbers(hlo_program, pipeline)


@pytest.mark.jax
@pytest.mark.tensorflow
def test_lowering_keeps_the_numbers():
    assert_keeps_numbers(tf_program, "to-stablehlo")


def on_a_tpu(seed):
    """The program as a graph whose ops are marked for one cluster, and some for the host."""
    module, rng = tf_program(seed), random.Random(seed)
    end, mark = module.functions[0].body.terminator, {"_tpu_replicate": "cluster"}
    for op in module.walk("tf.*"):
        op.attributes.update(mark)
        if op.name != "tf.Const" and rng.random() < 0.15:
            op.attributes["_xla_outside_compilation"] = "0"
    b = skerry.Builder.before(end)
    end.set_operand(0, b.create("tf.TPUReplicatedOutput", end.operands, end.operand_types).result)
    skerry.Builder.at_start(end.block).tf.TPUReplicateMetadata(1, attributes={**mark, **DEFAULTS})
    return skerry.run(module, "tf-functional-to-executor-conversion,tf-executor-break-up-islands")


def compiled(seed):
    """The program as a `jit_compile` function that a graph calls."""
    module = tf_program(seed)
    call = skerry.outline(module.functions[0].body.ops[:-1], "compiled")
    options = dict.fromkeys(("config", "config_proto", "executor_type"), "")
    attributes = {**options, "f": "compiled", "_XlaMustCompile": True}
    b = skerry.Builder.before(call)
    call.replace_with(b.create("tf.PartitionedCall", call.operands, call.result_types, attributes))
    return skerry.run(module, "tf-functional-to-executor-conversion,tf-executor-break-up-islands")


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("make", "pipeline"),
    [
        (on_a_tpu, "tpu-bridge"),
        (on_a_tpu, "tpu-bridge-v1"),
        (compiled, "xla-bridge,lower-clusters"),
    ],
)
def test_the_bridges_keep_the_numbers(make, pipeline):
    assert_keeps_numbers(make, pipeline)
