"""Partitions as files that a back end can take, and running them."""
