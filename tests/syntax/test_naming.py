"""Naming regions as they are printed gives the names that naming them all at once does."""

import pytest

import skerry
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.naming import name_values
from skerry.syntax.printer import text_with_names

WRAPPED_REGIONS = """func.func @f(%p: tensor<i1>) {
  tf_executor.graph {
    %a, %c = tf_executor.island wraps "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %b, %d = tf_executor.island wraps "tf.IfRegion"(%p) ({
      %x = "tf.Neg"(%a) : (tensor<i32>) -> tensor<i32>
      "tf.Yield"(%x) : (tensor<i32>) -> ()
    }, {
      %x = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
      "tf.Yield"(%x) : (tensor<i32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<i32>
    tf_executor.fetch
  }
  return
}"""
LOOP = """func.func @f(%a: tensor<i1>) {
  %0 = stablehlo.while(%i = %a) : tensor<i1> cond {
    %1 = stablehlo.not %i : tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.not %i : tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }
  return
}"""


def named_at_once(module):
    return text_with_names(module, PrintOptions(), name_values(module, generic=False))


@pytest.mark.parametrize("text", [WRAPPED_REGIONS, LOOP])
def test_regions_that_a_short_form_hides_still_count(text):
    module = skerry.parse(text)
    assert str(module) == named_at_once(module)


def test_a_value_that_is_used_out_of_its_region_has_its_name():
    module = skerry.parse(LOOP)
    first, second = module.walk("stablehlo.not")
    first.set_operand(0, second.result)
    assert str(module) == named_at_once(module)
    assert "UNKNOWN" not in str(module)


def test_numbers_past_a_hundred_keep_their_zeros():
    lines = [f'%v{n} = "a.b"() : () -> i1\n%c{n} = arith.constant 1.0 : f32' for n in range(1002)]
    printed = str(skerry.parse("\n".join(lines))).splitlines()[1:-1]
    names = [line.split()[0] for line in printed]
    assert names[::2] == [f"%{n}" for n in range(1002)]
    assert names[1::2] == ["%cst", *[f"%cst_{n}" for n in range(1001)]]
