"""Dense linear algebra on stacks of matrices.

Each factorisation stays one primitive through autodiff, which needs only its rule, and is then expanded into native
calls.
"""
