"""Each file in standard/ has every form of one dialect, as MLIR prints it."""

import re
from pathlib import Path

import pytest
from support import jaxlib_opt, opt, tensorflow_opt

import skerry
from skerry.dialects import cf
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

FOLDER = Path(__file__).parent / "standard"
IN_TENSORFLOW = ["arith", "cf", "ml_program", "quant", "shape"]
IN_JAXLIB = ["complex", "math", "memref", "scf", "tensor"]
ARGUMENTS = "%b: i1, %i: index, %n: i32, %f: f32, %t: tensor<4xf32>"
GLOBALS = (
    "ml_program.global private @fixed(1 : i32) : i32\nml_program.global private mutable @free : i32"
)


def sample(dialect):
    return (FOLDER / f"{dialect}.mlir").read_text()


def generic(text):
    return to_text(skerry.parse(text), PrintOptions(generic=True))


def in_function(body):
    return f"{GLOBALS}\nfunc.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize("dialect", IN_TENSORFLOW + IN_JAXLIB)
def test_both_forms_come_back(dialect):
    text = sample(dialect)
    assert opt(text) == text
    assert opt(generic(text)) == text


@pytest.mark.tensorflow
@pytest.mark.parametrize("dialect", IN_TENSORFLOW)
def test_tensorflow_reads_both_forms(dialect):
    text = sample(dialect)
    assert tensorflow_opt(text) == text
    assert tensorflow_opt(generic(text)) == text


@pytest.mark.jax
@pytest.mark.parametrize("dialect", IN_JAXLIB)
def test_jaxlib_prints_both_forms_alike(dialect):
    text = sample(dialect)
    assert jaxlib_opt(text) == text
    assert jaxlib_opt(text, generic=True) == generic(text)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("arith.addf %f, %f fastmath<ninf, nnan> : f32", "fastmath<nnan,ninf> : f32"),
        ("arith.addf %f, %f fastmath<none> : f32", "%arg3, %arg3 : f32"),
        ("arith.negf %f fastmath<afn,arcp,contract,ninf,nnan,nsz,reassoc> : f32", "<fast>"),
        ('"math.exp"(%f) {fastmath = #arith.fastmath<ninf, nnan>} : (f32) -> f32', "<nnan,ninf>"),
        ("arith.constant 255 : i8", "%c-1_i8 = arith.constant -1 : i8"),
        (
            "quant.qcast %f : f32 to !quant.uniform<i8<-128:127>:f32, 0.5:0>",
            "<i8:f32, 5.000000e-01>",
        ),
        ("scf.if %b { scf.yield }", "scf.if %arg0 {\n    }"),
    ],
)
def test_other_spellings_are_normalised(written, printed):
    assert printed in opt(in_function(written))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('"arith.addi"(%n, %i) : (i32, index) -> i32', "cannot have the type (i32, index) -> i32"),
        ('"arith.cmpi"(%n, %n) : (i32, i32) -> i1', "lacks an attribute"),
        ('"arith.constant"() {value = 1 : i32} : () -> i64', "must have the result's type"),
        ("arith.constant [1]", "expected a constant with a type"),
        ("arith.cmpi less, %n, %n : i32", "the predicate must be one of eq, ne"),
        ("arith.addf %f, %f fastmath<quick> : f32", "expected one of none, reassoc"),
        ("tensor.extract %f[] : f32", "'f32' has no element type"),
        (
            "tensor.expand_shape %t [[0, 1]] : tensor<4xf32> into tensor<?x2xf32>",
            "lacks an attribute",
        ),
        (
            "cf.br ^next(%n : i32)\n^next(%x: f32):",
            "passes (i32) to successor #0, which takes (f32)",
        ),
        ('"cf.br"() : () -> ()\n^next:', "needs 1 successors"),
        (
            '"cf.cond_br"(%b)[^x, ^x] {operandSegmentSizes = array<i32: 1, 1, 0>} : (i1) -> ()\n^x:',
            "must split",
        ),
        ("scf.if %b -> (f32) { scf.yield %f : f32 }", "must have exactly one block"),
        ("scf.for %k = %i to %i step %i iter_args(%x = %f) -> (f32) { }", "must be (f32), not ()"),
        ("scf.for %k = %i to %i step %i iter_args(%x = %f) { }", "2 values are carried"),
        ("scf.while : () -> () { scf.yield } do { scf.yield }", "scf.condition expected"),
        ("scf.index_switch %i case 1 { } case 1 { } default { }", "each distinct case"),
        (
            "%w = shape.const_witness true\nshape.assuming %w -> (f32) { }",
            "0 operands for 1 results",
        ),
        ("ml_program.global_load @absent : i32", "undefined global: @absent"),
        ("ml_program.global_load @free : f32", "has the type 'i32', not 'f32'"),
        ("ml_program.global_load_const @free : i32", "from mutable global"),
        ("ml_program.global_store @fixed = %n : i32", "to an immutable global"),
        ("quant.qcast %f : f32 to !quant.uniform<u8<-1:9>:f32, 1.0>", "not a range within 'u8'"),
    ],
)
def test_faults(body, message):
    with pytest.raises(skerry.Error, match=re.escape(message)):
        skerry.verify(skerry.parse(in_function(body)))


def test_a_global_is_found_from_a_nested_module():
    user = "func.func @f() { ml_program.global_load @free : i32\nreturn }"
    assert "%free = ml_program.global_load @free" in opt(f"{GLOBALS}\nmodule @inner {{ {user} }}")


def test_successor_operands():
    switch = next(skerry.parse(sample("cf")).walk("cf.switch"))
    passed = [cf.successor_operands(switch, index) for index in range(3)]
    assert passed == [(), switch.operands[1:3], switch.operands[3:]]
    assert cf.case_values(switch) == [-1, 42]


MIXED_SHAPES = """\
module {
  func.func @f(%arg0: tensor<2xf32>, %arg1: tensor<?xf32>) {
    %0 = "arith.addf"(%arg0, %arg1) <{fastmath = #arith.fastmath<none>}> : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>
    return
  }
}
"""


def test_compatible_shapes_keep_the_generic_form():
    assert opt(MIXED_SHAPES) == MIXED_SHAPES


@pytest.mark.tensorflow
def test_tensorflow_accepts_compatible_shapes():
    assert "arith.addf %arg0, %arg1" in tensorflow_opt(MIXED_SHAPES)


@pytest.mark.parametrize("other", ["3xf32", "2x2xf32", "?xf64"])
def test_incompatible_types_are_rejected(other):
    with pytest.raises(skerry.Error, match="cannot have the type"):
        opt(MIXED_SHAPES.replace("?xf32", other))
