"""The Python code of the README and the pages runs, and prints what its comments say."""

import re
import sys
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
import references
from support import ROOT

import opsdialect as od
from opsdialect._frontend.dispatch import function_of
from opsdialect.dialects.ops import activations, declare, reductions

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


def test_the_ops_that_a_page_adds():
    softsign, row, ptp = blocks_of(OF_THE_COMPILER)
    scope, x = {**vars(reductions), **vars(activations)}, np.array([-3.0, 1.0])
    with mock.patch.dict(declare.DECLARATIONS):
        exec(softsign + ptp, scope)
        both = od.jit(lambda x: [function_of(scope[name], "page")(x) for name in ("softsign", "ptp")])(x)
    assert [result.tolist() for result in both] == [[-0.75, 0.5], 4]
    assert list(eval(f"{{{row}}}", vars(references))) == ["softsign"]


def test_our_column_of_the_table_of_gradients():
    text = (ROOT / "docs/gradients.md").read_text(encoding="utf-8")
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
