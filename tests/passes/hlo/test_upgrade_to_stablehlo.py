from pathlib import Path

import numpy as np
import pytest
from support import count, dump, jaxlib_opt, opt

import skerry
from skerry.frameworks.jax.xla import to_callable

OLD_DUMPS = Path(__file__).parent / "upgrade_to_stablehlo" / "dumps"


def upgraded(text):
    return skerry.run(skerry.parse(text), "upgrade-to-stablehlo")


def normal(*shape):
    return np.random.default_rng(shape).normal(0, 0.5, shape).astype(np.float32)


@pytest.mark.jax
@pytest.mark.parametrize("shift", [-0.5, 0.5])
def test_nested_tuple_loops_give_the_numbers_of_jax(shift):
    from jax import lax
    from jax import numpy as jnp

    def step(index, x):
        x = lax.fori_loop(0, index, lambda _, y: jnp.tanh(y @ y), x)
        return lax.cond(x.sum() > 0, lambda: x * 0.5, lambda: x)

    x = 2 * normal(8, 8) + np.float32(shift)
    (result,) = to_callable(upgraded(dump("tf2_4.tuple_while.mlir")))(x)
    expected = lax.fori_loop(0, 4, step, x)
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-5)


def batch_norm(x, scale):
    centred = x - x.mean((0, 1, 2))
    return [centred / np.sqrt(x.var((0, 1, 2)) + 1e-3) * scale + scale]


def convolve(x, kernel):
    padded = np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    return [np.maximum(np.einsum("nhwiyx,yxio->nhwo", windows, kernel), 0)]


def pool(x):
    def windows(size, before):
        padded = np.pad(x, [(0, 0), (before, 1), (before, 1), (0, 0)], constant_values=np.nan)
        return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))[:, ::2, ::2]

    return [np.nanmax(windows(2, 0), (4, 5)), np.nanmean(windows(3, 1), (4, 5))]


def scatter(x, segments):
    updated, sums = x.copy(), np.zeros((4, 4))
    updated[[1, 3]] = x[:2]
    np.add.at(sums, segments, x)
    return [updated, sums]


MODELS = {
    "tf2_4.argmax": (lambda x: [x.argmax(1), x.argmax(0)], normal(3, 6)),
    "tf2_4.bn": (batch_norm, normal(2, 4, 4, 3), normal(3)),
    "tf2_4.case": (lambda _, x: [x * x, -x], np.int32(1), normal(3)),
    "tf2_4.conv": (convolve, normal(1, 8, 8, 3), normal(3, 3, 3, 4)),
    "tf2_4.gather": (lambda x, i: [x[i], x[i[::2], i[1::2]]], normal(5, 4), np.int32([4, 0, 2, 3])),
    "tf2_4.scatter": (scatter, normal(5, 4), np.int32([3, 0, 0, 2, 3])),
    "tf2_4.topk": (lambda x: [-np.sort(-x)[:, :2], np.argsort(-x)[:, :2]], normal(3, 6)),
    "tf2_9.ein": (lambda x, w: [x @ w, x.sum(1).T, x @ w], normal(2, 3, 4), normal(2, 4, 5)),
    "tf2_9.pool": (pool, normal(1, 7, 7, 3)),
}


