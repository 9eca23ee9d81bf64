import re
from pathlib import Path

import pytest

import skerry
from skerry.dialects.hlo.conversion import stablehlo_form, stablehlo_type


def test_each_shared_op_becomes_its_stablehlo_twin():
    text = (Path(__file__).parent / "shared_ops.mlir").read_text()
    originals = list(skerry.parse(text).walk("stablehlo.*"))
    twins = list(skerry.parse(re.sub(r"\bstablehlo\b", "mhlo", text)).walk("mhlo.*"))
    assert len(twins) > 150
    for original, twin in zip(originals, twins, strict=True):
        assert stablehlo_form(twin) == stablehlo_form(original) == (original.name, original.attrs)
        assert [stablehlo_type(each) for each in twin.result_types] == original.result_types


def form_of(op):
    module = skerry.parse(f"!v = tensor<4xf32> func.func @f(%a: !v) {{ {op} return }}")
    form = stablehlo_form(module.functions[0].body.first)
    return form and (form[0], form[1].text)


@pytest.mark.parametrize(
    ("op", "form"),
    [
        ("mhlo.erf %a : !v", ("chlo.erf", "{}")),
        ("mhlo.topk(%a, k = 4, largest = true) : !v -> (!v, !v)", ("chlo.top_k", "{k = 4 : i64}")),
        ("mhlo.topk(%a, k = 4, largest = false) : !v -> (!v, !v)", None),
        ("mhlo.copy %a : !v", None),
        ('"mhlo.all_to_all"(%a) : (!v) -> !v', None),
        ('"mhlo.dot"(%a, %a) {precision_config = ["PACKED_NIBBLE"]} : (!v, !v) -> !v', None),
        ('mhlo.custom_call @g() {custom_call_schedule = "LATEST"} : () -> ()', None),
        (
            'mhlo.custom_call @g() {custom_call_schedule = "NONE"} : () -> ()',
            ("stablehlo.custom_call", '{call_target_name = "g"}'),
        ),
        (
            "mhlo.abs %a {strides = dense<1> : tensor<1xi64>} : !v",
            ("stablehlo.abs", "{strides = dense<1> : tensor<1xi64>}"),
        ),
        ('"other.abs"(%a) : (!v) -> !v', None),
    ],
)
def test_ops_that_are_not_alike(op, form):
    assert form_of(op) == form
