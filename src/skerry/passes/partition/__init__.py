"""Gathering the ops that a target supports into functions."""
