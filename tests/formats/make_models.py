"""Writes one small model in each of TensorFlow's containers, into the folder given."""

import sys
from pathlib import Path

import tensorflow as tf

import skerry


class Model(tf.Module):
    def __init__(self):
        self.weight = tf.Variable([1.0, 2.0])

    @tf.function(input_signature=[tf.TensorSpec([2])])
    def __call__(self, x):
        return tf.tanh(x * self.weight)


folder = Path(sys.argv[1])
model = Model()
tf.saved_model.save(model, str(folder / "saved_model"))
graph = tf.function(tf.tanh).get_concrete_function(tf.TensorSpec([2])).graph.as_graph_def()
(folder / "binary_graph").write_bytes(graph.SerializeToString())
(folder / "text_graph").write_text(f"# a comment\n{graph}")
skerry.save(skerry.load(model.__call__.get_concrete_function()), folder / "concrete_function")
