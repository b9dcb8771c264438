"""Rewrites within a level: decomposition, autodiff and simplification."""
