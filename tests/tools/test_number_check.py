"""Comparing numbers on XLA."""

import pytest

import skerry
from skerry.tools.number_check import check_numbers

pytestmark = pytest.mark.jax


def program(when_true="1.0", when_false="2.0", element="f32"):
    type = f"tensor<3x{element}>"
    return skerry.parse(f"""
    func.func @main(%p: tensor<i1>, %x: {type}) -> {type} {{
      %a = stablehlo.constant dense<{when_true}> : {type}
      %b = stablehlo.constant dense<{when_false}> : {type}
      %c = stablehlo.select %p, %a, %b : tensor<i1>, {type}
      %y = stablehlo.multiply %x, %c : {type}
      return %y : {type}
    }}""")


@pytest.mark.parametrize(("change", "value"), [("when_true", "true"), ("when_false", "false")])
def test_a_predicate_goes_both_ways(change, value):
    verdict = check_numbers(program(), program(**{change: "3.0"}))
    assert verdict.status == "different"
    assert f"when argument 0 is {value}" in str(verdict)


def test_floats_have_tolerances():
    assert check_numbers(program(), program("1.000001")).basis == "tested"
    assert not check_numbers(program(), program("1.000001"), rtol=0, atol=0)
    assert not check_numbers(program(element="bf16"), program("1.01", element="bf16"))
    with pytest.raises(skerry.Error, match="zero or more"):
        check_numbers(program(), program(), rtol=-1)


def test_integers_must_be_equal():
    assert not check_numbers(program("1", "2", "i32"), program("1", "3", "i32"), atol=100)


def test_a_nan_equals_only_a_nan():
    nan = "0x7FC00000"
    assert check_numbers(program(nan), program(nan))
    assert check_numbers(program(nan), program()).status == "different"
    assert check_numbers(program(nan, nan), program(nan, nan)).status == "undecided"


def test_signatures_must_agree():
    assert "the signature" in str(check_numbers(program(), program("1", "2", "i32")))
    assert check_numbers(program(), program(element="f64"))
