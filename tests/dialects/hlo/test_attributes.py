import pytest

import skerry
from skerry.dialects.hlo.structs import (
    dimension_list,
    enum_attr,
    enum_case,
    fields,
    parse_attribute,
    struct_attr,
)


def test_fields_include_those_left_out():
    alias = parse_attribute("#mhlo.output_operand_alias<operand_index = 1>")
    expected = {"output_tuple_indices": [], "operand_index": 1, "operand_tuple_indices": []}
    assert fields(alias) == expected
    assert struct_attr(alias.name, expected) == alias


def test_layouts_are_fields():
    found = fields(parse_attribute("#stablehlo.conv<[f, 1, ?, b, 0]x[o, i, 0, 1]->[b, f, 0, 1]>"))
    assert (found["input_batch_dimension"], found["input_spatial_dimensions"]) == (3, [4, 1])


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        (
            "#mhlo.gather< index_vector_dim=0,\n offset_dims=[1,2], start_index_map=[], >",
            "#mhlo.gather<offset_dims = [1, 2]>",
        ),
        ("#stablehlo<dot<>>", "#stablehlo.dot<>"),
        ("#stablehlo.type_extensions<bounds = [3, ?]>", "#stablehlo.bounds<3, ?>"),
        ("#mhlo<rng_algorithm PHILOX>", "#mhlo.rng_algorithm<PHILOX>"),
        ("#mhlo.conv<raw input_batch_dimension = 7>", "#mhlo.conv<raw input_batch_dimension = 7>"),
        ("#mhlo<kind sharding>", "#mhlo<kind sharding>"),
        ('#mhlo<"something else">', '#mhlo<"something else">'),
        ("#stablehlo.unheard_of<1,2>", "#stablehlo.unheard_of<1,2>"),
    ],
)
def test_spelling(written, printed):
    assert parse_attribute(written).text == printed


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("#mhlo.channel_handle<handle = 1, handle = 2>", "expected 'type' or '>'"),
        ("#stablehlo.result_accuracy<ulps = 1>", "needs the field 'mode'"),
        ("#stablehlo.conv<[b, b]x[i, o]->[b, f]>", "once each"),
        ("#stablehlo.conv<[b, 1, f]x[i, o]->[b, f]>", "once each"),
        ("#stablehlo<precision LOW>", "expected one of DEFAULT"),
        ("#stablehlo.dot<", "the input ends here"),
    ],
)
def test_malformed(written, message):
    with pytest.raises(skerry.Error, match=message):
        parse_attribute(written)


def test_enum_cases():
    assert enum_case(enum_attr("mhlo", "rng_algorithm", "PHILOX")) == "PHILOX"
    assert enum_case(enum_attr("chlo", "precision", "HIGH")) == "HIGH"
    assert enum_case(parse_attribute("#other<precision HIGH>")) is None


def test_dimension_lists():
    assert dimension_list(parse_attribute("dense<2> : tensor<3xi64>")) == [2, 2, 2]
    assert dimension_list(parse_attribute("array<i64: 1, -2>")) == [1, -2]
    assert dimension_list(parse_attribute("dense<2.0> : tensor<3xf32>")) is None
