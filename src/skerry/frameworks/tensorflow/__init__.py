"""Our side of TensorFlow's worker: ops as its protos, and how its models are called."""
