"""Looking into a program while it runs."""

from opsdialect._frontend.calling.nans import nans
from opsdialect._frontend.printing import print
from opsdialect._interop.naming import publish as _publish

__all__ = ["nans", "print"]
__all__ += _publish(globals())
