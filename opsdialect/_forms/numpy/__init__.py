"""Importing this declares the compiled forms of NumPy's functions."""

from opsdialect._forms.numpy import (  # noqa: F401
    applying,
    calculus,
    comparing,
    creation,
    editing,
    elementwise,
    grids,
    histograms,
    joining,
    namesakes,
    polynomials,
    products,
    quantiles,
    questions,
    reductions,
    searching,
    selecting,
    sets,
    shapes,
    statistics,
    triangles,
    ufunc_methods,
    writing,
)

namesakes.declare_the_rest()
