"""`skerry split` on TensorFlow's modules."""

import pytest

import skerry


def frozen_mobilenet():
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = tf.keras.applications.MobileNetV2((32, 32, 3), alpha=0.35, weights=None, classes=10)
    function = tf.function(model).get_concrete_function(tf.TensorSpec([1, 32, 32, 3]))
    frozen = convert_variables_to_constants_v2(function)
    return tf.mlir.experimental.convert_function(frozen, "", True)


@pytest.mark.tensorflow
def test_each_partition_of_a_frozen_mobilenet_lowers_alone(tmp_path):
    module = skerry.parse(frozen_mobilenet())
    manifest = skerry.split(module, tmp_path / "out", unsupported=["DepthwiseConv2dNative"])
    assert len(manifest["partitions"]) == 18
    for entry in manifest["partitions"]:
        assert {port["dtype"] for port in entry["inputs"]} == {"f32"}
        part = skerry.run(skerry.load(tmp_path / "out" / entry["module"]), "to-stablehlo")
        assert {op.dialect for op in part.walk()} <= {"func", "stablehlo", "chlo"}
        types = [result.type for op in part.walk() for result in op.results]
        assert None not in [type.element_count for type in types]


HANDLE = "tensor<*x!tf_type.resource<tensor<2x3xf32>>>"
COMPUTED_SHAPE = f"""module attributes {{tf.versions = {{producer = 2000 : i32}}}} {{
func.func @main(%v: {HANDLE}, %x: tensor<6xf32>) -> tensor<*xf32> {{
  %0 = "tf.ReadVariableOp"(%v) : ({HANDLE}) -> tensor<*xf32>
  %shape = "tf.Shape"(%0) : (tensor<*xf32>) -> tensor<?xi32>
  %1 = "tf.Reshape"(%x, %shape) : (tensor<6xf32>, tensor<?xi32>) -> tensor<*xf32>
  %2 = "tf.AddV2"(%0, %1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32> }} }}"""


@pytest.mark.tensorflow
def test_the_shapes_of_variables_are_inferred_and_folded(tmp_path):
    manifest = skerry.split(skerry.parse(COMPUTED_SHAPE), tmp_path, ["Reshape", "AddV2"])
    (entry,) = manifest["partitions"]
    assert [port["type"] for port in entry["inputs"]] == ["tensor<6xf32>", "tensor<2x3xf32>"]
