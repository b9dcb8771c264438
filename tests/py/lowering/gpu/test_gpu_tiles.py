"""Work with a short first axis is still shared among many tasks, on the GPU and on the CPU."""

import re

import numpy as np
import pytest
from support import assert_equal, whole_numbers

import opsdialect as od
from opsdialect._frontend.trees import flatten
from opsdialect.runtime.cuda import driver as cuda


def centred(xp, x):
    shifted = x - xp.max(x, axis=1, keepdims=True)
    return shifted, xp.sum(shifted, axis=1)


CASES = {
    "channels": (lambda xp, x, w: x * w, [(2, 37, 61, 61), (37, 1, 1)]),
    "rows": (lambda xp, x, w: x * w, [(3, 100_003), (100_003,)]),
    "row sums": (lambda xp, x: xp.sum(x, axis=1), [(3, 100_003)]),
    "column sums": (lambda xp, x: xp.sum(x, axis=0), [(3, 100_003)]),
    "two folded axes": (lambda xp, x, w: xp.sum(x * w), [(2, 3, 50_001), (3, 1)]),
    "several folds": (lambda xp, x: (x * 2, xp.sum(x, axis=(0, 2)), xp.max(x, axis=1)), [(2, 3, 50_001)]),
    "several nests": (centred, [(2, 270_001)]),
    "tall product": (lambda xp, x, y: x.T @ y, [(33_001, 17), (33_001, 16)]),
    "batch of tall products": (lambda xp, x, y: x @ y, [(2, 16, 29_001), (2, 29_001, 16)]),
    "thin product and its reader": (lambda xp, x, y: x.T @ y + 1, [(270_001, 3), (270_001, 2)]),
    "scan": (lambda xp, x: xp.cumsum(x, axis=1), [(2, 2, 100_003)]),
    "concat": (lambda xp, x: xp.concat([x, x], axis=1), [(2, 150_001)]),
}
FEWEST_TASKS = 8


def check_values(name, device, rng):
    function, shapes = CASES[name]
    arguments = [whole_numbers(rng, shape, np.float32) for shape in shapes]
    compiled = od.jit(lambda *xs: function(od, *xs), device=device)
    for pair in zip(flatten(compiled(*arguments))[0], flatten(function(np, *arguments))[0], strict=True):
        assert_equal(*pair)
    return compiled, arguments


@pytest.mark.parametrize("name", CASES)
def test_on_the_gpu(name, gpu, rng, monkeypatch):
    counts, launch = [], cuda.Device.launch

    def counting(device, kernel, threads, tasks, *words):
        counts.append(tasks)
        launch(device, kernel, threads, tasks, *words)

    monkeypatch.setattr(cuda.Device, "launch", counting)
    check_values(name, "cuda", rng)
    assert counts[0] >= FEWEST_TASKS


@pytest.mark.parametrize("name", CASES)
def test_on_the_cpu(name, rng):
    compiled, arguments = check_values(name, "cpu", rng)
    text = compiled.lower(*arguments).mlir("loops")
    tasks = re.search(r"loops.launch (%\w+)", text)[1]
    assert int(re.search(rf"{tasks} = arith.constant (\d+)", text)[1]) >= FEWEST_TASKS
