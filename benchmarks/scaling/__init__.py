"""How opsdialect's own costs grow: `python -m benchmarks.scaling`."""
