"""Putting differences into words."""
