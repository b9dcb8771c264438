"""NumPy, with compiled and differentiable forms of many names. Import it, or any of its modules, in place of NumPy's.

Outside a trace, on NumPy's and SciPy's arrays, every function does what NumPy's does.
"""

from opsdialect._interop.mirroring import mirror as _mirror

_mirror(globals())
