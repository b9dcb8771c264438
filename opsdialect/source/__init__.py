"""Whole modules as text: reading, checking and printing them."""

from opsdialect.source.fingerprints import Fingerprint, fingerprint
from opsdialect.source.printing import ExactPrinter, show
from opsdialect.source.reading import decode, parse, read_text, register_dialects
from opsdialect.source.verifying import MAX_INLINED_OPS, stage_of, verify

__all__ = [
    "MAX_INLINED_OPS",
    "ExactPrinter",
    "Fingerprint",
    "decode",
    "fingerprint",
    "parse",
    "read_text",
    "register_dialects",
    "show",
    "stage_of",
    "verify",
]
