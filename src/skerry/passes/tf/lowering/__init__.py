"""Lowering TensorFlow to StableHLO: a whole model, or its clusters."""
