"""The package's files import each other in no large circle, and an installation holds them all."""

import tomllib

import grimp
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from support import ROOT

MOST_IN_A_CIRCLE = 3


@pytest.fixture(scope="module")
def imports():
    """Those inside functions and under TYPE_CHECKING count too."""
    return grimp.build_graph("opsdialect", cache_dir=None)


def source_files():
    """By their paths in the package. `opsdialect/runtime` is a link, which a search does not follow."""
    inside = (path.relative_to(ROOT) for path in (ROOT / "opsdialect").rglob("*.py"))
    linked = ("opsdialect" / path.relative_to(ROOT) for path in (ROOT / "runtime").rglob("*.py"))
    return {*inside, *linked}


def test_the_graph_of_imports_has_every_file(imports):
    assert imports.modules == {
        ".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in source_files()
    }


def test_no_circle_of_imports_has_more_than_three_files(imports):
    modules = np.array(sorted(imports.modules))
    edges = [np.isin(modules, list(imports.find_modules_directly_imported_by(module))) for module in modules]
    count, labels = connected_components(np.array(edges), connection="strong")
    circles = (modules[labels == label].tolist() for label in range(count))
    assert [circle for circle in circles if len(circle) > MOST_IN_A_CIRCLE] == []


def test_pyproject_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(path.parent.parts) for path in source_files()}
