"""What imports JAX. It runs in the worker, or in the caller's process for its live objects."""
