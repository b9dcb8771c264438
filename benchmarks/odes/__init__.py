"""Initial value problems, beside SciPy and Diffrax. Run it with `python -m benchmarks.odes`."""
