"""Patterns, and the plans that are worked out from them."""
