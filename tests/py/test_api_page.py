"""docs/api.md and the type stubs cover the public names, as they are now."""

import ast
import inspect
import re
import runpy
from pathlib import Path

import pytest

import opsdialect as od

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")
MODULES = {"od": od, "od.linalg": od.linalg, "od.nn": od.nn, "od.random": od.random, "od.sparse": od.sparse}
PUBLIC = {f"{prefix}.{name}": getattr(module, name) for prefix, module in MODULES.items() for name in module.__all__}


def test_the_stubs_and_the_list_of_names_are_current():
    pytest.importorskip("ruff")
    files = runpy.run_path(str(ROOT / "tools/document_api.py"))["files"]()
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run tools/document_api.py"


@pytest.mark.parametrize("module", MODULES.values(), ids=list(MODULES))
def test_a_stub_defines_every_public_name(module):
    scope = {}
    exec(Path(module.__file__).with_suffix(".pyi").read_text(encoding="utf-8"), scope)
    for name in module.__all__:
        assert inspect.getdoc(scope[name]) == inspect.getdoc(getattr(module, name)), name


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
