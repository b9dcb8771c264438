"""A function that moves to another line or file is not compiled again, and its errors name the new place."""

import gc
import re

import numpy as np
import pytest
import scipy.sparse

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling import executable
from opsdialect.lowering import pipeline

TEXT = """\
def f(A, x, i, length):
    first = x[i]
    second = od.linalg.solve(A, x, method="cg", maxiter=2)
    third = od.pure_callback(lambda x, length: x[:length], x, x, length)
    return first + second + third + x[i + 1]
"""
GOOD = {"A": od.sparse.eye(4), "x": np.arange(1.0, 5.0), "i": 0, "length": 4}
MISTAKES = [
    ({"i": -5}, IndexError, 2),
    ({"A": od.asarray(scipy.sparse.diags_array(10.0 ** np.arange(4)))}, od.ConvergenceError, 3),
    ({"length": 3}, ValueError, 4),
    ({"i": 3}, IndexError, 5),
]
PLACES = [("first.py", 0), ("first.py", 1), ("odd: name.py", 10)]


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """A list that grows by one for each program that is lowered."""
    monkeypatch.setenv("OPSDIALECT_CACHE_DIR", str(tmp_path / "cache"))
    executable._recent.clear()
    seen, apply = [], pipeline.KernelToLoops.apply
    monkeypatch.setattr(pipeline.KernelToLoops, "apply", lambda *args: seen.append(apply(*args)))
    return seen


def written_at(file, comments, text=TEXT):
    names = {"od": od, "__name__": "user"}
    exec(compile("# a comment\n" * comments + text, file, "exec"), names)
    return names["f"]


def check_lines(f, file, comments):
    np.testing.assert_allclose(f(*GOOD.values()), [5.0, 7.0, 9.0, 11.0])
    for change, error, line in MISTAKES:
        with pytest.raises(error, match=f"^{re.escape(file)}:{line + comments}: "):
            f(*(GOOD | change).values())


def check_every_place(device, between=lambda: None):
    functions = []
    for place in PLACES:
        functions.append(od.jit(written_at(*place), device=device))
        check_lines(functions[-1], *place)
        between()
    for place in PLACES:  # each keeps its own lines, and outlives the others
        check_lines(functions.pop(0), *place)
        executable._recent.clear()
        gc.collect()


def test_recent_programs(compilations, monkeypatch):
    monkeypatch.setenv("OPSDIALECT_CACHE_DIR", "")
    check_every_place("cpu")
    assert len(compilations) == 1


def test_the_disk(compilations):
    check_every_place("cpu", between=executable._recent.clear)
    assert len(compilations) == 1


def test_a_gpu(compilations, gpu):
    check_every_place("cuda")
    assert len(compilations) == 1


def test_an_error_while_compiling_names_the_line(compilations):
    text = "def f(x):\n    return od.grad(lambda x: od.pure_callback(abs, x, x))(x)\n"
    for file, comments in PLACES:
        with pytest.raises(TypeError, match=f"^{re.escape(file)}:{2 + comments}: .*no derivative"):
            od.jit(written_at(file, comments, text))(np.float64(1))


def test_a_loaded_file(compilations, tmp_path):
    text = od.jit(lambda x, i: x[i]).lower(np.ones(3), 0).mlir()
    line = next(n for n, words in enumerate(text.splitlines(), 1) if "getitem" in words)
    for comments in range(3):
        path = tmp_path / f"file{comments}.mlir"
        path.write_text("// a comment\n" * comments + text.replace("%0", f"%named{comments}"))
        with pytest.raises(IndexError, match=rf"^{re.escape(str(path))}:{line + comments}:\d+: getitem"):
            od.load(path).main(np.ones(3), 3)
    assert len(compilations) == 1


def test_nothing_is_printed_for_the_key(compilations, monkeypatch):
    monkeypatch.delattr(source, "show")
    assert od.jit(lambda x: x + 1)(np.float64(2)) == 3


def test_every_difference_in_the_program_changes_the_digest():
    x, nan = np.ones(3), np.array([0x7FF8000000000001], np.uint64).view(float)[0]
    square = np.ones((3, 3))
    programs = [
        *((lambda x, c=c: x * c, x) for c in (0.0, -0.0, 0, False, np.nan, nan, np.float32(0))),
        *((lambda x: x, y) for y in (x, x[:2], x.astype(int), x.astype(np.uint64), square)),
        *((lambda x: x, od.asarray(form(square))) for form in (scipy.sparse.csr_array, scipy.sparse.coo_array)),
        *((lambda x, axis=axis: x.sum(axis), square) for axis in (0, 1, None, (0, 1))),
        (lambda x: x - abs(x), x),
        (lambda x: abs(x) - x, x),
        (lambda x: od.fori_loop(0, 2, lambda i, y: y - x, x), x),
        (lambda x: od.fori_loop(0, 2, lambda i, y: x - y, x), x),
    ]
    digests = {source.fingerprint(od.jit(f).lower(argument)._module).digest for f, argument in programs}
    assert len(digests) == len(programs)
