"""Programs that were written for plain NumPy and SciPy compile once their imports are changed, and nothing else."""

import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import ROOT, assert_close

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
def test_only_the_imports_change(path, monkeypatch):
    monkeypatch.setenv("OPSDIALECT_VERIFY", "0")  # as for a user; these are long programs to verify after each pass
    (plain, start), (ours, _) = (loaded(text, path) for text in (path.read_text(), with_our_imports(path.read_text())))
    assert ours(start.copy()) == plain(start.copy())

    compiled = od.jit(od.value_and_grad(ours))
    for point in (start, 1.01 * start):
        value, gradient = compiled(point)
        assert value == pytest.approx(plain(point.copy()), rel=1e-11)
        np.testing.assert_allclose(gradient, finite_differences(plain, point), rtol=1e-5, atol=1e-8)


def test_cdist_is_scipys_and_has_a_derivative_between_equal_points(rng):
    x, metrics = rng.normal(size=(4, 3)), ["chebyshev", "cityblock", "euclidean", "sqeuclidean"]
    found = od.jit(lambda x: [od.scipy.spatial.distance.cdist(x, [[1, 2, 3], [0, 0, 0]], name) for name in metrics])(x)
    assert_close(found, [cdist(x, [[1, 2, 3], [0, 0, 0]], name) for name in metrics])
    gradient = od.grad(lambda x: od.scipy.spatial.distance.cdist(x, x).sum())(x)
    slopes = finite_differences(lambda flat: cdist(flat.reshape(4, 3), flat.reshape(4, 3)).sum(), x.ravel())
    np.testing.assert_allclose(gradient.ravel(), slopes, rtol=1e-7)
    with pytest.raises(TypeError, match="metric='cosine'"):
        od.jit(lambda x: od.scipy.spatial.distance.cdist(x, x, "cosine")).lower(x)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.thorough
def test_they_run_on_a_gpu(path, gpu):
    (plain, start), (ours, _) = (loaded(text, path) for text in (path.read_text(), with_our_imports(path.read_text())))
    value, gradient = od.jit(od.value_and_grad(ours), device="cuda")(start)
    assert value == pytest.approx(plain(start.copy()), rel=1e-11)
    np.testing.assert_allclose(gradient, finite_differences(plain, start), rtol=1e-5, atol=1e-8)