@pytest.mark.jax
@pytest.mark.parametrize("name", MODELS)
def test_old_dumps_run_on_xla(name):
    reference, *inputs = MODELS[name]
    results = to_callable(upgraded((OLD_DUMPS / f"{name}.mlir").read_text()))(*inputs)
    for result, expected in zip(results, reference(*inputs), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.jax
@pytest.mark.parametrize("name", ["tf2_4.tuple_infeed.mlir", "tf2_9.infeed.mlir"])
def test_infeeds_keep_their_layouts_and_lose_the_shape_arithmetic(name):
    text = jaxlib_opt(opt(dump(name), "xla-adjust-layout,upgrade-to-stablehlo"))
    assert "layout = [[2, 1, 0, 3], [0], [1, 2, 0]]" in text
    assert "shape." not in text
    assert "mhlo" not in text


@pytest.mark.jax
def test_an_old_outfeed_takes_leaves():
    module = upgraded((OLD_DUMPS / "tf2_4.outfeed.mlir").read_text())
    assert len(next(module.walk("stablehlo.outfeed")).operands) == 3
    assert "tuple<" not in jaxlib_opt(str(module))


def test_stablehlo_stays_as_it_is():
    text = dump("jax_misc.mlir")
    assert opt(text, "upgrade-to-stablehlo") == opt(text)


@pytest.mark.parametrize(
    ("op", "type", "message"),
    [
        ("bitcast", "tensor<f32>", "'mhlo.bitcast' op has no StableHLO form"),
        ("abs", "tensor<si32>", "op has no StableHLO form for tensor<si32>"),
        ("abs", "tensor<*xf32>", "op has no StableHLO form for the unranked tensor"),
    ],
)
def test_an_op_without_a_form_is_named_before_anything_changes(op, type, message):
    module = skerry.parse(f"""func.func @main(%t: tuple<{type}>) -> {type} {{
          %x = mhlo.get_tuple_element %t[0] : (tuple<{type}>) -> {type}
          %y = "mhlo.{op}"(%x) : ({type}) -> {type}
          return %y : {type}
        }}""")
    with pytest.raises(skerry.Error, match=message):
        skerry.run(module, "upgrade-to-stablehlo")
    assert count(module, "mhlo.*") == 2


OLD_OPERANDS = {
    case.splitlines()[0][3:]: case
    for case in (OLD_DUMPS.parent / "old_operands.txt").read_text().split("\n\n")
}


@pytest.mark.jax
@pytest.mark.parametrize("name", OLD_OPERANDS)
def test_jaxlib_accepts_what_was_only_valid_as_mhlo(name):
    assert "mhlo" not in jaxlib_opt(str(upgraded(OLD_OPERANDS[name])))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(set(OLD_OPERANDS) - {"implicit_scalar"}))
def test_old_operands_get_no_warning(name):
    """An implicit scalar leaves no trace of its year, and looks like today's slip."""
    skerry.parse(OLD_OPERANDS[name])


@pytest.mark.jax
def test_repaired_operands_give_the_numbers_of_numpy():
    def run(name, *inputs):
        return to_callable(upgraded(OLD_OPERANDS[name]))(*inputs)[0]

    x, y = normal(4, 4), normal(4, 2)
    np.testing.assert_array_equal(
        run("start_indices_as_a_vector", x, np.int32([2, 1])), x[2:3, 1:3]
    )
    np.testing.assert_array_equal(run("implicit_broadcast", y, y[0]), y + y[0])
    np.testing.assert_array_equal(run("fusion", y[0]), -y[0])


@pytest.mark.parametrize("stated", ["", ", has_side_effect = true"])
def test_a_custom_call_has_side_effects_only_if_it_says_so(stated):
    text = OLD_OPERANDS["custom_call"].replace('"x"', f'"x"{stated}')
    assert ("has_side_effect = true" in str(upgraded(text))) == bool(stated)
    assert skerry.check(skerry.parse(text), upgraded(text)).status == "equivalent"


@pytest.mark.jax
def test_a_flat_padding_is_low_and_high_for_each_dimension():
    x, w, y = "tensor<1x4x5x1xf32>", "tensor<1x1x1x1xf32>", "tensor<1x?x?x1xf32>"
    text = f"""func.func @main(%x: {x}, %w: {w}) -> {y} {{
      %p = mhlo.constant dense<[1, 2, 0, 3]> : tensor<4xi32>
      %0 = "mhlo.dynamic_conv"(%x, %w, %p) {{batch_group_count = 1, feature_group_count = 1,
        dimension_numbers = #mhlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>}}
        : ({x}, {w}, tensor<4xi32>) -> {y}
      return %0 : {y}
    }}"""
    assert skerry.check(skerry.parse(text), upgraded(text)).status == "equivalent"
    image = normal(1, 4, 5, 1)
    (result,) = to_callable(upgraded(text))(image, np.ones((1, 1, 1, 1)))
    np.testing.assert_array_equal(result, np.pad(image, [(0, 0), (1, 2), (0, 3), (0, 0)]))


def test_types_that_only_mhlo_allows_are_the_inputs_fault():
    with pytest.raises(skerry.Error, match=r"has no StableHLO form.*static") as raised:
        upgraded("""func.func @main(%t: !mhlo.token) {
          "mhlo.infeed"(%t) {infeed_config = ""} : (!mhlo.token) -> (tensor<?xf32>, !mhlo.token)
          return
        }""")
    assert "left the module invalid" not in str(raised.value)
