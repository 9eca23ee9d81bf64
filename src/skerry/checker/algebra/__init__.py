"""Deciding changed arithmetic without a framework, on a graph of flat tensors."""
