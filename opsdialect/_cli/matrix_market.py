"""Matrix Market files, through SciPy's reader.

That reader takes `1,5` for 1, skips what is left of a line, pads a short file, and ends the process on several inputs.
So it only gets a file whose lines are what the header announces.
"""

import codecs
import gzip
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

_COMMENTS_AND_SIZES = re.compile(rb"(?:\s*+%.*)*+\s*+.*\n")
_INDEX = (rb"\d+",)
_INTEGER = (rb"[-+]?\d+",)
_REAL = (rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d+)?|inf(?:inity)?|nan)",)
_FIELDS = {
    "pattern": ((), "nothing more"),
    "integer": (_INTEGER, "an integer"),
    "unsigned-integer": (_INTEGER, "an integer"),
    "complex": (_REAL * 2, "a real and an imaginary part"),
}
_SHOWN_BYTES = 60


def read_matrix_market(path: Path) -> Any:
    import scipy.io

    data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    data = data.removeprefix(codecs.BOM_UTF8) + b"\n"  # it overruns a last line that ends in a space
    rows, columns, entries, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(data))
    if symmetry != "general" and rows != columns:
        raise ValueError(f"a {symmetry} matrix is square, not {rows} x {columns}")
    if symmetry != "general" and layout == "array":
        entries = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    _check_lines(data, entries, layout, field)
    if layout == "array" and not entries:
        return np.zeros((rows, columns), {"complex": complex, "real": float}.get(field, int))
    matrix = scipy.io.mmread(io.BytesIO(re.sub(rb"(?<=\s)\+", b"", data)), spmatrix=False)
    if symmetry != "general" and layout == "coordinate" and _repeats_off_the_diagonal(matrix):
        raise ValueError(f"a {symmetry} file lists only one triangle, but this has an entry twice")
    return matrix


def _check_lines(data: bytes, entries: int, layout: str, field: str) -> None:
    words, expected = _FIELDS.get(field, (_REAL, "a real number"))
    if layout == "coordinate":
        words, expected = _INDEX * 2 + words, f"a row, a column and {expected}"
    entry = rb"[ \t]++".join(words)
    header = _COMMENTS_AND_SIZES.match(data)
    start = header.end() if header else 0
    good = re.compile(rb"(?:\s*+" + entry + rb"[ \t\r]*+\n)*+\s*+", re.IGNORECASE).match(data, start)
    if good and (end := good.end()) < len(data):
        number, line = data.count(b"\n", 0, end) + 1, data[end : end + _SHOWN_BYTES].partition(b"\n")[0]
        raise ValueError(f"line {number}: expected {expected}, got {line.decode(errors='replace').strip()!a}")
    if (count := re.subn(rb"\S.*", b"", data[start:])[1]) != entries:
        raise ValueError(f"expected {entries} entries, got {count}")


def _repeats_off_the_diagonal(matrix: Any) -> bool:
    below = matrix.row > matrix.col
    order = np.lexsort((matrix.row[below], matrix.col[below]))
    return bool(((np.diff(matrix.row[below][order]) == 0) & (np.diff(matrix.col[below][order]) == 0)).any())
