"""How SciPy would store a sparse array that we hold row by row, which `indices` and `isinstance` depend on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FORMATS = ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")

_TRANSPOSED = {"csc": "csr", "csr": "csc"}
_TRANSPOSITIONS = {"matrix_transpose", "permute_dims", "swapaxes", "transpose"}


class Storage(NamedTuple):
    format: str
    in_row_order: bool = False
    """Whether SciPy's `data` would surely be in the order of ours."""
    hides_zeros: bool = False
    """Whether SciPy would have dropped its zeros. They stay for their derivatives, but `data` and its kin skip them."""


def storage_in(format: str) -> Storage:
    """That of a matrix of which only the format is known."""
    return Storage(format, format == "csr")


def storage_after(name: str, stored: Sequence[Storage], params: Mapping[str, Any]) -> Storage:
    """That of the result of an op, whose sparse operands have the given ones."""
    first, hides_zeros = stored[0], any(storage.hides_zeros for storage in stored)
    if name == "to_coo":
        return first._replace(format="coo")
    if name == "to_csr":
        format = "csr"
    elif name in _TRANSPOSITIONS and params.get("axes") != (0, 1):
        format = _TRANSPOSED.get(first.format, first.format)
    elif len(stored) > 1:
        stays = first.format in ("bsr", "csc") or {storage.format for storage in stored} == {"dia"}
        format = first.format if stays else "csr"
    else:
        return first
    return Storage(format, format == "csr", hides_zeros)
