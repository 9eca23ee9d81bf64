import subprocess
import sys

import pytest

import skerry

FREEZE = """
import sys, tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
model = tf.keras.applications.MobileNetV2((32, 32, 3), alpha=0.35, weights=None, classes=10)
function = tf.function(model).get_concrete_function(tf.TensorSpec([1, 32, 32, 3]))
frozen = convert_variables_to_constants_v2(function)
open(sys.argv[1], "w").write(tf.mlir.experimental.convert_function(frozen, "", True))
"""


@pytest.mark.tensorflow
def test_each_partition_of_a_frozen_mobilenet_lowers_alone(tmp_path):
    subprocess.run([sys.executable, "-c", FREEZE, tmp_path / "net.mlir"], check=True)
    module = skerry.load(tmp_path / "net.mlir")
    manifest = skerry.split(module, tmp_path / "out", unsupported=["DepthwiseConv2dNative"])
    assert len(manifest["partitions"]) == 18
    for entry in manifest["partitions"]:
        assert {port["dtype"] for port in entry["inputs"]} == {"f32"}
        part = skerry.run(skerry.load(tmp_path / "out" / entry["module"]), "to-stablehlo")
        assert {op.dialect for op in part.walk()} <= {"func", "stablehlo", "chlo"}
        types = [result.type for op in part.walk() for result in op.results]
        assert None not in [type.element_count for type in types]
