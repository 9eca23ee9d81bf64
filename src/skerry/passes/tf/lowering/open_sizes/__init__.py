"""A module for any sizes, made by generalizing from lowerings at several fixed ones."""
