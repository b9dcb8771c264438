# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Looking into a program while it runs."""

from opsdialect._frontend.calling.nans import nans
from opsdialect._frontend.printing import print

__all__ = ["nans", "print"]
