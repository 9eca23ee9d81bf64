import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import count, dump, jaxlib_opt

import skerry
from skerry.ir.types import F32, I32, TupleType, leaf_types, tensor_type, tuple_type
from skerry.rewrite.tuples import has_tuples, leaf_positions

A, B = tensor_type((), F32), tensor_type((2,), I32)
TYPES = st.recursive(
    st.sampled_from([A, B]), lambda each: st.lists(each, max_size=3).map(tuple_type)
)


def test_leaves_and_their_positions():
    types = [tuple_type([A, tuple_type([]), tuple_type([B, A])]), B]
    assert leaf_types(types) == [A, B, A, B]
    positions = {path: list(leaves) for path, leaves in leaf_positions(types).items()}
    assert positions[()] == [0, 1, 2, 3]
    assert (positions[0, 1], positions[0, 2], positions[0, 2, 1], positions[1,]) == (
        [],
        [1, 2],
        [2],
        [3],
    )


def through_every_boundary(type):
    """A value of `type` passes through a call, a loop, a conditional and a custom call."""
    return f"""!t = {type.text}
        func.func private @same(%x: !t) -> !t {{ return %x : !t }}
        func.func @main(%x: !t, %p: tensor<i1>) -> !t {{
          %a = call @same(%x) : (!t) -> !t
          %b = stablehlo.while(%s = %a) : !t
          cond {{ stablehlo.return %p : tensor<i1> }}
          do {{
            %c = "stablehlo.if"(%p) ({{ stablehlo.return %s : !t }}, {{ stablehlo.return %x : !t }}) : (tensor<i1>) -> !t
            stablehlo.return %c : !t
          }}
          %d = stablehlo.custom_call @kernel(%b) {{output_operand_aliases = [
            #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>
          ]}} : (!t) -> !t
          return %d : !t
        }}"""


def flattened(type, name):
    """A type without leaves gives the checker nothing to compare."""
    return skerry.run(
        skerry.parse(through_every_boundary(type)), name, check=bool(leaf_types([type]))
    )


@pytest.mark.jax
@settings(max_examples=25)
@given(TYPES)
def test_no_tuple_of_any_shape_survives(type):
    module = flattened(type, "flatten-tuples")
    assert "tuple<" not in jaxlib_opt(str(module))
    call = next(module.walk("stablehlo.custom_call"))
    assert call.result_types == leaf_types([type])
    assert len(call.attrs.get("output_operand_aliases").elements) == len(call.results)


@settings(max_examples=25)
@given(TYPES)
def test_flattening_loops_keeps_the_signature_and_is_idempotent(type):
    module = flattened(type, "mhlo-flatten-tuple")
    assert next(module.walk("stablehlo.while")).result_types == leaf_types([type])
    assert has_tuples(module.functions[1].body.terminator.operand_types) == isinstance(
        type, TupleType
    )
    once = str(module)
    assert str(skerry.run(module, "mhlo-flatten-tuple")) == once


def test_both_loops_of_an_old_dump_lose_their_tuples():
    module = skerry.run(
        skerry.parse(dump("tf2_4.tuple_while.mlir")), "mhlo-flatten-tuple", check=True
    )
    assert [len(loop.results) for loop in module.walk("mhlo.while")] == [4, 5]
    assert count(module, "mhlo.get_tuple_element") == 0


@pytest.mark.jax
def test_jaxlib_accepts_an_old_dump_once_its_loops_and_conditional_are_flat():
    module = skerry.run(skerry.parse(dump("tf2_4.tuple_while.mlir")), "mhlo-flatten-tuple")
    assert "tuple<" not in jaxlib_opt(str(module))


def test_leaves_keep_the_location_of_their_argument():
    module = skerry.parse(
        'func.func @main(%t: tuple<tensor<f32>, tensor<f32>> loc("pair")) { return }'
    )
    body = skerry.run(module, "flatten-tuples").functions[0].body
    assert [body.argument_locations[each].text for each in body.arguments] == ['"pair"'] * 2
