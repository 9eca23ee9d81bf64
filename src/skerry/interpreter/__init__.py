"""Runs the structure of a module, and hands its leaf ops to XLA or TensorFlow."""
