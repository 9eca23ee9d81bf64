"""Dialects that most tools lack: TensorFlow Lite's, VHLO and `check`."""

import pytest
from support import command, jaxlib_opt, opt

import skerry

T, V = "tensor<3xf32>", "!vhlo.tensor_v1<3x!vhlo.f32_v1>"
VHLO = f"""module {{
  vhlo.func_v1 @main(%arg0: {V}) -> ({V}, {V}) {{
    "vhlo.return_v1"(%arg0, %arg0) : ({V}, {V}) -> ()
  }} {{arg_attrs = #vhlo.array_v1<[]>, res_attrs = #vhlo.array_v1<[]>, sym_visibility = #vhlo.string_v1<"">}}
  vhlo.func_v1 @nothing() -> () {{
    "vhlo.return_v1"() : () -> ()
  }} {{arg_attrs = #vhlo.array_v1<[]>, res_attrs = #vhlo.array_v1<[]>, sym_visibility = #vhlo.string_v1<"private">}}
}}
"""


def in_function(line):
    return f"func.func @f(%a: {T}, %s: tensor<f32>) {{\n{line}\nreturn }}"


@pytest.mark.parametrize(
    ("custom", "generic"),
    [
        (
            f'%0 = tfl.add %a, %a {{f = "NONE"}} : {T}',
            f'%0 = "tfl.add"(%a, %a) {{f = "NONE"}} : ({T}, {T}) -> {T}',
        ),
        (
            f'%0 = tfl.mul(%a, %s) <{{f = "NONE"}}> : ({T}, tensor<f32>) -> {T}',
            f'%0 = "tfl.mul"(%a, %s) <{{f = "NONE"}}> : ({T}, tensor<f32>) -> {T}',
        ),
        (
            f'%0, %c = tfl.control_node controls "tfl.abs"(%a) : ({T}) -> {T}',
            f'%0:2 = "tfl.control_node"() ({{ %1 = "tfl.abs"(%a) : ({T}) -> {T}\n"tfl.yield"(%1) : ({T}) -> () }}) : () -> ({T}, !tfl.control)',
        ),
    ],
)
def test_a_custom_form_of_tfl_is_its_generic_form(custom, generic):
    assert opt(in_function(custom)) == opt(in_function(generic))


def test_a_check_op_is_printed_in_the_form_that_it_came_in():
    lines = [f"check.expect_eq %a, %a : {T}", f'"check.expect_eq"(%a, %a) : ({T}, {T}) -> ()']
    text = opt(in_function("\n".join(lines * 3)))
    assert (text.count(" check.expect_eq "), text.count('"check.expect_eq"')) == (3, 3)


def test_vhlo_comes_back_as_it_was_and_can_be_counted_and_viewed():
    assert opt(VHLO) == VHLO
    for line in (["stats", "-"], ["view", "-", "-o", "-"]):
        done = command(*line, program="skerry", stdin=VHLO)
        assert (done.returncode, "vhlo.func_v1" in done.stdout) == (0, True), done.stderr


@pytest.mark.jax
def test_vhlo_in_generic_form_is_what_jaxlib_reads():
    ours = command("--mlir-print-op-generic", stdin=VHLO).stdout
    assert jaxlib_opt(ours).strip() == VHLO.strip()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("0x3FFF8000000000000000", 1.0),
        ("0xC000C000000000000000", -3.0),
        ("0x7FFF8000000000000000", float("inf")),
    ],
)
def test_f80_stores_its_leading_bit(written, value):
    attribute = skerry.parse_attribute(f"{written} : f80")
    assert attribute.value == value
    assert skerry.parse_attribute(attribute.text).bits == int(written, 16)
