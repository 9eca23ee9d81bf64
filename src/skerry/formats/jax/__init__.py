"""The containers of JAX and jaxlib, and JAX's live objects."""
