"""From a Python function to a call of machine code: tracing, `jit`, and the transforms."""
