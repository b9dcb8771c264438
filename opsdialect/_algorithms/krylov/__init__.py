"""Iterative solvers, as loops of primitives."""
