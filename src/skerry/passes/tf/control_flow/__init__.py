"""Passes on TensorFlow's conditionals and loops."""
