"""Making ops: the builder, a typed function for each op, and operators on values."""
