"""StableHLO, MHLO and CHLO. `ops.py` is the table that the first two share."""
