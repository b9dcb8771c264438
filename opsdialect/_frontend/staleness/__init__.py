"""Noticing that the arrays around a function have changed since it was traced."""
