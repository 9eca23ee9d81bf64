"""Passes on the TensorFlow dialects."""
