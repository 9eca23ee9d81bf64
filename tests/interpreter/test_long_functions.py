"""A long function of small ops runs as a tape of small programs."""

import numpy as np
import pytest

import skerry
from skerry.frameworks.jax import tapes, xla_programs
from skerry.ir.symbols import SymbolTables

pytestmark = pytest.mark.jax
RAMP = np.arange(8192, dtype=np.int32)
X = np.arange(8, dtype=np.int32)


def chain(count, step):
    ops = "\n".join(
        step(n).replace("%in", f"%v{n}").replace("%out", f"%v{n + 1}") for n in range(count)
    )
    return skerry.parse(f"""!t = tensor<8xi32>
    !s = tensor<i32>
    !w = tensor<8192xi32>
    func.func @main(%x: !t) -> (!t, !t, !t) {{
      %0 = call @long(%x) : (!t) -> !t
      %1 = call @long(%0) : (!t) -> !t
      return %1, %x, %1 : !t, !t, !t
    }}
    func.func private @long(%v0: !t) -> !t {{
      %w = stablehlo.constant dense<"0x{RAMP.tobytes().hex()}"> : !w
      %zero = stablehlo.constant dense<0> : !s
      %one = stablehlo.constant dense<1> : !s
      {ops}
      return %v{count} : !t
    }}
    func.func private @reversed(%x: !t) -> !t {{
      %0 = stablehlo.reverse %x, dims = [0] : !t
      return %0 : !t
    }}""")


def run_as_tape(module, monkeypatch):
    """The first result, and how many programs and steps made it."""
    monkeypatch.delattr(xla_programs, "function_program")
    monkeypatch.delattr(xla_programs, "op_program")
    result, same, again = skerry.execute(module, X)
    np.testing.assert_array_equal([same, again], [X, result])
    tape = tapes.tape_of(module.functions[0], SymbolTables())
    return result, len(tape.programs), len(tape.steps)


def test_ops_that_repeat_share_a_program(monkeypatch):
    kinds = [
        ("stablehlo.add %in, %v0 : !t", lambda v, first: v + first),
        ("stablehlo.add %in, %in : !t", lambda v, first: v + v),
        ("stablehlo.xor %v0, %in : !t", lambda v, first: first ^ v),
        ("call @reversed(%in) : (!t) -> !t", lambda v, first: v[::-1]),
    ]
    order = np.random.default_rng(0).integers(0, 4, 2000)
    expected = X
    for _ in range(2):
        first = expected
        for kind in order:
            expected = kinds[kind][1](expected, first)
    module = chain(2000, lambda n: f"%out = {kinds[order[n]][0]}")
    result, programs, steps = run_as_tape(module, monkeypatch)
    np.testing.assert_array_equal(result, expected)
    assert (programs, steps) == (4, 4000)


def test_ops_that_differ_are_compiled_in_pieces(monkeypatch):
    monkeypatch.setattr(tapes, "_FEWEST_OPS", 300)
    module = chain(
        150,
        lambda n: (
            f"""%s{n} = stablehlo.slice %w [{n}:{n + 8}] : (!w) -> !t
        %out = stablehlo.add %in, %s{n} : !t"""
        ),
    )
    result, programs, steps = run_as_tape(module, monkeypatch)
    np.testing.assert_array_equal(result, X + 2 * sum(RAMP[n : n + 8] for n in range(150)))
    assert (programs, steps) == (2, 4)


def test_ops_whose_regions_differ_only_in_a_constant_do_not_share_a_program(monkeypatch):
    def step(n):
        return f"""%out = "stablehlo.map"(%in) ({{
        ^bb0(%e: !s):
          %sum = stablehlo.add %e, {"%one" if n % 4 == 0 else "%zero"} : !s
          stablehlo.return %sum : !s
        }}) {{dimensions = array<i64: 0>}} : (!t) -> !t"""

    result, programs, _ = run_as_tape(chain(700, step), monkeypatch)
    np.testing.assert_array_equal(result, X + 350)
    assert programs == 2


def test_a_large_value_that_xla_would_fuse_away_keeps_a_function_whole():
    def negate(n):
        return "%out = stablehlo.negate %in : !t"

    spread = "%b = stablehlo.broadcast_in_dim %one, dims = [] : (!s) -> tensor<99999999xi32>\n"
    assert tapes.suits_tape(chain(2000, negate).descendants())
    module = chain(2000, lambda n: (spread if n == 9 else "") + negate(n))
    assert not tapes.suits_tape(module.descendants())


def with_one(line):
    return chain(2000, lambda n: (line if n == 9 else "") + "\n%out = stablehlo.negate %in : !t")


def test_an_unused_op_is_not_run(monkeypatch):
    unused = """%a = stablehlo.custom_call @no_such_kernel(%in) : (!t) -> !t
    %b = stablehlo.abs %a : !t"""
    result, programs, steps = run_as_tape(with_one(unused), monkeypatch)
    np.testing.assert_array_equal(result, X)
    assert (programs, steps) == (1, 4000)


def test_an_unused_op_with_an_effect_is_run_and_blamed():
    line = "stablehlo.custom_call @no_such_kernel(%in) {has_side_effect = true} : (!t) -> ()"
    with pytest.raises(skerry.Error, match=r"<string>:\d+:\d+: .*@no_such_kernel"):
        skerry.execute(with_one(line), X)


@pytest.mark.filterwarnings("ignore:.*tf32")
def test_a_constant_that_no_array_can_hold_is_blamed():
    line = """%c = stablehlo.constant dense<0.5> : tensor<tf32>
    stablehlo.custom_call @use(%c) {has_side_effect = true} : (tensor<tf32>) -> ()"""
    with pytest.raises(skerry.Error, match=r"<string>:\d+:\d+: .*no dtype for tf32"):
        skerry.execute(with_one(line), X)
