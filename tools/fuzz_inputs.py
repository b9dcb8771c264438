"""Damages `.mlir` text and sparse structure, and accepts only a result or a diagnostic."""

import contextlib
import functools
import io
import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fuzzing
import numpy as np
import scipy.sparse

import opsdialect as od
from opsdialect._cli import opt
from opsdialect.ir.errors import USER_ERRORS

TOKEN = re.compile(r'"[^"\n]*"|[%@!#^]?[A-Za-z_][\w.]*?(?=x[\d?]|\b(?!\.))|%\d+|\d+\.\d+(?:e[-+]\d+)?|-?\d+|\s+|.')
NUMBERS = [0, 1, -1, 2, 3, 7, 64, 65, -(2**31), 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63), 2**63, 10**30]
WORDS = ["?", "f16", "bf16", "f32", "f64", "i1", "i8", "ui64", "index", "complex<f32>", "true", "[]", '""', "1.5", "\0"]

VECTOR, MATRIX = np.arange(1.0, 5), np.arange(12.0).reshape(3, 4) % 3
SPARSE = scipy.sparse.csr_array(MATRIX)
PROGRAMS: list[tuple[Callable[..., Any], tuple[Any, ...]]] = [
    (od.grad(lambda a, x: od.sum(od.tanh(a @ x) % 0.75, 0)), (MATRIX, VECTOR)),
    (od.grad(lambda a, x: od.abs(od.sin(a * 1j) @ x).sum()), (SPARSE, VECTOR)),
    (lambda a, x: ((a + a.T.T * x) @ a.T).max(1), (SPARSE.tocoo(), VECTOR)),
    (lambda a, i: (a[1:, ::2], a[i], a.at[i].add(1.0), od.pad(a, 1).reshape(6, 5).T), (MATRIX, np.array([2, 0]))),
    (lambda a: (od.concat([a, od.sort(a, 0)], 1).cumsum(1), od.roll(a, 1, 0), od.einsum("ij,kj", a, a)), (MATRIX,)),
    (lambda x: od.scan(lambda c, e: (od.cond(e > 2, od.sin, od.cos, c), c), x[0], x), (VECTOR,)),
    (lambda a, x: od.vmap(lambda row: od.nn.softmax(row * x + od.arange(4)))(a), (MATRIX, VECTOR)),
    (lambda x, i: od.sparse.coo(x, (i, i), (3, 3)).to_csr().to_dense(), (VECTOR, np.array([2, 0, 1, 0]))),
]


@functools.cache
def program_text(number: int, stage: str, dynamic: bool) -> str:
    function, arguments = PROGRAMS[number]
    return str(od.jit(function, dynamic=dynamic).lower(*arguments).mlir(stage))


def damaged(text: str, chance: random.Random) -> str:
    """One small change, which mostly keeps the syntax so as to reach what lies behind the parser."""
    pieces = text.splitlines(keepends=True) if chance.random() < 0.15 else TOKEN.findall(text)
    words = [n for n, piece in enumerate(pieces) if re.search(r"[\w?]", piece)] or [0]
    at = chance.choice(words if chance.random() < 0.9 else range(len(pieces)))
    old = pieces[at]
    if re.fullmatch(r"-?\d+", old):
        new = str(chance.choice(NUMBERS))
    elif old.startswith("ops.") and chance.random() < 0.7:
        new = "ops." + chance.choice(od.__all__)
    else:
        alike = [piece for piece in pieces if piece[0] == old[0]]
        new = chance.choice([*chance.choices(alike, k=4), chance.choice(WORDS), "", old + old])
    everywhere = chance.random() < 0.4  # types then still agree with one another
    return "".join(new if n == at or (everywhere and piece == old) else piece for n, piece in enumerate(pieces)) or " "


