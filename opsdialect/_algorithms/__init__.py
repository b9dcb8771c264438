"""Solvers, as programs in our own primitives."""
