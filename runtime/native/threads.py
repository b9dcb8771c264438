"""The native thread pool.

A launch deals its tasks out in contiguous shares, one for each thread. A thread drains its own share, and steals from
the others only after some microseconds: in a loop, a tile is in its owner's cache, and a thief would take longer over
it. The launch ends when the tasks are done, not when the workers have reported. So a worker that is asleep or
descheduled delays nobody for long. Which thread runs a task never changes its result.
"""

import platform
from typing import Any

from llvmlite import ir

from opsdialect.runtime.native import frame as frames
from opsdialect.runtime.native.assembler import Routine, Word, define_words

MAX_THREADS = 256
STATE = "od_pool"
LIMIT = 0
"""The word of the state that holds the number of threads to use."""

_LINE = 16  # words that different threads write lie this far apart
_BUSY, _STARTED = 1, 2
_KERNEL, _ARGUMENTS, _PENDING = _LINE, _LINE + 1, _LINE + 2
_SHARES = 2 * _LINE
STATE_WORDS = _SHARES + MAX_THREADS * _LINE

# A share's ticket packs the launch's thread count above the number of its tasks still unclaimed, so that one
# compare-and-swap both checks that a thread takes part and claims a task.
_TICKET, _END, _ASLEEP, _LOCK = range(4)
_COUNT_SHIFT = 48
_UNCLAIMED = (1 << _COUNT_SHIFT) - 1

_WORK_PER_THREAD = 12_000  # in the scheduler's cost units; less is done sooner than it is handed over
_SPINS_BEFORE_STEALING = 64
_SPINS_PER_YIELD = 512
_SPINS_BEFORE_SLEEP = 16 * _SPINS_PER_YIELD


def define(module: Any) -> None:
    define_words(module, STATE, STATE_WORDS)
    _define_drain(module)
    _define_worker(module)
    _define_launch(module)


def _share(code: Routine, thread: Word) -> Word:
    return code.address(STATE).at(thread * _LINE + _SHARES)


def _wait_a_little(code: Routine, me: Word, spins: Word) -> None:
    hint = "pause" if platform.machine().lower() in ("x86_64", "amd64") else "yield"
    code.builder.asm(ir.FunctionType(ir.VoidType(), []), hint, "", [], side_effect=True)
    spins[0] = spins[0] + 1
    with code.when(spins[0].equals(_SPINS_BEFORE_STEALING)):
        code.call("od_drain", me, MAX_THREADS)
    with code.when((spins[0] % _SPINS_PER_YIELD).equals(0)):
        code.call("sched_yield")


def _define_drain(module: Any) -> None:
    """(thread, most): run the tasks of at most so many shares, from its own on."""
    code = Routine(module, "od_drain", 2)
    me, most = code.arguments
    state = code.address(STATE)
    threads = _share(code, me).at(_TICKET).acquire() >> _COUNT_SHIFT
    done, ticket = code.variable(0), code.variable(0)
    with code.count(code.least(threads, most)) as offset:
        share = _share(code, (me + offset) % threads)

        def has_task() -> Word:
            ticket[0] = share.at(_TICKET).acquire()
            return (ticket[0] & _UNCLAIMED).differs(0) & (ticket[0] >> _COUNT_SHIFT > me)

        with code.loop(has_task), code.when(share.at(_TICKET).replace(ticket[0], ticket[0] - 1)):
            code.call(state[_KERNEL], state[_ARGUMENTS], share[_END] - (ticket[0] & _UNCLAIMED), me)
            done[0] = done[0] + 1
    with code.when(done[0]):
        state.at(_PENDING).update("sub", done[0])
    code.finish()


def _define_worker(module: Any) -> None:
    code = Routine(module, "od_worker", 1)
    (me,) = code.arguments
    share = _share(code, me)
    spins = code.variable(0)

    def idle() -> Word:
        return (share.at(_TICKET).acquire() & _UNCLAIMED).equals(0)

    with code.loop(lambda: code.word(1)):
        spins[0] = 0
        with code.loop(idle):
            _wait_a_little(code, me, spins)
            with code.when(spins[0] >= _SPINS_BEFORE_SLEEP):
                share.at(_ASLEEP).update("xchg", 1)
                # Whoever clears the flag decides: if it was the launcher, it releases the lock.
                sleep = code.variable(idle())
                with code.when(sleep[0].equals(0)):
                    sleep[0] = share.at(_ASLEEP).update("xchg", 0).equals(0)
                with code.when(sleep[0]):
                    code.call("PyThread_acquire_lock", share[_LOCK], 1)
                spins[0] = 0
        code.call("od_drain", me, 1)
    code.finish()


def _define_launch(module: Any) -> None:
    code = Routine(module, "od_launch", 5)
    frame, kernel, arguments, tasks, work = code.arguments
    state = code.address(STATE)
    threads = code.least(code.least(frame[frames.THREADS], tasks), work // _WORK_PER_THREAD)

    # A pool that is busy with another Python thread's launch leaves this one to its caller.
    with code.when(threads > 1), code.when(state.at(_BUSY).replace(0, 1)):
        with code.count(threads, state[_STARTED] + 1) as thread:
            lock = code.call("PyThread_allocate_lock")
            code.call("PyThread_acquire_lock", lock, 1)
            _share(code, thread)[_LOCK] = lock
            code.call("PyThread_start_new_thread", code.address("od_worker"), thread)
            state[_STARTED] = thread
        state[_KERNEL], state[_ARGUMENTS], state[_PENDING] = kernel, arguments, tasks
        with code.count(threads) as thread:
            share = _share(code, thread)
            share[_END] = end = tasks * (thread + 1) // threads
            share.at(_TICKET).update("xchg", (threads << _COUNT_SHIFT) | (end - tasks * thread // threads))
            with code.when(share.at(_ASLEEP).acquire()), code.when(share.at(_ASLEEP).update("xchg", 0)):
                code.call("PyThread_release_lock", share[_LOCK])
        code.call("od_drain", 0, 1)
        spins = code.variable(0)
        with code.loop(state.at(_PENDING).acquire):
            _wait_a_little(code, code.word(0), spins)
        state.at(_BUSY).publish(0)
        code.finish()

    with code.count(tasks) as task:
        code.call(kernel, arguments, task, 0)
    code.finish()
