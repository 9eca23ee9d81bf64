"""What imports TensorFlow. It runs in the worker, unless it needs the caller's live objects."""
