"""Exporting a ResNet-50 training step, against TensorFlow's import of the GraphDef that it gives.

    python benchmarks/tensorflow_export.py [--rounds N]

Both sides run warm in this process, and go from their own form in memory to the other's bytes.
Each export starts from a newly parsed module, whose locations have not been looked at yet.
"""

import argparse
import tempfile
from pathlib import Path

import make_models
from measuring import medians, timed

import skerry
from skerry.formats.tensorflow.exporting import to_graph_def


def main():
    import tensorflow as tf

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        make_models.resnet(Path(folder))
        text = (Path(folder) / "resnet50_train.locations.mlir").read_text()
    graph = tf.compat.v1.GraphDef.FromString(to_graph_def(skerry.parse(text)))

    def to_mlir(graph):
        return tf.mlir.experimental.convert_graph_def(graph, "", show_debug_info=True)

    theirs, *ours = medians(
        timed(to_mlir, lambda: graph),
        timed(to_graph_def, lambda: skerry.parse(text)),
        timed(to_graph_def, lambda: skerry.run(skerry.parse(text), "to-clusters")),
        rounds=rounds,
    )
    print(f"| {len(graph.node):,} nodes | Export | TensorFlow's import | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    for form, sample in zip(("As imported", "After `--to-clusters`"), ours, strict=True):
        ratio = sample.seconds / theirs.seconds
        print(f"| {form} | {sample.seconds:.2f} s | {theirs.seconds:.2f} s | {ratio:.2f} |")


if __name__ == "__main__":
    main()
