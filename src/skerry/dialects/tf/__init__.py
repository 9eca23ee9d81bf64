"""The `tf` dialect, and the types and attributes of `tf_type`."""
