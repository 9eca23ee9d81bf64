"""The door to PyTorch."""
