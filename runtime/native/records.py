"""A pattern's list of records, which compiled code searches without the GIL while other threads may add to it.

AArch64 may show one core's writes to another in any order. So only native code changes the head of the list, with a
barrier: whoever finds a record then also sees its words, and the plan that they point to.
"""

from typing import Any

from opsdialect.runtime.native import header
from opsdialect.runtime.native.assembler import Routine, Word


def define(module: Any) -> None:
    _define_record(module)
    _define_recall(module)


def _define_record(module: Any) -> None:
    """(pattern, record): put a record first in the pattern's list."""
    code = Routine(module, "od_record", 2)
    pattern, record = code.arguments
    head = pattern.at(header.RECORDS)

    def is_overtaken() -> Word:
        record[header.RECORD_NEXT] = first = head.acquire()
        return head.replace(first, record).equals(0)

    with code.loop(is_overtaken):
        pass
    code.finish()


def _define_recall(module: Any) -> None:
    """(pattern, key) -> the words of a plan that the pattern remembers, or 0. It needs no Python."""
    code = Routine(module, "od_recall", 2)
    pattern, key = code.arguments
    record = code.variable(pattern.at(header.RECORDS).acquire())
    with code.loop(lambda: record[0]):
        with code.when(record[0][header.RECORD_KEY].equals(key)):
            code.finish(record[0].at(header.RECORD_WORDS))
        record[0] = record[0][header.RECORD_NEXT]
    code.finish(0)
