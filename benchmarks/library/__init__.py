"""Linear algebra, transforms and special functions, beside other libraries: `python -m benchmarks.library`."""
