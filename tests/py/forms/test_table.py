"""Every compiled form is compared with the library's own function, by the rows of one table.

Each row is compiled for one dtype, and a sample of the rows in each further way. With OPSDIALECT_TEST_ALL=1 every
row is tried in every way for every dtype.
"""

import zlib

import pytest
from support import IS_THOROUGH
from table import TABLE, WAYS, applies

from opsdialect._forms.registry import forms_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::numpy.exceptions.ComplexWarning")

ROWS = [row for rows in TABLE.values() for row in rows]
AT_ONCE = 12
SAMPLES = {"empty": 5, "dynamic": 2, "dynamic-empty": 1, "vmap": 3, "grad": 8, "sharing": None}


@pytest.fixture(autouse=True)
def _verified_only_if_thorough(monkeypatch):
    if not IS_THOROUGH:
        monkeypatch.delenv("OPSDIALECT_VERIFY")


def lot(*words):
    """It stays the same when other rows come and go."""
    return zlib.crc32(" ".join(words).encode())


def check(way, dtype, rows):
    """Many rows share a compilation, so after a failure each is tried alone, for an error that names it."""
    for start in range(0, len(rows), AT_ONCE):
        try:
            WAYS[way][0](rows[start : start + AT_ONCE], dtype)
        except Exception:
            for row in rows[start : start + AT_ONCE]:
                try:
                    WAYS[way][0]([row], dtype)
                except Exception as error:
                    error.add_note(f"in the row {row.text}, {way}, for {dtype}")
                    raise error from None
            raise


def test_every_form_for_dense_arrays_has_a_row():
    """Sparse matrices, distributions and solvers have tables of their own."""
    named = {name for row in ROWS for name in row.names}
    named |= {f"numpy.ufunc.{name.rpartition('.')[2]}" for name in named if name.count(".") == 2}
    dense = {name for name in forms_of("scipy") if name.split(".")[1] in ("fft", "linalg", "signal", "special")}
    assert sorted((forms_of("numpy").keys() | dense) - named) == []


@pytest.mark.parametrize("family", TABLE)
def test_values(family):
    chosen = {}
    for row in TABLE[family]:
        cases = [(way, dtype) for way in ("traced", "mixed") for dtype in WAYS[way][1] if applies(row, way, dtype)]
        is_gone = not row.exists or "versions" in row.exceptions
        assert cases or is_gone, f"the library raises for every dtype: {row.text}"
        for case in cases if IS_THOROUGH else sorted(cases, key=lambda case: lot(row.text, *case))[:1]:
            chosen.setdefault(case, []).append(row)
    for (way, dtype), rows in chosen.items():
        check(way, dtype, rows)


@pytest.mark.parametrize(("way", "count"), SAMPLES.items())
def test_other_ways(way, count):
    """The sample is of rows with several calls, since the ops behind the others have tests of their own."""
    for dtype in WAYS[way][1][: None if IS_THOROUGH else 1]:
        rows = [row for row in ROWS if applies(row, way, dtype)]
        if count and not IS_THOROUGH:
            rows = sorted((row for row in rows if row.text.count("np.") > 1), key=lambda row: lot(row.text, way))[
                :count
            ]
        check(way, dtype, rows)
