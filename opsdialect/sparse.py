"""Making sparse arrays, and the functions that are particular to them."""

from opsdialect._frontend.jacobians import hessian, jacobian
from opsdialect._functions.construct import coo, csr, diags, eye
from opsdialect._functions.softmax import of_stored_entries as softmax
from opsdialect._interop.naming import publish as _publish

__all__ = ["coo", "csr", "diags", "eye", "hessian", "jacobian", "softmax"]
__all__ += _publish(globals())
