"""The algebra reads ops as XLA runs them, and decides rewrites at sizes that could not be run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import skerry
from skerry.checker.algebra import tensors
from skerry.checker.algebra.evaluation import constant_value
from skerry.checker.algebra.graph import Graph
from skerry.checker.algebra.nodes import INDEX
from skerry.checker.kernel.terms import UndecidedError
from skerry.checker.tactics.unsharding import unshard
from skerry.frameworks import extras
from skerry.interpreter.special_inputs import SIGNED_ZERO
from skerry.ir.arrays import from_array

SCALAR = "tensor<f32>"


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def function(arguments, lines, result):
    body = lines.replace("; ", "\n").replace("hlo.", "stablehlo.").replace("cstablehlo", "chlo")
    return skerry.parse(
        f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %z : {result}\n}}"
    )


@given(st.data())
def test_index_maps_move_elements_as_numpy_does(data):
    array = np.arange(240).reshape(4, 6, 10)
    x = tensors.constant(Graph(), array, INDEX)
    for step in data.draw(st.lists(st.sampled_from("abcnprst"), max_size=6)):
        axis = data.draw(st.integers(0, array.ndim - 1))
        if step == "t":
            order = data.draw(st.permutations(range(array.ndim)))
            x, array = x.transpose(order), array.transpose(order)
        elif step == "r":
            first = data.draw(st.sampled_from([n for n in range(1, 13) if array.size % n == 0]))
            x, array = x.reshape((first, array.size // first)), array.reshape(first, -1)
        elif step == "s":
            start = data.draw(st.integers(0, array.shape[axis] - 1))
            stride = data.draw(st.sampled_from([1, 2, -1]))
            array = array[(*[slice(None)] * axis, slice(start, None, stride))]
            x = x.slice(axis, start, array.shape[axis], stride)
        elif step == "b":
            x, array = x.broadcast((2, *array.shape)), np.stack([array, array])
        elif step == "c":
            x, array = tensors.concatenate([x, x], axis), np.concatenate([array, array], axis)
        elif step == "p":
            x = x.pad(tensors.constant(x.graph, 7, INDEX), axis, 1, 2)
            edges = [(1, 2) if at == axis else (0, 0) for at in range(array.ndim)]
            array = np.pad(array, edges, constant_values=7)
        elif step == "a":
            x, array = tensors.apply("subtract", x, x.reverse(axis)), array - np.flip(array, axis)
        elif array.ndim > 1:
            x, array = x.reduce("add", [axis]), array.sum(axis)
    assert x.shape == array.shape
    assert constant_value(x.view).tolist() == array.ravel().tolist()


def body(kind):
    return (
        f"({{ ^bb0(%l: {SCALAR}, %r: {SCALAR}): %s = hlo.{kind} %l, %r : {SCALAR}; "
        f"hlo.return %s : {SCALAR} }})"
    )


OPS = {
    "a grouped, dilated and reversed convolution": (
        "hlo.convolution(%0, %1) dim_numbers = [b, 0, f]x[o, 0, i]->[f, b, 0], window = {stride = [2], "
        "pad = [[2, -1]], lhs_dilate = [2], rhs_dilate = [3], reverse = [true]} "
        "{batch_group_count = 1 : i64, feature_group_count = 2 : i64}",
        [(2, 9, 4), (6, 3, 2)], (6, 2, 6),
    ),
    "a batched product": (
        "hlo.dot_general %0, %1, batching_dims = [1] x [2], contracting_dims = [2, 0] x [0, 3]",
        [(2, 3, 4, 5), (4, 6, 3, 2)], (3, 5, 6),
    ),
    "a padding": (
        "hlo.pad %0, %1, low = [-1, 2], high = [1, -2], interior = [2, 1]", [(4, 5), ()], (10, 9),
    ),
    "a pool": (
        f'"hlo.reduce_window"(%0, %1) {body("maximum")} {{window_dimensions = array<i64: 2, 3>, '
        "window_strides = array<i64: 1, 2>, window_dilations = array<i64: 2, 1>, "
        "padding = dense<[[1, 0], [1, 1]]> : tensor<2x2xi64>}",
        [(5, 7), ()], (4, 4),
    ),
    "a gather with batches and clamped windows": (
        '"hlo.gather"(%0, %1) {dimension_numbers = #hlo.gather<offset_dims = [0, 3], '
        "collapsed_slice_dims = [3], operand_batching_dims = [0], start_indices_batching_dims = [2], "
        "start_index_map = [3, 1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 2, 3, 1>}",
        [(3, 5, 4, 6), [4, 2, 3]], (2, 4, 3, 3),
    ),
    "a dynamic slice": ("hlo.dynamic_slice %0, %1, %2, sizes = [2, 3]", [(5, 6), [], []], (2, 3)),
    "a dynamic update": ("hlo.dynamic_update_slice %0, %1, %2, %3", [(5, 6), (2, 3), [], []], (5, 6)),
    **{
        kind: (f"hlo.{kind} %0, %1", [[80], [80]], [80])
        for kind in ("divide", "remainder", "shift_left", "shift_right_arithmetic", "shift_right_logical")
    },
}  # fmt: skip
"""Each has its operands' and its result's shapes. A list is the shape of integers."""


@pytest.mark.jax
@pytest.mark.parametrize("name", OPS)
def test_an_op_is_read_as_xla_runs_it(name):
    text, shapes, result = OPS[name]
    random = np.random.default_rng(0)
    types = [tensor(one, "i32" if isinstance(one, list) else "f32") for one in [*shapes, result]]
    arrays = [
        random.integers(-3, 8, one).astype("i" if isinstance(one, list) else "f") for one in shapes
    ]
    lines = "".join(
        f"%{at} = hlo.constant {from_array(one).text}; " for at, one in enumerate(arrays)
    )
    computed = function(
        "", f"{lines}%z = {text} : ({', '.join(types[:-1])}) -> {types[-1]}", types[-1]
    )
    (expected,) = skerry.execute(computed)
    for status in ("equivalent", "different"):
        folded = function("", f"%z = hlo.constant {from_array(expected).text}", types[-1])
        assert skerry.check(computed, folded).status == status
        expected.flat[-1] += 1


@pytest.mark.jax
def test_a_sharded_program_is_written_out_as_xla_runs_it():
    pairs = ROOT / "tests" / "checker" / "pairs"
    for name in (
        "equivalent/all_reduce_as_scatter_gather.after",
        "different/shard_wrong_groups.before",
    ):
        sharded = skerry.load(pairs / f"{name}.mlir")
        unshard(whole := sharded.clone())
        assert not any(whole.walk("sdy.*"))
        types = [argument.type for argument in whole.functions[0].body.arguments]
        arrays = [np.random.default_rng(0).integers(-3, 4, one.shape).astype("f") for one in types]
        np.testing.assert_array_equal(
            skerry.execute(whole, *arrays), skerry.execute(sharded, *arrays)
        )


@pytest.mark.parametrize(("factor", "basis"), [(1 / 768, "algebra"), (1 / 767, None)])
def test_a_batch_that_no_memory_holds_costs_nothing(factor, basis):
    rows, sums = tensor((4096, 65536, 768)), tensor((4096, 65536))
    total = (
        f"%o = hlo.constant dense<0.0> : {SCALAR}; %s = hlo.reduce(%x init: %o) applies hlo.add "
        f"across dimensions = [2] : ({rows}, {SCALAR}) -> {sums}; "
    )
    sides = [
        function(f"%x: {rows}", f"{total}%c = hlo.constant dense<{c:e}> : {sums}; %z = hlo.{op} %s, %c : {sums}", sums)
        for op, c in (("divide", 768), ("multiply", factor))
    ]  # fmt: skip
    verdict = skerry.check(*sides)
    assert (verdict.basis, verdict.status) == (basis, "equivalent" if basis else "different")


def test_a_wrong_bias_is_named_by_its_channel():
    rows, weights = tensor((8, 40)), tensor((40, 40))
    random = np.random.default_rng(0)
    w, scale, shift = (
        np.float32(random.normal(size=(40, 40))),
        *np.float32(random.normal(size=(2, 40))),
    )

    def layer(w, *steps):
        lines = f"%w = hlo.constant {from_array(w).text}; %y0 = hlo.dot %x, %w : ({rows}, {weights}) -> {rows}; "
        for at, (op, values) in enumerate(steps):
            spread = from_array(np.tile(values, (8, 1)))
            lines += f"%c{at} = hlo.constant {spread.text}; %y{at + 1} = hlo.{op} %y{at}, %c{at} : {rows}; "
        return function(f"%x: {rows}", f"{lines}%z = hlo.tanh %y{len(steps)} : {rows}", rows)

    before = layer(w, ("add", shift), ("multiply", scale))
    assert skerry.check(before, layer(w * scale, ("add", shift * scale))).basis == "algebra"
    wrong = shift * scale + np.float32(1e-3) * (np.arange(40) == 17)
    verdict = skerry.check(before, layer(w * scale, ("add", wrong)))
    assert verdict.status == "different"
    assert "all at [:, 17]" in str(verdict)
    assert verdict.difference.after.op == "stablehlo.add"


def test_two_slices_of_one_input_stay_apart_when_a_cut_shrinks():
    whole, half = tensor((9, 64)), tensor((9, 32))

    def negated(start):
        lines = f"%s = hlo.slice %x [0:9, {start}:{start + 32}] : ({whole}) -> {half}; "
        return function(f"%x: {whole}", f"{lines}%z = hlo.negate %s : {half}", half)

    assert skerry.check(negated(32), negated(0)).status == "different"


def test_an_infinite_constant_may_not_become_nan():
    def masked(bits):
        lines = f"%c = hlo.constant dense<{bits}> : {SCALAR}; %z = hlo.add %x, %c : {SCALAR}"
        return function(f"%x: {SCALAR}", lines, SCALAR)

    assert skerry.check(masked("0xFF800000"), masked("0xFFC00000")).status == "different"


def test_a_difference_that_no_argument_can_reach_is_not_called_one():
    row = tensor([4])
    start = f"%s = hlo.sine %x : {row}; %c = hlo.cosine %s : {row}; "
    before = function(f"%x: {row}", f"{start}%z = hlo.abs %c : {row}", row)
    verdict = skerry.check(before, function(f"%x: {row}", start.replace("%c", "%z"), row))
    assert verdict.status == "undecided"


def test_a_reduction_that_goes_is_no_difference_without_a_witness():
    column, both, row = tensor([4, 1]), tensor([4, 2]), tensor([4])
    start = f"%s = hlo.sine %x : {column}; %c = hlo.cosine %s : {column}; "
    magnitude = (
        f"%n = hlo.negate %c : {column}; %o = hlo.constant dense<0xFF800000> : {SCALAR}; "
        f"%b = hlo.concatenate %c, %n, dim = 1 : ({column}, {column}) -> {both}; "
        f"%z = hlo.reduce(%b init: %o) applies hlo.maximum across dimensions = [1] "
        f": ({both}, {SCALAR}) -> {row}"
    )
    ends = (magnitude, f"%z = hlo.reshape %c : ({column}) -> {row}")
    sides = [function(f"%x: {column}", start + end, row) for end in ends]
    assert skerry.check(*sides).status == "undecided"


def test_a_lookup_at_another_index_is_not_proved():
    index, table, one = tensor([], "i32"), tensor([8], "i32"), tensor([1], "i32")
    rare = (
        f"%a = hlo.constant dense<7> : {index}; %b = hlo.constant dense<864192> : {index}; "
        f"%o = hlo.constant dense<0> : {index}; %m = hlo.multiply %i, %a : {index}; "
        f"%p = hlo.compare EQ, %m, %b : ({index}, {index}) -> tensor<i1>; "
        f"%j = hlo.select %p, %o, %i : tensor<i1>, {index}; "
    )
    sides = [
        function(f"%t: {table}, %i: {index}", f"{rare}%z = hlo.dynamic_slice %t, {at}, sizes = [1] : ({table}, {index}) -> {one}", one)
        for at in ("%i", "%j")
    ]  # fmt: skip
    assert not skerry.check(*sides)


def test_a_clamp_that_rounding_reaches_may_not_go():
    number = tensor([], "bf16")
    start = (
        f"%t = hlo.tanh %x : {number}; %a = hlo.constant dense<260.0> : {number}; "
        f"%k = hlo.constant dense<1.5> : {number}; %u = hlo.multiply %t, %k : {number}; "
        f"%s = hlo.add %u, %a : {number}; %y = hlo.subtract %s, %a : {number}; "
    )
    before = function(f"%x: {number}", f"{start}%z = hlo.minimum %y, %k : {number}", number)
    assert not skerry.check(before, function(f"%x: {number}", start.replace("%y", "%z"), number))


def test_zeros_of_another_open_size_are_not_the_same():
    row = tensor("?", "i32")
    sides = [
        function(f"%x: {row}, %y: {row}", f"%z = hlo.subtract {one}, {one} : {row}", row)
        for one in ("%x", "%y")
    ]
    assert not skerry.check(*sides)


def test_a_constant_takes_its_open_size_from_the_operand_beside_it():
    row = tensor("?", "f32")

    def largest(like, number):
        body = f"""%c = "chlo.constant_like"({like}) {{value = {number} : f32}} : ({row}) -> {row}
          %z = hlo.maximum %x, %c : {row}"""
        return function(f"%x: {row}, %y: {row}", body, row)

    body = f"""%l = hlo.constant dense<0.0> : tensor<f32>
      %h = hlo.constant dense<0x7F800000> : tensor<f32>
      %z = hlo.clamp %l, %x, %h : (tensor<f32>, {row}, tensor<f32>) -> {row}"""
    clamp = function(f"%x: {row}, %y: {row}", body, row)
    assert skerry.check(clamp, largest("%x", 0.0)).basis in ("proved", "algebra")
    assert not skerry.check(clamp, largest("%x", 1.0))
    assert skerry.check(clamp, largest("%y", 0.0)).basis not in ("proved", "algebra")


def test_a_costly_fold_is_held_to_its_value():
    left, right, square = tensor([128, 65537]), tensor([65537, 128]), tensor([128, 128])
    ones = from_array(np.float32(np.arange(128) % 2)).text
    lines = (
        f"%a = hlo.constant {ones}; "
        f"%p = hlo.broadcast_in_dim %a, dims = [0] : ({tensor([128])}) -> {left}; "
        f"%q = hlo.broadcast_in_dim %a, dims = [1] : ({tensor([128])}) -> {right}; "
        f"%z = hlo.dot %p, %q : ({left}, {right}) -> {square}"
    )
    folded = function("", f"%z = hlo.constant dense<5.0> : {square}", square)
    assert skerry.check(function("", lines, square), folded).status == "different"


@pytest.mark.parametrize("type", [np.float64, np.float32])
def test_a_new_constant_in_float64_needs_all_its_digits(type):
    row = tensor([8], "f64")
    sides = [
        function(f"%x: {row}", f"%c = hlo.constant dense<{c!r}> : {row}; %z = hlo.{op} %x, %c : {row}", row)
        for op, c in (("divide", 3.0), ("multiply", float(type(1 / 3))))
    ]  # fmt: skip
    assert skerry.check(*sides).status == ("equivalent" if type is np.float64 else "different")


def test_a_precision_may_not_move_to_the_next_product():
    square, highest = tensor([8, 8]), ", precision = [HIGHEST, HIGHEST]"

    def chain(first, second):
        types = f": ({square}, {square}) -> {square}"
        lines = f"%y = hlo.dot %x, %w{first} {types}; %z = hlo.dot %y, %w{second} {types}"
        return function(f"%x: {square}, %w: {square}", lines, square)

    assert skerry.check(chain(highest, ""), chain("", highest)).status == "different"


ROW, WORDS, SQUARE = tensor([64]), tensor([64], "i32"), tensor([8, 8])
ZERO = f"%o = hlo.constant dense<0.0> : {ROW}; %k = hlo.constant dense<-1.0> : {ROW}; "
SIGNS = {
    "0 - x": (f"%s = hlo.subtract %o, %x : {ROW}", f"%s = hlo.negate %x : {ROW}"),
    "x + 0": (f"%s = hlo.add %x, %o : {ROW}", f"%s = hlo.reshape %x : ({ROW}) -> {ROW}"),
    "a constant": [f"%s = hlo.constant dense<{zero}> : {ROW}" for zero in ("0.0", "-0.0")],
}


@pytest.mark.parametrize("rewrite", SIGNS)
@pytest.mark.parametrize(
    ("reader", "is_seen"),
    [
        ("%z = hlo.divide %k, %s", True),
        ("%z = hlo.atan2 %s, %k", True),
        (f"%t = hlo.tanh %s : {ROW}; %z = hlo.rsqrt %t", True),
        (f"%t = hlo.exponential %s : {ROW}; %z = hlo.divide %x, %t", False),
    ],
)
def test_the_sign_of_a_zero_counts_where_an_op_tells_it(rewrite, reader, is_seen):
    sides = [
        function(f"%x: {ROW}", f"{ZERO}{one}; {reader} : {ROW}", ROW) for one in SIGNS[rewrite]
    ]
    verdict = skerry.check(*sides)
    assert (verdict.status, verdict.assumptions) == ("different" if is_seen else "equivalent", [])


def test_the_sign_of_a_zero_is_an_assumption_before_an_op_without_a_rule():
    bits = f"%z = hlo.bitcast_convert %s : ({ROW}) -> {WORDS}"
    sides = [function(f"%x: {ROW}", f"{ZERO}{one}; {bits}", WORDS) for one in SIGNS["0 - x"]]
    assert skerry.check(*sides).assumptions == [SIGNED_ZERO]


def rarely_zero(factor):
    """`x` times a `factor` that is 1 for all integers but one, and `x` itself."""
    start = (
        f"%a = hlo.constant dense<7> : {WORDS}; %b = hlo.constant dense<864192> : {WORDS}; "
        f"%m = hlo.multiply %i, %a : {WORDS}; %d = hlo.xor %m, %b : {WORDS}; "
    )
    ends = (
        f"{factor}; %z = hlo.multiply %x, %u : {ROW}",
        f"%z = hlo.reshape %x : ({ROW}) -> {ROW}",
    )
    return [function(f"%i: {WORDS}, %x: {ROW}", start + end, ROW) for end in ends]


AS_FLOAT = f"%f = hlo.convert %n : ({WORDS}) -> {ROW}; %u = hlo.abs %f : {ROW}"
FACTORS = {
    "a sign": f"%n = hlo.sign %d : {WORDS}; {AS_FLOAT}",
    "a shift": f"%c = hlo.constant dense<31> : {WORDS}; %e = hlo.negate %d : {WORDS}; "
    f"%g = hlo.or %d, %e : {WORDS}; %n = hlo.shift_right_logical %g, %c : {WORDS}; {AS_FLOAT}",
    "a boolean": f"%p = hlo.convert %d : ({WORDS}) -> tensor<64xi1>; "
    f"%u = hlo.convert %p : (tensor<64xi1>) -> {ROW}",
    "a sign of floats": f"%f = hlo.convert %d : ({WORDS}) -> {ROW}; %s = hlo.sign %f : {ROW}; "
    f"%u = hlo.abs %s : {ROW}",
}


@pytest.mark.z3
@pytest.mark.parametrize("factor", FACTORS)
def test_the_solver_finds_a_rare_condition_on_integers(factor):
    verdict = skerry.check(*rarely_zero(FACTORS[factor]))
    assert verdict.status == "different"
    assert "123456" in verdict.difference.witness[0]["values"]


@pytest.mark.parametrize("factor", FACTORS)
def test_a_condition_that_no_input_reaches_is_not_accepted(factor, monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda name: False)
    assert skerry.check(*rarely_zero(FACTORS[factor])).status == "undecided"


@pytest.mark.jax
def test_a_rare_condition_among_ops_without_a_rule_is_not_accepted():
    factor = f"%c = hlo.popcnt %d : {WORDS}; %n = hlo.sign %c : {WORDS}; {AS_FLOAT}"
    assert not skerry.check(*rarely_zero(factor))


@pytest.mark.parametrize("swapped", ["DEFAULT, HIGHEST", "HIGHEST, DEFAULT"])
def test_a_precision_follows_its_operand(swapped):
    types, arguments = f": ({SQUARE}, {SQUARE}) -> {SQUARE}", f"%x: {SQUARE}, %w: {SQUARE}"
    dot = "hlo.dot_general {}, contracting_dims = {}, precision = [{}] " + types
    before = "%z = " + dot.format("%x, %w", "[1] x [0]", "HIGHEST, DEFAULT")
    after = "%y = " + dot.format("%w, %x", "[0] x [1]", swapped)
    after += f"; %z = hlo.transpose %y, dims = [1, 0] : ({SQUARE}) -> {SQUARE}"
    verdict = skerry.check(*[function(arguments, one, SQUARE) for one in (before, after)])
    assert verdict.status == ("equivalent" if swapped == "DEFAULT, HIGHEST" else "different")


@pytest.mark.parametrize(("kind", "wrong"), [("rsqrt", "sqrt"), ("divide", "multiply")])
def test_a_wrong_op_in_an_optimized_model_is_the_one_that_is_named(kind, wrong):
    before = skerry.load(ROOT / "tests" / "models" / "gpt.mlir")
    lines = str(skerry.run(before.clone(), "simplify")).splitlines()
    places = [at for at, line in enumerate(lines) if f"stablehlo.{kind} " in line]
    at = places[len(places) // 2]
    lines[at] = lines[at].replace(kind, wrong)
    difference = skerry.check(before, skerry.parse("\n".join(lines))).difference
    assert (difference.before.op, difference.after.line) == (f"stablehlo.{kind}", at + 1)


@pytest.mark.parametrize("error", [0, 0.05])
@pytest.mark.parametrize("activation", ["maximum %a, %o", "logistic %a"])
def test_a_wrong_bias_is_not_hidden_by_a_channel_that_is_seldom_active(activation, error):
    """Channel 3 passes the activation only on huge inputs, where rounding is larger than the error."""
    random, row, square = np.random.default_rng(0), tensor([16]), tensor([16, 16])
    weights, later = np.float32(random.normal(size=(2, 16, 16)))
    scale, shift = np.float32(random.normal(size=(2, 16)))
    shift[3] = -3e4

    def layer(weights, scale, shift):
        arrays = {"w": weights, "v": later, "b": shift, "o": np.zeros(16, "f"), "s": scale}
        lines = [
            f"%{n} = hlo.constant {from_array(a).text}" for n, a in arrays.items() if a is not None
        ]
        lines += [f"%d = hlo.dot %x, %w : ({row}, {square}) -> {row}"]
        lines += [] if scale is None else [f"%m = hlo.multiply %d, %s : {row}"]
        lines += [
            f"%a = hlo.add {'%d' if scale is None else '%m'}, %b : {row}",
            f"%r = hlo.{activation} : {row}",
            f"%z = hlo.dot %r, %v : ({row}, {square}) -> {row}",
        ]
        return function(f"%x: {row}", "; ".join(lines), row)

    folded = layer(weights * scale, None, shift + np.float32(error) * (np.arange(16) == 3))
    assert bool(skerry.check(layer(weights, scale, shift), folded)) == (not error)


@pytest.mark.tensorflow
@pytest.mark.jax
def test_rounding_at_a_tie_is_no_witness():
    """On large inputs, two logits round to the same bf16 on one back end only."""
    logits, weights = tensor([8, 64], "bf16"), tensor([64, 64], "bf16")
    lines = (
        f'%y = "tf.MatMul"(%x, %w) : ({logits}, {weights}) -> {logits}; '
        f'%z = "tf.Softmax"(%y) : ({logits}) -> {logits}'
    )
    module = function(f"%x: {logits}, %w: {weights}", lines, logits)
    assert any(skerry.run(module, "to-stablehlo", check=True).walk("stablehlo.exponential"))


def test_a_check_is_undecided_once_its_time_is_up():
    module = skerry.load(ROOT / "tests" / "models" / "gpt.mlir")
    verdict = skerry.check(module, skerry.run(module.clone(), "simplify"), time_limit=1e-9)
    assert verdict.status == "undecided"
    assert "time limit" in verdict.summary
    with pytest.raises(skerry.Error, match="could not be checked"):
        skerry.run(module.clone(), "simplify", check=True, check_time_limit=1e-9)
    with pytest.warns(skerry.PassWarning, match="time limit"):
        skerry.run(module, "simplify", check=True, check_time_limit=1e-9, allow_undecided=True)


def test_the_upgrade_is_not_checked_by_its_own_translator(monkeypatch):
    from skerry.dialects.hlo import conversion
    from skerry.passes.hlo import upgrade_to_stablehlo

    def wrong(op):
        return "stablehlo.subtract", op.attrs

    for module in (conversion, upgrade_to_stablehlo):
        monkeypatch.setattr(module, "stablehlo_form", wrong)
    before = skerry.parse(f"""func.func @main(%x: {SCALAR}, %y: {SCALAR}) -> {SCALAR} {{
      %z = mhlo.add %x, %y : {SCALAR}
      return %z : {SCALAR}
    }}""")
    with pytest.raises(skerry.Error, match="changed what the program does"):
        skerry.run(before, "upgrade-to-stablehlo", check=True)


def constants(**values):
    return "".join(f"%{name} = hlo.constant dense<{x:e}> : {ROW}; " for name, x in values.items())


def on_rows(lines):
    """A function of `%x` and `%y` whose ops all have one type."""
    typed = [one if ":" in one else f"{one} : {ROW}" for one in lines.split("; ")]
    return function(f"%x: {ROW}, %y: {ROW}", "; ".join(typed), ROW)


@pytest.mark.parametrize(("keep", "step"), [(0.9, 0.1), (0.999, 0.001), (0.999, 0.0010003)])
def test_rounded_constants_may_cancel_in_a_moving_average(keep, step):
    start = constants(k=keep, s=step)
    before = "%a = hlo.multiply %x, %k; %b = hlo.multiply %y, %s; %z = hlo.add %a, %b"
    after = "%d = hlo.subtract %y, %x; %b = hlo.multiply %d, %s; %z = hlo.add %x, %b"
    verdict = skerry.check(on_rows(start + before), on_rows(start + after))
    assert (verdict.basis or verdict.status) == ("algebra" if keep + step == 1 else "different")


def test_a_weight_decay_of_two_last_places_may_not_go():
    before = f"%k = hlo.constant dense<0.99999988> : {ROW}; %a = hlo.multiply %x, %k; "
    sides = [before + "%z = hlo.subtract %a, %y", "%z = hlo.subtract %x, %y"]
    assert skerry.check(*map(on_rows, sides)).status == "different"


@pytest.mark.parametrize(("corner", "status"), [(0, "equivalent"), (1e-3, "different")])
def test_a_leaky_relu_is_a_maximum(corner, status):
    start = constants(c=corner, s=0.2) + "%m = hlo.multiply %x, %s; "
    before = (
        f"%p = hlo.compare GE, %x, %c : ({ROW}, {ROW}) -> tensor<64xi1>; "
        f"%z = hlo.select %p, %x, %m : tensor<64xi1>, {ROW}"
    )
    verdict = skerry.check(on_rows(start + before), on_rows(start + "%z = hlo.maximum %x, %m"))
    assert verdict.status == status


def under_a_rare_count(value):
    """`value` if 300 of 768 flags are set, which random ones never are, and else `%x`."""
    flags, count = tensor([768], "i32"), tensor([], "i32")
    lines = (
        f"%f = hlo.convert %m : (tensor<768xi1>) -> {flags}; "
        f"%o = hlo.constant dense<0> : {count}; %k = hlo.constant dense<300> : {count}; "
        f"%n = hlo.reduce(%f init: %o) applies hlo.add across dimensions = [0] "
        f": ({flags}, {count}) -> {count}; "
        f"%p = hlo.compare EQ, %n, %k : ({count}, {count}) -> tensor<i1>; "
        f"%v = hlo.{value} : {ROW}; %z = hlo.select %p, %v, %x : tensor<i1>, {ROW}"
    )
    return function(f"%m: tensor<768xi1>, %x: {ROW}", lines, ROW)


@pytest.mark.parametrize("value", ["constant dense<1.0>", "abs %x"])
def test_a_rare_condition_that_both_sides_share_hides_no_change(value):
    assert not skerry.check(under_a_rare_count("constant dense<0.0>"), under_a_rare_count(value))


def test_a_mask_that_inputs_can_pass_is_too_small():
    def attention(mask):
        lines = (
            f"%a = hlo.select %m, %x, %k : tensor<64xi1>, {ROW}; "
            f"%o = hlo.constant dense<0xFF800000> : {SCALAR}; "
            f"%t = hlo.reduce(%a init: %o) applies hlo.maximum across dimensions = [0] "
            f": ({ROW}, {SCALAR}) -> {SCALAR}; "
            f"%b = hlo.broadcast_in_dim %t, dims = [] : ({SCALAR}) -> {ROW}; "
            f"%d = hlo.subtract %a, %b : {ROW}; %z = hlo.exponential %d : {ROW}"
        )
        return function(f"%m: tensor<64xi1>, %x: {ROW}", constants(k=mask) + lines, ROW)

    assert skerry.check(attention(-1e9), attention(-1e4)).status == "different"


def test_the_place_of_a_fault_is_named_when_time_runs_out(monkeypatch):
    def give_up(*_):
        raise UndecidedError("the time is up")

    monkeypatch.setattr("skerry.checker.numerics.testing.Tester._settle_by_running", give_up)
    verdict = skerry.check(under_a_rare_count("sine %x"), under_a_rare_count("cosine %x"))
    assert verdict.status == "undecided"
    assert all(part in verdict.summary for part in ("sine", "cosine", "the time is up"))


def test_a_witness_of_integers_has_all_its_digits():
    lines = f"%k = hlo.constant dense<2147483646> : {WORDS}; %z = hlo.{{}} : {WORDS}"
    ends = ("minimum %i, %k", "maximum %i, %i")
    verdict = skerry.check(*[function(f"%i: {WORDS}", lines.format(end), WORDS) for end in ends])
    assert "2147483646 becomes 2147483647" in str(verdict)
