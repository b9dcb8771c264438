"""Programs and arrays that are too large, names that look like code, and the generators of random cases."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT

import opsdialect as od
from opsdialect import source
from opsdialect.ir import graph
from opsdialect.runtime.native.library import runtime

TOOLS = ROOT / "tools"


def nested(wrap, depth, innermost=od.square):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def branch(f):
    return lambda x: od.cond(x > 0, f, od.negative, x)


def loop(f):
    return lambda x: od.fori_loop(0, 2, lambda _, y: f(y), x)


@pytest.mark.parametrize(
    ("function", "argument", "cause"),
    [
        (nested(branch, 33), 2.0, "nest at most 32 deep"),
        *((nested(wrap, 200), 2.0, "nest at most 64 deep") for wrap in (branch, loop, od.checkpoint, od.grad)),
        (lambda x: 1, nested(lambda x: [x], 2000, 2.0), "nest at most 100 deep"),
        (lambda x: nested(lambda x: {"a": x}, 2000, x), 2.0, "nest at most 100 deep"),
        (od.square, np.ones((1,) * 33), "at most 32 axes"),
        (lambda x: x[(None,) * 32], np.ones(1), "rank is limited to 32"),
    ],
    ids=["regions", "branches", "loops", "checkpoints", "derivatives", "argument", "result", "rank", "new-axes"],
)
def test_a_traced_program_beyond_a_limit(function, argument, cause):
    with pytest.raises(ValueError, match=cause):
        od.jit(function)(argument)


def test_too_many_ops(monkeypatch):
    monkeypatch.setattr(source, "MAX_INLINED_OPS", 100)
    monkeypatch.setattr(graph, "MAX_PRIMITIVES", 300)
    with pytest.raises(ValueError, match=r"test_limits.*at most 100 ops.*fori_loop"):
        od.jit(lambda x: nested(od.sin, 101, x))(1.0)
    with pytest.raises(ValueError, match="at most 300 primitives"):
        od.jit(nested(od.grad, 12, lambda x: od.tan(od.exp(x))))(1.0)


@pytest.mark.parametrize("op", ["slice", "pad"])
@pytest.mark.parametrize(("start", "step"), [(2**31, 1), (-1, 1), (2, 2), (0, -1)])
def test_a_window_outside_its_array(tmp_path, op, start, step):
    given, made = (4, 2) if op == "slice" else (2, 4)
    (tmp_path / "f.mlir").write_text(f"""
        func.func @main(%x: tensor<{given}xf64>) -> tensor<{made}xf64> {{
          %0 = prim.{op} %x {{starts = [{start}], steps = [{step}], shape = [{made}]}}
               : (tensor<{given}xf64>) -> tensor<{made}xf64>
          func.return %0 : tensor<{made}xf64>
        }}""")
    with pytest.raises(ValueError, match=r"f\.mlir:3:.*a window inside the array"):
        od.load(tmp_path / "f.mlir")


def test_an_impossible_allocation_loses_nothing():
    """The second size is 2^66 bytes, which is 0 in 64 bits."""
    f = od.jit(lambda x: (x * 2, x[:, None, None] * x[:, None] * x), dynamic=True)
    before = runtime().live_bytes
    for size in (2**17, 2**21):
        with pytest.raises(MemoryError):
            f(np.ones(size))
    assert runtime().live_bytes <= before
    assert f(np.full(1, 3.0))[1] == 27


@pytest.mark.skipif(not os.environ.get("OPSDIALECT_TEST_LARGE"), reason="set OPSDIALECT_TEST_LARGE=1; it needs 7 GB")
@pytest.mark.parametrize("dynamic", [False, True])
def test_more_elements_than_32_bits_can_count(dynamic):
    x = np.zeros((2**16 + 1, 2**15), np.int8)
    x[0, 1], x[-1, -2] = 3, 7

    def f(x, i):
        flat = x.reshape(-1)
        return x + 1, x.sum(), x.sum(0), x.sum(1), od.argmax(flat), flat[i], flat[::-1][:3], x.T[-2]

    more, total, columns, rows, largest, picked, last, column = od.jit(f, dynamic=dynamic)(x, np.array([1, x.size - 2]))
    assert (total, largest, picked.tolist(), last.tolist()) == (10, x.size - 2, [3, 7], [0, 7, 0])
    for actual, expected in ((columns, x.sum(0)), (rows, x.sum(1)), (column, x[:, -2])):
        np.testing.assert_array_equal(actual, expected)
    more -= x
    assert more.min() == more.max() == 1


def test_names_never_become_code(tmp_path):
    name = 'smuggled"() { ret void } ; */ %0 {} \\ é'
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    path = tmp_path / 'smuggled" {}\n.mlir'
    path.write_text(
        f"""func.func @"{escaped}"(%smuggled: tensor<?xi64>) -> tensor<?xi64> {{
          %smuggled.1 = ops.pow %smuggled, %smuggled : tensor<?xi64>
          func.return %smuggled.1 : tensor<?xi64>
        }}""",
        "utf-8",
    )
    traced = eval(compile("lambda x: x**x", str(path), "eval"))
    traced.__name__ = name
    for function in (getattr(od.load(path), name), od.jit(traced)):
        lowered = function.lower(np.arange(4))
        assert "smuggled" in lowered.mlir("loops")
        assert "smuggled" not in lowered.llvm() + lowered.ptx()
        assert function(np.arange(4)).tolist() == [1, 1, 4, 27]
        with pytest.raises(ValueError, match=r'smuggled" \{\}\n.*negative'):
            function(-np.arange(4))


@pytest.mark.parametrize(
    ("tool", "options", "cases"),
    [("fuzz_programs.py", [], 6), ("fuzz_programs.py", ["--mode", "python"], 12), ("fuzz_inputs.py", [], 40)],
)
def test_random_cases(tool, options, cases):
    words = [sys.executable, TOOLS / tool, "0", "300", "--cases", str(cases), *options]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith(f"{cases} cases"), done.stdout + done.stderr
