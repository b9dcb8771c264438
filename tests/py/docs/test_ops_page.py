"""docs/ops.md says what the declarations and the measured errors say."""

import importlib
import json

import pytest
from support import ROOT


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("document_ops")


def test_the_page_is_up_to_date(tool):
    errors, advice = json.loads(tool.ERRORS.read_text()), "run python tools/document_ops.py"
    assert sorted(errors) == tool.MEASURED, advice
    assert tool.PAGE.read_text() == tool.page(errors), advice


@pytest.mark.parametrize(
    "row",
    [
        ["`od.sin`", "all", "CSR, COO", "yes"],
        ["`od.cos`", "all", "", "yes"],
        ["`od.floor`", "bool, int, float", "CSR, COO", "zero"],
        ["`od.sign`", "int, float, complex", "CSR, COO", "complex"],
        ["`od.bitwise_invert`", "bool, int", "", ""],
        ["`od.while_loop`", "all", "CSR, COO", "yes"],
    ],
    ids=lambda row: row[0],
)
def test_the_tool_finds_what_an_op_offers(tool, row):
    assert tool.op_row(row[0].strip("`").removeprefix("od."))[:4] == row
