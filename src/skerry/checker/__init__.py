"""The equivalence checker. It shares the IR and op records with the passes, and no analysis."""
