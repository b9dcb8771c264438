"""Algebraic multigrid by smoothed aggregation: `M="amg"`."""
