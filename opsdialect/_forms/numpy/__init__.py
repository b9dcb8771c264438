"""Importing this declares the compiled forms of NumPy's functions."""

from opsdialect._forms.numpy import compositions, creation, namesakes, writing  # noqa: F401

namesakes.declare_the_rest()
