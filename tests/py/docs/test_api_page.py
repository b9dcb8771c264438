"""docs/api.md and the type stubs cover the public names, which show themselves readably."""

import ast
import inspect
import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from support import ROOT

import opsdialect as od
from opsdialect._forms.registry import forms_of

PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")
SUBMODULES = "debug", "fft", "linalg", "nn", "random", "sparse", "tree"
WITH_STUBS = {"od": od, **{f"od.{name}": getattr(od, name) for name in SUBMODULES}}
PUBLIC = {f"{prefix}.{name}": getattr(module, name) for prefix, module in WITH_STUBS.items() for name in module.__all__}


def test_the_stubs_and_the_list_of_names_are_current():
    pytest.importorskip("ruff")
    files = runpy.run_path(str(ROOT / "tools/document_api.py"))["files"]()
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run tools/document_api.py"


@pytest.mark.parametrize("module", WITH_STUBS.values(), ids=list(WITH_STUBS))
def test_a_stub_defines_every_public_name(module):
    scope = {}
    exec(Path(module.__file__).with_suffix(".pyi").read_text(encoding="utf-8"), scope)
    for name in module.__all__:
        assert inspect.getdoc(scope[name]) == inspect.getdoc(getattr(module, name)), name


def test_the_page_of_linear_algebra_names_what_is_compiled():
    text = (ROOT / "docs/linalg.md").read_text(encoding="utf-8")
    row = re.search(r"^\| `opsdialect.scipy.linalg` \|(.*)", text, re.MULTILINE)[1]
    assert sorted(re.findall(r"`(\w+)`", row)) == sorted(
        name.removeprefix("scipy.linalg.") for name in forms_of("scipy") if name.startswith("scipy.linalg.")
    )
    assert set(np.linalg.__all__) <= set(od.linalg.__all__)


def test_the_page_has_every_public_name_and_no_other():
    named = set(re.findall(r"`(od\.[\w.]+)", PAGE))
    for prefix, names in re.findall(r"^- \*\*[^`]*`(od[\w.]*)`:\*\*(.*(?:\n  .*)*)", PAGE, re.MULTILINE):
        named |= {f"{prefix}.{name}" for name in re.findall(r"`(\w+)`", names)}
    # Read, not imported, since PyTorch is optional.
    of_torch = ast.literal_eval(re.search(r"__all__ = (.*)", (ROOT / "opsdialect/torch.py").read_text())[1])
    assert named == {*PUBLIC, *(f"od.torch.{name}" for name in of_torch), "od.__version__"}


def test_the_page_gives_the_true_signatures():
    calls = [(name, text) for name, text in re.findall(r"`(od\.[\w.]+)(\(.*?\))`", PAGE) if name in PUBLIC]
    assert len(calls) > 30
    for name, text in calls:
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(PUBLIC[name]).parameters.values()]
        assert inspect.signature(eval(f"lambda {text[1:-1]}: None")) == inspect.Signature(parameters), name


def test_every_public_name_has_a_docstring():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []


def test_functions_go_by_their_public_names():
    for name, value in PUBLIC.items():
        if callable(value) and value is not np.linalg.LinAlgError:
            assert PUBLIC[f"{name.rpartition('.')[0]}.{value.__name__}"] is value, name
            assert pickle.loads(pickle.dumps(value)) is value, name


def test_reprs():
    A, x, traced = od.asarray(scipy.sparse.eye_array(3, format="csr")), np.ones(3), []
    od.jit(lambda *arguments: traced.extend(map(repr, arguments))).lower(A, x)
    assert traced == ["Traced(csr float64[3, 3])", "Traced(float64[3])"]
    assert list(map(repr, [A, A.pattern, od.jit(od.sin), od.custom_vjp(od.sin), od.jit(od.sum).lower(x)])) == [
        "SparseArray(csr, shape=(3, 3), dtype=float64, nnz=3)",
        "Pattern(shape=(3, 3), nnz=3)",
        "jit(sin)",
        "custom_vjp(sin)",
        "Lowered((tensor<3xf64>) -> tensor<f64>)",
    ]
