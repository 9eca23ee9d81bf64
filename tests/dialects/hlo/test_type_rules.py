"""What the rules infer, and what they say of a fault."""

import warnings
from pathlib import Path

import pytest
from support import DUMPS, ROOT

import skerry
from skerry.dialects.hlo.shared_ops import SHARED_OPS
from skerry.ir.inference import infer_result_types
from skerry.ir.records import record_for

HERE = Path(__file__).parent
VALID = [HERE / f"{name}_ops.mlir" for name in ("shared", "other", "newest", "typed")]
REAL = sorted(
    [*DUMPS.glob("*.mlir"), *(HERE / "old").glob("*.mlir"), *ROOT.glob("examples/*.mlir")]
)


GATHER = """"stablehlo.all_gather"(%a) {{all_gather_dim = 0, replica_groups =
  #stablehlo.replica_group_mesh_axes<mesh = {}, axes = [#stablehlo.axis_ref<name = "x">]>
}} : (tensor<2xf32>) -> tensor<4xf32>"""


def fault(operands, op):
    with pytest.raises(skerry.Error) as raised, warnings.catch_warnings(action="ignore"):
        skerry.verify(skerry.parse(f"func.func @f({operands}) {{\n{op}\nreturn }}"), strict=True)
    return raised.value.diagnostics[0].message


@pytest.mark.parametrize("dialect", ["stablehlo", "mhlo"])
def test_every_shared_op_has_a_rule(dialect):
    assert [name for name in SHARED_OPS if not record_for(f"{dialect}.{name}").infer] == ["return"]


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_valid_ops_pass_strictly(path):
    skerry.verify(skerry.load(path), strict=True)


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_real_and_old_text_gets_no_warning(path):
    with warnings.catch_warnings(action="error"):
        skerry.load(path)


@pytest.mark.parametrize(
    "path", [HERE / "typed_ops.mlir", *DUMPS.glob("jax*.mlir")], ids=lambda path: path.name
)
def test_inferred_types_are_the_written_ones(path):
    inferred = 0
    for op in skerry.load(path).walk("stablehlo.*", "chlo.*"):
        types = infer_result_types(op.record, op.operand_types, op.attrs, op.regions)
        assert types in (None, op.result_types), op
        inferred += types is not None
    assert inferred


def test_a_result_that_operands_leave_open_is_not_inferred_but_completed():
    record, operand = record_for("stablehlo.convert"), skerry.parse_type("tensor<2xf32>")
    assert infer_result_types(record, [operand]) is None
    given = [skerry.parse_type("tensor<7xi8>")]
    assert str(infer_result_types(record, [operand], given=given)) == "[tensor<2xi8>]"


