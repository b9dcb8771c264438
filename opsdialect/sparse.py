"""Making sparse arrays, and the functions that are particular to them."""

from opsdialect._construct import coo, csr

__all__ = ["coo", "csr"]
