"""Ops that TensorFlow lowers wrongly or not at all, written with ops that it lowers rightly."""