@pytest.mark.parametrize(
    ("operands", "op", "message"),
    [
        (
            "%a: tensor<2x3xf32>, %b: tensor<3x4xf32>",
            "stablehlo.dot_general %a, %b, contracting_dims = [1] x [1] "
            ": (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x3xf32>",
            "contracts dimension 1 of 2x3 with dimension 1 of 3x4",
        ),
        (
            "%a: tensor<2xf32>, %b: tensor<3x3xi1>",
            '"mhlo.add"(%a, %b) : (tensor<2xf32>, tensor<3x3xi1>) -> tensor<2xf32>',
            "needs operands of one element type, but has f32 and i1",
        ),
        (
            "%a: tensor<2xi32>",
            "stablehlo.sine %a : tensor<2xi32>",
            "needs operand #0 to be a tensor of floats, complex numbers or per-tensor quantized",
        ),
        (
            "%a: tensor<2x3xf32>",
            "stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>",
            "its operands and attributes give tensor<3x2xf32>",
        ),
        (
            "%a: tensor<2xf32>",
            '"stablehlo.transpose"(%a) {permutation = [0]} : (tensor<2xf32>) -> tensor<2xf32>',
            "needs permutation to be a list of integers",
        ),
        (
            "%a: tensor<?xf32, #stablehlo.bounds<3>>",
            "stablehlo.abs %a : (tensor<?xf32, #stablehlo.bounds<3>>) -> tensor<4xf32>",
            "has tensor<4xf32> as its result",
        ),
        ("%a: tensor<2xf32, #stablehlo.bounds<3>>", "", "bounds a static dimension"),
        (
            "%a: tensor<2x!quant.uniform<i8:f32, 1.0:200>>",
            "stablehlo.abs %a : tensor<2x!quant.uniform<i8:f32, 1.0:200>>",
            "zero point out of range",
        ),
        (
            "%a: tensor<4xf32>, %b: tensor<2xf32>",
            "chlo.broadcast_add %a, %b : (tensor<4xf32>, tensor<2xf32>) -> tensor<4xf32>",
            "cannot broadcast 4 with 2",
        ),
        (
            "%a: tensor<f32>",
            '"stablehlo.mul"(%a, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>',
            "did you mean 'stablehlo.multiply'?",
        ),
        (
            "%a: tensor<2xf32>",
            "stablehlo.custom_call @Pin(%a) : (tensor<2xf32>) -> tensor<2xf32>",
            "needs the signature (tensor) -> (memref) to call Pin",
        ),
        (
            "%a: memref<2xf32>",
            "stablehlo.custom_call @g(%a) : (memref<2xf32>) -> memref<2xf32>",
            "needs an alias for the buffer",
        ),
        ("%a: tensor<2x!quant.uniform<i8:f32, 0.0>>", "", "scale or zero point out of range"),
        ("%a: tensor<2x!quant.uniform<i64:f32, 1.0>>", "", "has a width"),
        ("%a: tuple<tensor<?xf32, #stablehlo.bounds<3, 4>>>", "", "bound"),
        (
            "%t: !stablehlo.token",
            '"stablehlo.recv"(%t) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,'
            " source_target_pairs = array<i64: 1>} : (!stablehlo.token) -> !stablehlo.token",
            "source_target_pairs to be a tensor of i64",
        ),
        (
            "%a: tensor<f32>",
            "stablehlo.custom_call @f(%a) {output_operand_aliases = [#stablehlo.output_operand_alias"
            "<output_tuple_indices = [0], operand_index = 0>]} : (tensor<f32>) -> ()",
            "aliases element 0 of tuple<>",
        ),
        ("%a: !stablehlo.tokn", "", "unknown type"),
        ("%a: tensor<2xf32>", GATHER.format("@nowhere"), "mesh @nowhere, which is not defined"),
        ("%a: tensor<2xf32>", GATHER.format('"x"'), "needs a mesh or its symbol"),
        (
            "%a: tensor<2xf32>",
            GATHER.format('#stablehlo.mesh<axes = [#stablehlo.mesh_axis<name = "y", size = 2>]>'),
            'along "x", but its mesh has "y"',
        ),
        ("%a: !stablehlo.future<f32>", "", "needs a future of tensors"),
        ("%a: tensor<f32>", "stablehlo.tranpsose %a", "did you mean 'stablehlo.transpose'?"),
    ],
)
def test_a_message_names_the_rule_and_the_shapes(operands, op, message):
    assert message in fault(operands, op)


def test_a_composite_of_other_sizes_than_its_decomposition_loads_but_is_a_fault():
    with pytest.warns(skerry.TypeWarning, match="very types of its decomposition"):
        module = skerry.parse("""func.func private @d(tensor<2xf32>)
        func.func @main(%a: tensor<?xf32>) {
          stablehlo.composite "a.b" %a {decomposition = @d} : (tensor<?xf32>) -> ()
          return
        }""")
    skerry.run(module, "cse")
    with pytest.raises(skerry.Error, match="very types"):
        skerry.verify(module, strict=True)


def test_ops_of_one_form_are_each_held_to_their_own_constants():
    reshapes = "".join(
        f"%c{at} = stablehlo.constant dense<[{rows}, {6 // rows}]> : tensor<2xi32>\n"
        f"%r{at} = stablehlo.dynamic_reshape %a, %c{at} "
        ": (tensor<6xf32>, tensor<2xi32>) -> tensor<2x3xf32>\n"
        for at, rows in enumerate([2, 2, 2, 3])
    )
    assert "has the sizes [3, 2]" in fault("%a: tensor<6xf32>", reshapes)


@pytest.mark.parametrize("dialect", ["stablehlo", "mhlo"])
def test_unranked_ops_were_right_in_their_year(dialect):
    text = f"func.func @f(%a: tensor<*xf32>) {{ {dialect}.abs %a : tensor<*xf32>\n return }}"
    with warnings.catch_warnings(action="error"):
        module = skerry.parse(text)
    if dialect == "mhlo":
        skerry.verify(module, strict=True)
    else:
        with pytest.raises(skerry.Error, match="needs ranked tensors"):
            skerry.verify(module, strict=True)
