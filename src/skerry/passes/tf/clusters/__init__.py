"""Passes that form, outline and dissolve device clusters."""
