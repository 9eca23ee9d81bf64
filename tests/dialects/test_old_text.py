"""old_text/ holds what TensorFlow 2.4 and 2.9 printed for small models, after various passes."""

import re
from pathlib import Path

import pytest
from support import DUMPS, opt, tensorflow_opt

FILES = [
    *sorted((Path(__file__).parent / "old_text").glob("*.mlir")),
    *[DUMPS / f"{name}.mlir" for name in ("tf2_4.executor", "tf2_9.executor")],
    DUMPS / "tf2_9.tpu_towers.imported.mlir",
]
# TensorFlow's parser knows neither `mhlo` nor `tensor`.
FOR_TENSORFLOW = [
    path for path in FILES if path.stem not in ("tf2_4.branches", "tf2_4.lowered_shapes")
]
OLD = (
    r'[!#]tf\.|"std\.|_segment_sizes| (func|br|cond_br|constant|dim|tensor_cast) |module_terminator'
)
ARGUMENTS = "%b: i1, %i: index, %n: i32, %t: tensor<4xf32>, %s: !shape.shape"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_nothing_old_is_left(path):
    printed = opt(path.read_text())
    assert not re.search(OLD, printed)
    assert opt(printed) == printed


@pytest.mark.tensorflow
@pytest.mark.parametrize("path", FOR_TENSORFLOW, ids=lambda path: path.stem)
def test_tensorflow_verifies_and_prints_it_alike(path):
    printed = opt(path.read_text())
    assert tensorflow_opt(printed) == printed


@pytest.mark.parametrize(
    ("old", "today"),
    [
        ("constant 1 : i32", "%c1_i32 = arith.constant 1 : i32"),
        ('"std.constant"() {value = true} : () -> i1', "%true = arith.constant true"),
        ("divi_signed %n, %n : i32", "arith.divsi %arg2, %arg2 : i32"),
        ('cmpi "ule", %i, %i : index', "arith.cmpi ule, %arg1, %arg1 : index"),
        ("select %b, %t, %t : tensor<4xf32>", "arith.select %arg0, %arg3, %arg3"),
        ("tensor_cast %t : tensor<4xf32> to tensor<?xf32>", "%cast = tensor.cast %arg3"),
        ("extract_element %t[%i] : tensor<4xf32>", "%extracted = tensor.extract %arg3[%arg1]"),
        ("tensor_from_elements(%n) : tensor<1xi32>", "tensor.from_elements %arg2 : tensor<1xi32>"),
        ("dim %t, %i : tensor<4xf32>", "%dim = tensor.dim %arg3, %arg1"),
        ("memref.dim %t, %i : tensor<4xf32>", "%dim = tensor.dim %arg3, %arg1"),
        (
            "tensor.expand_shape %t [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>",
            "output_shape [2, 2]",
        ),
        ("%m = alloca() : memref<f32>\ntensor_load %m : memref<f32>", "memref<f32> to tensor<f32>"),
        ("shape.concat %s, %s", ": !shape.shape, !shape.shape -> !shape.shape"),
        ("shape.from_extents %i, %i", "shape.from_extents %arg1, %arg1 : index, index"),
        (
            '"std.cond_br"(%b)[^x, ^x] {operand_segment_sizes = dense<[1, 0, 0]> : vector<3xi32>} : (i1) -> ()\n^x:',
            "cf.cond_br %arg0, ^bb1, ^bb1\n",
        ),
        (
            '"tf.XlaLaunch"(%t) {Tconstants = [], Targs = [f32], Nresources = 0} : (tensor<4xf32>) -> ()',
            "operandSegmentSizes = array<i32: 0, 1, 0>",
        ),
    ],
)
def test_old_spellings(old, today):
    assert today in opt(f"func @f({ARGUMENTS}) {{\n{old}\nreturn\n}}")
