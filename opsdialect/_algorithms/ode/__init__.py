"""ODEs. `initial_values.py` has the op, `primitives.py` the derivatives, and the rest their expansions."""
