"""What scripts/fuzz_parser.py has found. Each input is refused, or its output reads back."""

import pytest

import skerry
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

READ_BACK = {
    "bracket before an equals sign": "sdy.mesh @m = < =, device_ids=[3]>",
    "comparison in an affine set": '"t.op"() {a = affine_set<(d0) : (d0 >= 0, d0 <= 9)>} : () -> ()',
    "null in a dialect attribute": 'module {\n"t.op"() {a = #t.a<"x\0y\0">} : () -> ()\n}',
}


@pytest.mark.parametrize("name", READ_BACK)
@pytest.mark.parametrize("generic", [False, True])
def test_output_reads_back(name, generic):
    module = skerry.parse(READ_BACK[name])
    assert str(skerry.parse(to_text(module, PrintOptions(generic)))) == str(module)
