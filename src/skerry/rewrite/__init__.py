"""The mechanisms that passes are built from: outlining, inlining, scheduling and tuples."""
