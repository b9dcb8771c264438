"""Programs that were written for plain NumPy and SciPy compile once their imports are changed, and nothing else."""

import re

import numpy as np
import pytest
from support import ROOT

import opsdialect as od

PROGRAMS = sorted((ROOT / "tests/py/programs").glob("*.py"))


def loaded(source, path):
    exec(compile(source, path, "exec"), names := {"__name__": path.stem})
    return names["loss"], names["START"]


def with_our_imports(source):
    return re.sub(r"^(import|from) (numpy|scipy)\b", r"\1 opsdialect.\2", source, flags=re.MULTILINE)


def finite_differences(f, x, step=1e-5):
    return np.array([(f(x + change) - f(x - change)) / (2 * step) for change in step * np.eye(len(x))])


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_only_the_imports_change(path):
    (plain, start), (ours, _) = (loaded(text, path) for text in (path.read_text(), with_our_imports(path.read_text())))
    assert ours(start.copy()) == plain(start.copy())

    compiled = od.jit(od.value_and_grad(ours))
    for point in (start, 1.01 * start):
        value, gradient = compiled(point)
        assert value == pytest.approx(plain(point.copy()), rel=1e-11)
        np.testing.assert_allclose(gradient, finite_differences(plain, point), rtol=1e-5, atol=1e-8)
