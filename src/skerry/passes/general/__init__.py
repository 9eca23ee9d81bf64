"""Passes that serve every dialect."""
