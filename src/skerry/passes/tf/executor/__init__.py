"""Passes on the graphs and islands of `tf_executor`."""
