"""Facts derived from the IR: effects, aliasing, dependences and the call graph."""
