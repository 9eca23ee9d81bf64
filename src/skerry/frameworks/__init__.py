"""The door to TensorFlow and to jaxlib."""
