"""Our side of JAX's worker: programs for XLA, and how JAX's functions are called."""
