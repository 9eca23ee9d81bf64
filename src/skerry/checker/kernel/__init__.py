"""The trusted kernel: terms, state as a value, and the prover. It knows no op."""
