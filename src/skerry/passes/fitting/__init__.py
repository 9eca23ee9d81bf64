"""Rewriting what a back end lacks into what it has."""
