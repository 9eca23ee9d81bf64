"""Passes on MHLO and StableHLO."""
