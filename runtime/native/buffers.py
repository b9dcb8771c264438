"""The native buffer pool: aligned blocks, kept by size class when freed, because fresh pages are slow."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opsdialect.runtime.native import frame as frames
from opsdialect.runtime.native.assembler import Routine, Word, define_words

STATE = "od_buffers"
LOCK, LIVE_BYTES, PEAK_BYTES, _KEPT_BYTES, _FREE_LISTS = range(5)
_CLASSES = 256
STATE_WORDS = _FREE_LISTS + _CLASSES

_ALIGNMENT = 64
_MOST_KEPT_BYTES = 1 << 30
_LARGEST_BYTES = 1 << 56
_HUGE_PAGE_BYTES = 1 << 21

# A block's header lies just before its data. `_LINK` is the address of the word that points to the block.
_MALLOCED, _CLASS, _CAPACITY, _LINK, _NEXT = range(-5, 0)
_HEADER_BYTES = 40


def define(module: Any) -> None:
    define_words(module, STATE, STATE_WORDS)
    _define_trim(module)
    _define_give_back(module)
    _define_allocate(module)
    _define_recycle(module)
    _define_free(module)
    _define_abandon(module)


@contextmanager
def _locked(code: Routine) -> Iterator[Word]:
    state = code.address(STATE)
    with code.loop(lambda: state.at(LOCK).update("xchg", 1)):
        code.call("sched_yield")
    yield state
    state.at(LOCK).publish(0)


def _define_trim(module: Any) -> None:
    """Return every kept block to the system. The caller holds the lock."""
    code = Routine(module, "od_trim", 0)
    state = code.address(STATE)
    with code.count(code.word(STATE_WORDS), _FREE_LISTS) as slot, code.loop(lambda: state[slot]):
        block = state[slot]
        state[slot] = block[_NEXT]
        code.call("free", block[_MALLOCED])
    state[_KEPT_BYTES] = 0
    code.finish()


def _define_give_back(module: Any) -> None:
    code = Routine(module, "od_give_back", 0)
    with _locked(code):
        code.call("od_trim")
    code.finish()


def _define_allocate(module: Any) -> None:
    """(frame, bytes) -> a block that the frame holds, or 0."""
    code = Routine(module, "od_allocate", 2)
    frame, size = code.arguments
    with code.when((size < 0) | (size > _LARGEST_BYTES)):
        code.finish(0)
    # Four classes for each power of two waste at most a quarter.
    last_byte = (size - size.differs(0)) | (_ALIGNMENT - 1)
    shift = code.word(61) - code.leading_zeros(last_byte)
    capacity = ((last_byte >> shift) + 1) << shift
    slot = shift * 4 + (last_byte >> shift) + _FREE_LISTS

    found = code.variable(0)
    with _locked(code) as state:
        found[0] = state[slot]
        with code.when(found[0]):
            state[slot] = found[0][_NEXT]
            state[_KEPT_BYTES] = state[_KEPT_BYTES] - capacity
        with code.when(found[0].equals(0)):
            found[0] = _fresh_block(code, slot, capacity)
        with code.when(found[0]):
            state[LIVE_BYTES] = state[LIVE_BYTES] + capacity
            with code.when(state[LIVE_BYTES] > state[PEAK_BYTES]):
                state[PEAK_BYTES] = state[LIVE_BYTES]

    block = found[0]
    with code.when(block):
        block[_NEXT] = successor = frame[frames.BLOCKS]
        block[_LINK] = frame.at(frames.BLOCKS)
        frame[frames.BLOCKS] = block
        with code.when(successor):
            successor[_LINK] = block.at(_NEXT)
    code.finish(block)


def _fresh_block(code: Routine, slot: Word, capacity: Word) -> Word:
    found = code.variable(0)
    malloced = code.call("malloc", capacity + (_HEADER_BYTES + _ALIGNMENT))
    with code.when(malloced):
        found[0] = block = (malloced + (_HEADER_BYTES + _ALIGNMENT - 1)) & -_ALIGNMENT
        if hasattr(mmap, "MADV_HUGEPAGE"):  # gathers from a large buffer otherwise wait on the TLB
            with code.when(capacity >= _HUGE_PAGE_BYTES):
                code.call("madvise", block & -mmap.PAGESIZE, capacity, mmap.MADV_HUGEPAGE)
        block[_MALLOCED], block[_CLASS], block[_CAPACITY] = malloced, slot, capacity
    return found[0]


def _define_recycle(module: Any) -> None:
    """Take back a block that no frame holds."""
    code = Routine(module, "od_recycle", 1)
    (block,) = code.arguments
    capacity = block[_CAPACITY]
    with _locked(code) as state:
        state[LIVE_BYTES] = state[LIVE_BYTES] - capacity
        # Emptying the pool, rather than refusing the block, lets it follow a change of sizes.
        with code.when(state[_KEPT_BYTES] + capacity > _MOST_KEPT_BYTES):
            code.call("od_trim")
        block[_NEXT] = state[block[_CLASS]]
        state[block[_CLASS]] = block
        state[_KEPT_BYTES] = state[_KEPT_BYTES] + capacity
        with code.when(capacity > _MOST_KEPT_BYTES):
            code.call("od_trim")
    code.finish()


def unlink(code: Routine, block: Word) -> None:
    """Take a block from the frame that holds it."""
    block[_LINK][0] = successor = block[_NEXT]
    with code.when(successor):
        successor[_LINK] = block[_LINK]


def _define_free(module: Any) -> None:
    code = Routine(module, "od_free", 1)
    (block,) = code.arguments
    unlink(code, block)
    code.call("od_recycle", block)
    code.finish()


def _define_abandon(module: Any) -> None:
    """Free every block that a frame still holds."""
    code = Routine(module, "od_abandon", 1)
    (frame,) = code.arguments
    with code.loop(lambda: frame[frames.BLOCKS]):
        code.call("od_free", frame[frames.BLOCKS])
    code.finish()
