"""Finding the layers of a model, and wrapping them as composites."""
