"""How compiled code sees a pattern: a header of words, and a list of records."""

from __future__ import annotations

ADDRESS, RECORDS, ENTRIES, EXTENTS = range(4)
"""The words of a pattern's header."""


RECORD_NEXT, RECORD_KEY, RECORD_WORDS = range(3)
"""The words of each record in its list of plans, which compiled code searches before it asks Python."""
