"""Compiled functions as PyTorch autograd functions. Importing this module imports PyTorch."""

from opsdialect._interop.naming import claim as _claim
from opsdialect._interop.pytorch import wrap

__all__ = ["wrap"]
_claim(globals())
