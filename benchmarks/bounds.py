"""The machine's limit for the rows that wait for memory: plain loops in Numba that do only their traffic.

A loop touches one word of each cache line that the row must read, and writes its results. It hardly computes.
A sparse matrix with structure counts for its values alone.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, prange, void
from numba.core import cgutils
from numba.extending import intrinsic

from benchmarks.contestants import OURS
from benchmarks.measure import measure, median_time, set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.worker import Worker
from benchmarks.workloads import CASES, CG_STEPS, Case, Settings

_LINE = 64
_TASKS, _STEPS = 64, 4
_AHEAD = 32  # entries
_LIMIT_SECONDS = 3600
Call = Callable[[], object]


def _words(x: Any) -> Any:
    """A copy that begins at a cache line, as words of 4 bytes."""
    memory = np.empty(x.nbytes + _LINE, np.uint8)
    words = memory[-memory.ctypes.data % _LINE :][: x.nbytes].view(np.int32)
    words[:] = np.ascontiguousarray(x).view(np.int32).ravel()
    return words


@njit
def _stream_share(read: tuple[Any, ...], written: tuple[Any, ...], task: int) -> None:
    """A step at a time of every array, as a fused loop would."""
    for step in range(task * _STEPS, (task + 1) * _STEPS):
        total = 0
        for x in read:
            part = x[len(x) * step // (_TASKS * _STEPS) : len(x) * (step + 1) // (_TASKS * _STEPS)]
            for line in range(len(part) // (_LINE // 4)):
                total ^= part[line * (_LINE // 4)]
        for y in written:
            part = y[len(y) * step // (_TASKS * _STEPS) : len(y) * (step + 1) // (_TASKS * _STEPS)]
            for place in range(len(part)):
                part[place] = total


@njit(parallel=True)
def _stream(read: tuple[Any, ...], written: tuple[Any, ...]) -> None:
    for task in prange(_TASKS):
        _stream_share(read, written, np.int64(task))


@intrinsic
def _prefetch(typing: Any, words: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(words)(context, builder, arguments[0]).data, [arguments[1]])
        operands = [builder.bitcast(address, ir.IntType(8).as_pointer()), *map(ir.IntType(32), (0, 3, 1))]
        type_ = ir.FunctionType(ir.VoidType(), [x.type for x in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, type_, "llvm.prefetch.p0"), operands)

    return void(words, place), generate


def _gathering(matrix: Any, table: Any) -> Call:
    words, totals = _words(table), np.zeros(_TASKS, np.int64)
    width, columns = len(words) // len(table), np.pad(matrix.indices, (0, _AHEAD))
    lines, entries = -(-width * 4 // _LINE), matrix.nnz

    @njit(parallel=True)
    def gather(columns: Any, words: Any, totals: Any) -> None:
        for task in prange(_TASKS):
            total = 0
            for entry in range(np.uint64(entries * task // _TASKS), np.uint64(entries * (task + 1) // _TASKS)):
                for line in range(lines):
                    _prefetch(words, columns[entry + np.uint64(_AHEAD)] * width + line * (_LINE // 4))
                    total ^= words[np.uint64(columns[entry] * width + line * (_LINE // 4))]
            totals[task] = total

    return lambda: gather(columns, words, totals)


def _streaming(read: list[Any], written: list[Any]) -> Call:
    arrays = tuple(map(_words, read)), tuple(map(_words, written))
    return lambda: _stream(*arrays)


def _cg(A: Any, b: Any) -> list[Call]:
    """The values and the direction for the product; then four vectors, of which two change; then two, and one."""
    values, (x, r, p, q) = _words(A.data), (_words(b) for _ in range(4))

    def solve() -> None:
        for _ in range(CG_STEPS):
            _stream((values, p), (q,))
            _stream((p, q), (x, r))
            _stream((r, r), (p,))

    return [solve]


def _attention(A: Any, q: Any, k: Any, v: Any) -> list[Call]:
    """By rows it gathers keys and values, and by columns queries and cotangents."""
    gathers = [_gathering(matrix, x) for matrix, x in ((A, k), (A, v), (A.T.tocsr(), q), (A.T.tocsr(), v))]
    return [*gathers, _streaming([A.data, q], [A.data, A.data, q, k, v])]


_TRAFFIC: dict[str, Callable[..., list[Call]]] = {
    "abs_chain": lambda x: [_streaming([x], [x])],
    "spmv_f64": lambda A, x: [_streaming([A.data, x], [x])],
    "spmv_solid": lambda A, x: [_streaming([A.data, x], [x])],
    "spmv_c128": lambda A, x: [_gathering(A, x), _streaming([A.data], [x])],
    "fused_complex": lambda A, x: [_gathering(A, x), _gathering(A, x), _streaming([A.data], [A.data, x])],
    "spmm": lambda A, x: [_gathering(A, x), _streaming([A.data], [x])],
    "sddmm": lambda A, x: [_gathering(A, x), _streaming([A.data], [A.data])],
    "attention": _attention,
    "cg": _cg,
}


def _bound(case: Case, settings: Settings) -> float:
    calls = _TRAFFIC[case.row](*case.inputs(settings))

    def run() -> None:
        for call in calls:
            call()

    run()
    return median_time(run, settings.seconds)


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that the two pools of threads never meet."""
    with Worker(_LIMIT_SECONDS) as worker:
        return worker.call(function, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bounds", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(_TRAFFIC)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the work")
    options = parser.parse_args()
    set_environment()
    lines, settings = [["ms", "ours", "its traffic alone", "ours / that"]], Settings(options.scale)
    for case in (case for case in CASES if case.row in _TRAFFIC and case.row in (options.rows or _TRAFFIC)):
        (ours,), bound = _apart(measure, OURS, case, settings), _apart(_bound, case, settings)
        lines.append([case.row, milliseconds(ours.seconds), milliseconds(bound), f"{ours.seconds / bound:.2f}"])
    print(*markdown(lines), sep="\n")


if __name__ == "__main__":
    main()
