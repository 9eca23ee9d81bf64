"""Parts of the TensorFlow passes that are no pass themselves."""
