"""The `skerry-opt` and `skerry` commands."""
