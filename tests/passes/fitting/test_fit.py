"""`--fit`, judged on XLA."""

import numpy as np
import pytest
from passes.hlo.on_xla import assert_close_numbers, kinds, normal, shuffled, traced
from support import ROOT, command

import skerry
from skerry.passes.fitting import decompositions
from skerry.passes.partition.op_policy import ListPolicy

NPU = ROOT / "tests" / "models" / "npu.toml"
SPECIAL = np.float32([-np.inf, -90, -2, -1e-6, -0.0, 0, 1e-20, 0.3, 3, 90, np.inf, np.nan])


def unary(name, type="tensor<12xf32>"):
    return skerry.parse(f"""func.func @main(%x: {type}) -> {type} {{
      %0 = "{name}"(%x) : ({type}) -> {type}
      return %0 : {type}
    }}""")


def lacking(module, *lists):
    policy = ListPolicy(*lists)
    return [op for op in module.functions[0].body.ops[:-1] if not policy(op)]


@pytest.mark.jax
@pytest.mark.parametrize(
    ("name", "supported"),
    [
        ("stablehlo.logistic", "exponential,add,divide,multiply"),
        ("stablehlo.rsqrt", "sqrt,divide"),
        ("stablehlo.sqrt", "rsqrt,divide"),
        ("stablehlo.abs", "clamp,subtract"),
        ("chlo.erf", "add,multiply,divide,maximum,broadcast_in_dim"),
        ("chlo.square", "multiply"),
    ],
)
def test_an_op_is_said_in_those_of_the_list(name, supported):
    module = unary(name)
    assert_close_numbers(module, f"fit{{supported=constant,{supported}}}", SPECIAL, tolerance=1e-6)
    assert lacking(module, ["constant", *supported.split(",")]) == []


def test_an_op_stays_if_no_decomposition_fits_whole():
    module = skerry.run(
        unary("stablehlo.logistic"), "fit{supported=constant,add,exponential,negate}"
    )
    assert str(module) == str(unary("stablehlo.logistic"))


@pytest.mark.jax
def test_moves_and_convolutions_are_said_in_others():
    import jax.numpy as jnp
    from jax import lax

    def model(x):
        layouts = ("NCHW", "HWIO", "NHWC")
        return (
            lax.conv_general_dilated(x, normal(1, 1, 3, 2), (2, 1), "VALID", None, None, layouts),
            lax.conv(x, normal(5, 3, 1, 1), (1, 1), "SAME"),
            jnp.pad(x, ((0, 0), (1, 0), (2, 1), (0, 0)), constant_values=7),
            jnp.take(jnp.flip(x, (1, 3)), np.array([[2, 3], [0, 0]]), 2, mode="clip"),
        )

    module = traced(model, x := normal(2, 3, 4, 5))
    assert_close_numbers(module, "fit{unsupported=convolution,pad,reverse,gather}", x)
    assert not {"convolution", "pad", "reverse", "gather"} & set(kinds(module))


@pytest.mark.jax
def test_a_signal_is_convolved_as_an_image(tmp_path):
    from jax import lax

    (tmp_path / "list.toml").write_text(
        'ops = ["constant", "reshape"]\n[[op]]\nname = "convolution"\nranks = [4]'
    )
    module = traced(lambda x: lax.conv(x, normal(4, 3, 3), (2,), "SAME"), x := normal(2, 3, 8))
    assert_close_numbers(module, f"fit{{supported={tmp_path}/list.toml}}", x)
    assert lacking(module, tmp_path / "list.toml") == []


@pytest.mark.jax
def test_random_chains_of_high_rank_fit_whole():
    x = normal(48)

    def model(x):
        return [shuffled(n, (x + n).reshape(2, 2, 1, 3, 2, 2), 7, 7).ravel() for n in range(20)]

    module = traced(model, x)
    assert_close_numbers(module, f"fit{{supported={NPU}}}", x, tolerance=1e-4)
    assert lacking(module, NPU) == []


@pytest.mark.jax
def test_masks_and_position_tables_are_computed_at_compile_time():
    import jax.numpy as jnp

    def model(x):
        places = jnp.arange(100)
        return x * jnp.sin(places.astype("float32")) + jnp.where(places[:, None] < places, -9, 0)

    module = traced(model, x := normal(100, 100))
    assert_close_numbers(module, f"fit{{supported={NPU}}}", x)
    assert lacking(module, NPU) == []


@pytest.mark.jax
@pytest.mark.parametrize(("factor", "is_narrowed"), [(1000, True), (2**24, False)])
def test_integers_are_narrowed_only_where_they_are_sure_to_fit(tmp_path, factor, is_narrowed):
    (tmp_path / "list.toml").write_text('dtypes = ["f32", "i32", "ui8"]\nops = ["*"]')
    x = np.uint8([0, 7, 255])
    module = traced(lambda x: (x.astype("int64") * factor - 3).astype("float32"), x)
    assert_close_numbers(module, f"fit{{supported={tmp_path}/list.toml}}", x, tolerance=0)
    assert ("i64" not in str(module)) == is_narrowed


def test_a_composite_goes_through_its_body_and_the_lists_own_are_wrapped():
    module = skerry.run(skerry.load(ROOT / "tests/passes/hlo/layers/gpt.mlir"), "wrap-composites")
    skerry.run(module, "fit{unsupported=skerry.attention supported=*,skerry.softmax,skerry.gelu}")
    names = {op.attributes["name"] for op in module.walk("stablehlo.composite")}
    assert names == {"skerry.softmax", "skerry.gelu", "skerry.layer_norm"}


def test_users_add_decompositions():
    rule = skerry.Rule(
        lambda b, x: b.stablehlo.tanh(x), lambda b, x: 2 * b.stablehlo.logistic(2 * x) - 1
    )
    skerry.register_decomposition(rule)
    try:
        module = skerry.run(unary("stablehlo.tanh"), "fit{unsupported=tanh,logistic}")
    finally:
        decompositions.USERS_DECOMPOSITIONS.remove(rule)
    assert "exponential" in kinds(module)
    assert lacking(module, [], ["tanh", "logistic"]) == []


REPEAT = ROOT / "tests" / "reports" / "optimizing" / "repeat_through_rank_five.mlir"


def test_the_ranking_gives_reasons_and_counts_ops_that_only_help_together():
    summary = skerry.partition(skerry.load(REPEAT), ListPolicy(NPU))
    assert [(op.name, op.partitions, op.reason) for op in summary.missing] == [
        ("stablehlo.reshape", 0, "rank 5, and the list allows 4"),
        ("stablehlo.broadcast_in_dim", 0, "rank 5, and the list allows 4"),
    ]
    assert "stablehlo.broadcast_in_dim + stablehlo.reshape would save 1 partition" in str(summary)


def test_split_fits_first(tmp_path):
    done = command(
        "split", REPEAT, "--supported", NPU, "--fit", "-o", tmp_path / "parts", program="skerry"
    )
    assert done.stdout.startswith("1 partition with"), done.stderr
    assert (
        len(skerry.split(skerry.load(REPEAT), tmp_path / "more", NPU, fit=True)["partitions"]) == 1
    )
