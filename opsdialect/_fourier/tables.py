"""What the transform of one length needs to know. The native code reads it, and so serves every length."""

import functools
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

RADICES = (8, 4, 2, 3, 5, 7)

Kind = Literal["complex", "from_real", "to_real"]
_Vector = TypeVar("_Vector")


class Tables(NamedTuple, Generic[_Vector]):
    """Complex numbers are pairs of reals. A real line is transformed as a complex one of half its length."""

    radices: _Vector
    roots: _Vector
    """All the roots of unity of the complex line."""
    places: _Vector
    """Where the passes leave each element of the result."""
    turns_before: _Vector
    turns_after: _Vector
    """The factors that go between a real line's spectrum and that of the complex line. At most one has any."""


def complex_length(length: int, kind: Kind) -> int:
    return length if kind == "complex" else length // 2


@functools.lru_cache(1024)
def radices_of(length: int, kind: Kind) -> tuple[int, ...]:
    """Empty, if the length has a larger prime factor, or is that of a real line and odd."""
    rest, found = complex_length(length, kind), list[int]()
    for radix in RADICES:
        while rest > 1 and rest % radix == 0:
            found.append(radix)
            rest //= radix
    return tuple(found) if rest == 1 and (kind == "complex" or length % 2 == 0) else ()


def roots_of_unity(count: int) -> NDArray[np.complex128]:
    """`exp(-2j * pi * k / count)`. Whole quarter turns are taken out first, since they need no rounding."""
    quarters, rest = np.divmod(4 * np.arange(count) + count // 2, count)
    roots: NDArray[Any] = np.exp(-0.5j * np.pi * (rest - count // 2) / count)
    return roots * np.array([1, -1j, -1, 1j])[quarters % 4]  # type: ignore[no-any-return]


@functools.lru_cache(32)
def tables_for(length: int, kind: Kind, inverse: bool, dtype: np.dtype[Any]) -> Tables[NDArray[Any]]:
    count, radices = complex_length(length, kind), radices_of(length, kind)
    places = np.arange(count).reshape(radices).T.ravel()
    if inverse:  # it is the same transform, read backwards
        places = places[-np.arange(count)]
    turns = roots_of_unity(length)[: count // 2 + 1]
    turns, none = turns.conj() if inverse else turns, np.empty(0, complex)
    before, after = 1j * turns if kind == "to_real" else none, -1j * turns if kind == "from_real" else none
    roots, before, after = (x.view(float).astype(dtype) for x in (roots_of_unity(count), before, after))
    return Tables(
        np.array(radices), roots, np.append(places, [count] * (kind == "from_real")).astype(int), before, after
    )
