"""The Python code of the README and the pages runs, and prints what its comments say."""

import contextlib
import importlib
import re
import sys
from types import ModuleType, SimpleNamespace
from unittest import mock

import mpmath as mp
import numpy as np
import pytest
import references
from support import ROOT

import opsdialect as od
from opsdialect._frontend.dispatch import function_of
from opsdialect.dialects.ops.declare import DECLARATIONS
from opsdialect.ir.graph import PRIMITIVES
from opsdialect.lowering import pipeline  # noqa: F401 (it fills the tables, before a test saves and restores them)
from opsdialect.lowering.math.registry import ROUTINES
from opsdialect.runtime.host_calls import HOST_FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OF_THE_COMPILER = ROOT / "docs/adding-an-op.md"  # its blocks belong in the compiler's files, and are no script
SIGNS = {"torch": "import torch", "gpu": 'device="cuda"'}


def blocks_of(page):
    """Each is padded, so that its line numbers are the page's."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def need_of(block):
    return next((need for need, sign in SIGNS.items() if sign in block), None)


def scripts_needing(need):
    pages = [page for page in PAGES if page != OF_THE_COMPILER and need in map(need_of, blocks_of(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(page, need=None):
    """Run the blocks that need nothing, and those that need `need`, as one module."""
    printed, module = {}, ModuleType("page")
    module.print = lambda *values: printed.update({sys._getframe(1).f_lineno: " ".join(map(str, values))})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "page", module)  # for pickle
        for block in (block for block in blocks_of(page) if need_of(block) in (None, need)):
            exec(compile(block, page, "exec"), vars(module))
            for number, line in enumerate(block.split("\n"), 1):
                if claim := re.fullmatch(r"\s*print\(.*\)  # (.*)", line):
                    assert printed.get(number) == claim[1], f"{page}:{number}"


@scripts_needing(None)
def test_code(page):
    run(page)


@scripts_needing("torch")
def test_code_for_pytorch(page):
    pytest.importorskip("torch")
    run(page, "torch")


@scripts_needing("gpu")
def test_code_for_the_gpu(page, gpu):
    run(page, "gpu")


@pytest.fixture
def added():
    """The ops that the page adds, once each block has run in the module that it names. All is undone afterwards."""
    tables = DECLARATIONS, PRIMITIVES, ROUTINES, HOST_FUNCTIONS
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for table in tables:
            stack.enter_context(mock.patch.dict(table))
        for block in blocks_of(OF_THE_COMPILER):
            path = re.match(r"\s*# (\S+)\.py\n", block)[1]
            name = "opsdialect." + path.removeprefix("opsdialect/").replace("/", ".")
            if not (ROOT / f"{path}.py").exists():
                patch.setitem(sys.modules, name, ModuleType(name))
            scope = stack.enter_context(mock.patch.dict(vars(importlib.import_module(name))))
            exec(compile(block, OF_THE_COMPILER, "exec"), scope)
        yield SimpleNamespace(**{name: function_of(op, "page") for name, op in DECLARATIONS.items()})


def test_the_composites_that_a_page_adds(added):
    both = od.jit(lambda x: [added.softsign(x), added.ptp(x)])(np.array([-3.0, 1.0]))
    assert [result.tolist() for result in both] == [[-0.75, 0.5], 4]
    row = re.search(r'"softsign": .*', OF_THE_COMPILER.read_text(encoding="utf-8"))[0]
    assert list(eval(f"{{{row}}}", vars(references))) == ["softsign"]


def test_the_primitive_that_a_page_adds(added, quiet_and_precise):
    x, slope = np.array([-1e-20, -0.5, -40.0]), od.grad(added.log1mexp)
    found = od.jit(od.vmap(lambda x: [added.log1mexp(x), slope(x), od.grad(slope)(x)]))(x)
    exponentials = [mp.exp(point) for point in x]
    exact = [[mp.log(1 - e), -e / (1 - e), -e / (1 - e) ** 2] for e in exponentials]
    np.testing.assert_allclose(found, np.array(exact, float).T, 1e-14)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_library_calls_that_a_page_adds(added, device, emulated, rng):
    A, x = rng.normal(size=(2, 3, 3)) + 1j * rng.normal(size=(2, 3, 3)) + 4 * np.eye(3), rng.normal(size=5)
    invert = od.jit(od.vmap(added.tril_inv), device=device)
    np.testing.assert_allclose(invert(A), np.linalg.inv(np.tril(A)), atol=1e-14)
    with pytest.raises(np.linalg.LinAlgError, match="a zero on its diagonal"):
        invert(np.tril(A, -1))
    value, gradient = od.jit(od.value_and_grad(lambda x: added.dht(x)[1]), device=device)(x)
    wave = np.sqrt(2 / 5) * np.cos(2 * np.pi * np.arange(5) / 5 - np.pi / 4)
    np.testing.assert_allclose([value, *gradient], [wave @ x, *wave], atol=1e-14)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    folders = "opsdialect", "runtime", "tests", "tools", "examples", "benchmarks"
    files = [f"/{path.relative_to(ROOT)}" for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"[` ]([\w/]+\.py)`", page.read_text(encoding="utf-8"))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_has_a_small_picture_of_each_example():
    scripts = {path.name for path in (ROOT / "examples").glob("*.py")} - {"node_classification.py"}
    shown = dict(re.findall(r"\]\((docs/pictures/\w+\.png)\)<br>\[`(.*?)`", PAGES[0].read_text(encoding="utf-8")))
    assert set(shown.values()) == scripts
    assert [picture for picture in shown if (ROOT / picture).stat().st_size > 60_000] == []


def test_our_column_of_the_table_of_gradients():
    text = (ROOT / "docs/from-jax-and-pytorch.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(.*?)` \| `(.*?)` \| `(.*?)` \|", text, re.MULTILINE)
    functions = [eval(f"lambda x: {function}", dict(vars(od))) for function, _, _ in rows]
    gradients = od.jit(lambda points: [od.grad(f)(x) for f, x in zip(functions, points)])
    assert len(rows) > 10
    for row, gradient in zip(rows, gradients([np.array(eval(point)) for _, point, _ in rows])):
        np.testing.assert_allclose(gradient, eval(row[2]), rtol=5e-5, err_msg=row[0])  # the page gives five digits


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
