"""Nodes and attribute values, held against TensorFlow's own."""

import numpy as np
import pytest
import tensorflow_models

import skerry
from skerry.frameworks.tensorflow.attr_values import ELEMENT_TYPES, tensor_proto
from skerry.frameworks.tensorflow.function_defs import Dataflow, Library
from skerry.frameworks.tensorflow.node_defs import node_for
from skerry.frameworks.tensorflow.node_names import node_name
from skerry.ir.arrays import dtype_of, from_array

pytestmark = pytest.mark.tensorflow


def only_op(text):
    return next(skerry.parse(text).walk("tf.*"))


@pytest.mark.parametrize("text", [text for text in ELEMENT_TYPES if "tf_type" not in text])
@pytest.mark.parametrize("values", [[0, 1, 1], [1, 1, 1], [-1, -1, -1], []])
def test_constants_of_each_type(text, values):
    import tensorflow as tf

    array = np.array(values).astype(dtype_of(skerry.parse_type(text)))
    tensor = tf.io.parse_tensor(
        tensor_proto(from_array(array)).SerializeToString(), tf.as_dtype(array.dtype)
    )
    assert tensor.numpy().tolist() == array.tolist()


def test_each_node_is_the_one_that_was_imported():
    import tensorflow as tf

    features = {
        "dense": tf.io.FixedLenFeature([2], tf.float32),
        "sparse": tf.io.VarLenFeature(tf.string),
        "ragged": tf.io.RaggedFeature(tf.int64),
    }

    def various(x, records):
        first, second = tf.split(tf.concat([x, x * 2, tf.nn.leaky_relu(x, 0.3)], 0), 2)
        stitched = tf.dynamic_stitch([[0, 1, 2], [3, 4, 5]], [first, second])
        quantized = tf.quantization.dequantize(
            tf.constant(np.array([1, 2], np.int8), tf.qint8), -1.0, 1.0
        )
        listed = tf.TensorArray(tf.int64, 2).write(0, 1).stack()
        parsed = tf.io.parse_example(records, features)
        return stitched, quantized, listed, parsed, tf.strings.format("{}!", x[::-1, None])

    function = tensorflow_models.traced(various, tensorflow_models.normal(2), [b""]).function
    ops = Dataflow(skerry.load(function).functions[0]).waits
    assert len(ops) > 30
    for op in ops:
        ours = tf.compat.v1.NodeDef.FromString(node_for(op).serialized())
        theirs = function.graph.get_operation_by_name(node_name(op)).node_def
        assert (ours.op, sorted(ours.attr)) == (theirs.op, sorted(theirs.attr))
        for name, value in theirs.attr.items():
            if value.HasField("tensor"):
                arrays = [
                    tf.make_ndarray(node.attr[name].tensor).tolist() for node in (ours, theirs)
                ]
                assert arrays[0] == arrays[1]
            else:
                assert ours.attr[name] == value, (theirs.op, name)


def test_one_op_runs_eagerly_with_the_functions_that_it_names():
    import tensorflow as tf

    from skerry.frameworks.tensorflow.worker.eager import LoadedLibrary, run_node

    op = only_op("""
      func.func @main(%p: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
        %0 = "tf.If"(%p, %x) {then_branch = @f, else_branch = @f, is_stateless = true} : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
        return %0 : tensor<2xf32>
      }
      func.func private @f(%x: tensor<2xf32>) -> tensor<2xf32> {
        %0 = "tf.AddN"(%x, %x, %x) {N = 7, T = i32} : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
        return %0 : tensor<2xf32>
      }""")
    rename = "eager_test_{}".format
    functions = Library(rename)
    functions.node(op)
    library = LoadedLibrary(functions.serialized())
    x = tf.constant([1.0, 2.0])
    (result,) = run_node(node_for(op, rename).serialized(), [tf.constant(True), x], 1)
    assert (
        result.numpy().tolist() == library.call(rename("f"), [x], 1)[0].numpy().tolist() == [3, 6]
    )
