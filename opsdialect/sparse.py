"""Making sparse arrays, and the functions that are particular to them."""

from opsdialect._frontend.dispatch import export_ops as _export_ops
from opsdialect._functions.construct import coo, csr, diags, eye
from opsdialect._functions.softmax import of_stored_entries as softmax

__all__ = ["coo", "csr", "diags", "eye", "softmax"]
__all__ += _export_ops(globals())