def mlir_case(chance: random.Random, describe: Callable[[str], None]) -> str:
    number, stage = chance.randrange(len(PROGRAMS)), chance.choice(4 * ["ops"] + 2 * ["prim"] + ["kernel", "loops"])
    text = program_text(number, stage, dynamic=number < 3 and chance.random() < 0.5)
    original = text.splitlines()
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        text = damaged(text, chance)
    describe(
        f"program {number} as {stage}, with\n" + "\n".join([x for x in text.splitlines() if x not in original][:6])
    )
    with tempfile.TemporaryDirectory() as folder:
        path, messages = Path(folder, "f.mlir"), io.StringIO()
        path.write_text(text)
        try:
            with contextlib.redirect_stderr(messages):
                opt.main([str(path), "-o", f"{folder}/out", "-t", "mlir" if stage in ("ops", "prim") else "llvm"])
        except SystemExit:
            assert re.match(r"(.*:\d+:\d+: )?error: (?!internal)", messages.getvalue()), messages.getvalue()
            return "text refused"
        if stage not in ("ops", "prim"):
            return "text compiled"
        try:
            od.load(path).main(*PROGRAMS[number][1])
        except USER_ERRORS:
            return "call refused"
        except AttributeError as error:
            assert "no public function @main" in str(error)
            return "call refused"
    return "text ran"


@od.jit
def _use(a: Any, x: Any) -> Any:
    return a @ x, (a + a).to_dense(), a.T.to_dense()


def damaged_indices(array: Any, chance: random.Random) -> Any:
    array, kind = (
        array.astype(chance.choice([np.int32, np.int64, np.int64, np.uint64, ">i4", np.int8])),
        chance.random(),
    )
    if kind < 0.7 and array.size:
        array[chance.randrange(array.size)] = np.array(chance.choice(NUMBERS[:-2] + 4 * [0, 1, 2, 3, 4])).astype(
            array.dtype
        )
        return array
    return chance.choice([array[::-1], array[1:], array[:0], np.tile(array, 2), array[None], array + 0.5, array])


def sparse_case(chance: random.Random, describe: Callable[[str], None]) -> str:
    """Whatever is accepted must be the matrix that its parts spell."""
    format = chance.choice(["csr", "coo", "csc"])
    matrix = scipy.sparse.coo_array(MATRIX * [[chance.random() < 0.7 for _ in row] for row in MATRIX]).asformat(format)
    parts = list(matrix.coords) if format == "coo" else [matrix.indices, matrix.indptr]
    for n in chance.choice([[0], [1], [0, 1]]):
        parts[n] = damaged_indices(parts[n], chance)
    road = "scipy" if format == "csc" else chance.choice(["scipy", "constructor", "traced"])
    describe(f"{format} through {road}: {matrix.data!r}, {parts!r}")

    def construct(values: Any, first: Any, second: Any) -> Any:
        if format == "coo":
            return od.sparse.coo(values, (first, second), MATRIX.shape)
        return od.sparse.csr(values, first, second, MATRIX.shape)

    try:
        if road == "scipy":
            vars(matrix).update({"coords": tuple(parts)} if format == "coo" else zip(("indices", "indptr"), parts))
            given = matrix
        else:
            given = (od.jit(construct) if road == "traced" else construct)(matrix.data, *parts)
        product, doubled, transposed = _use(given, VECTOR)
    except USER_ERRORS:
        return "structure refused"
    first, second = (part.astype(np.int64) for part in parts)
    if format != "coo":
        assert second[0] == 0 and len(second) == MATRIX.shape[format == "csc"] + 1
        lines = np.repeat(np.arange(len(second) - 1), np.diff(second))
        first, second = (lines, first[: len(lines)])[:: 1 if format == "csr" else -1]
    expected = scipy.sparse.coo_array((matrix.data[: len(first)], (first, second)), MATRIX.shape).toarray()
    for actual, reference in ((product, expected @ VECTOR), (doubled, 2 * expected), (transposed, expected.T)):
        np.testing.assert_array_equal(actual, reference)
    return "structure ran"


def case(seed: int, describe: Callable[[str], None]) -> str:
    return (mlir_case if seed % 4 else sparse_case)(random.Random(seed), describe)


if __name__ == "__main__":
    fuzzing.main(case, __doc__)
