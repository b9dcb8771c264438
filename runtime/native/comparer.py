"""An entry point that compares two runs of bytes on the thread pool.

A SciPy matrix that is passed bare has its indices compared at every call, so this must keep pace with the kernels.
"""

from typing import Any

from opsdialect.runtime.native.assembler import Routine

ENTRY = "od_compare"

_BYTES_PER_TASK = 1 << 17
_BYTES_PER_COST = 16
_FIRST, _LENGTH, _SECOND, _, _RESULT = range(5)


def define(module: Any) -> None:
    """The arguments are two byte arrays of one length, and the result is an int64 that is 1 if they differ."""
    code = Routine(module, "od_compare_task", 3)
    words, task, _ = code.arguments
    start = task * _BYTES_PER_TASK
    length = code.least(words[_LENGTH] - start, _BYTES_PER_TASK)
    with code.when(code.call("memcmp", words[_FIRST] + start, words[_SECOND] + start, length) & 0xFFFFFFFF):
        words[_RESULT].publish(1)
    code.finish()

    code = Routine(module, ENTRY, 2)
    frame, words = code.arguments
    words[_RESULT] = words.at(_RESULT - 1)  # the second length is spare, and becomes the result
    words[_RESULT][0] = 0
    tasks = (words[_LENGTH] + (_BYTES_PER_TASK - 1)) // _BYTES_PER_TASK
    code.call("od_launch", frame, code.address("od_compare_task"), words, tasks, words[_LENGTH] // _BYTES_PER_COST)
    code.finish()
