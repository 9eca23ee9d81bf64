"""Checking a cluster that is split between its device and the host."""
