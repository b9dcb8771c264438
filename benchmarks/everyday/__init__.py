"""Everyday array programs, each written once and run by every contestant: `python -m benchmarks.everyday`."""
