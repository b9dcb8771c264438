"""What mypy makes of code that uses the package: the right types, real mistakes, and no false ones."""

import os
import re
import shutil
import subprocess
import sys

from support import ROOT
from test_manual import OF_THE_COMPILER, PAGES, blocks_of

import opsdialect.typing

PROGRAM = """
import numpy as np
import scipy.sparse

import opsdialect as od
from opsdialect.typing import Array


@od.jit
def loss(x: Array, scale: float) -> Array:
    return od.sum(od.sin(x * scale) ** 2, axis=0)


def step(i: int, carry: tuple[Array, float]) -> tuple[Array, float]:
    return carry[0] + i, carry[1] / 2


class Model:
    @od.jit
    def predict(self, x: np.ndarray) -> np.ndarray:
        return od.tanh(x)


x, A = np.ones(3), od.sparse.eye(3)
arrays: list[Array] = [x, np.float32(1), A, od.asarray(x, device="cuda")]
dense: np.ndarray = A @ x
number = float(od.linalg.norm(scipy.sparse.eye_array(3), axis=(np.int64(0), 1)))
sparse: od.SparseArray = 2 * od.sin(A.T * x)
print(od.sin(A).nnz, od.sin(x).at[0].set(1), np.exp(od.sin(x)).shape)
od.asarray(scipy.sparse.random_array((3, 3), format="csr"))
y = od.zeros((2, 3), np.float32)
y = np.ones(3)
y[0] = od.cond(y[1] > 0, lambda z: z, lambda z: -z, y[2])
od.fori_loop(0, 3, lambda i, total: total + od.sum(x), 0.0)
od.vmap(lambda a, b: a * b, in_axes=(0, None))(x, 2)
od.jit(lambda a: a * 2)(x).anything

reveal_type(loss(x, 2.0))  # Array
reveal_type(1 / od.sqrt(x) + 2.0 * od.sum(x))  # Array
reveal_type(A)  # SparseArray
reveal_type(od.divmod(x, 2))  # tuple[Array, Array]
reveal_type(od.checkpoint(step))  # def (i: int, carry: tuple[Array, float]) -> tuple[Array, float]
reveal_type(od.value_and_grad(loss)(x, 2.0))  # tuple[Array, Any]
reveal_type(od.fori_loop(0, 3, step, (od.zeros(3), 1.0)))  # tuple[Array, float]
reveal_type(Model().predict(x))  # ndarray[tuple[Any, ...], dtype[Any]]

loss(x)  # [call-arg]
od.grad(loss)(x, "large")  # [arg-type]
od.sin("x")  # [arg-type]
od.sum(x, axis=0.5)  # [arg-type]
od.zeros(2.5)  # [arg-type]
od.fori_loop(0, 3, step, "carry")  # [arg-type]
od.sine(x)  # [attr-defined]
"""


def findings_in(folder, unread=()):
    """Mypy's errors and revealed types for the files of a folder. The `unread` packages count as untyped."""
    skipped = ",".join(f"{package}.*" for package in ("llvmlite", *unread))
    (folder / "mypy.ini").write_text(
        "[mypy]\ncheck_untyped_defs = True\nignore_missing_imports = True\nfollow_imports = silent\n"
        f"[mypy-{skipped}]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    command, environment = [sys.executable, "-m", "mypy", "."], os.environ | {"MYPYPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert re.search(r"^(Success|Found)", done.stdout, re.MULTILINE), done.stdout + done.stderr
    return re.findall(r'^(\S+):(\d+): (?:error: (.*)|note: Revealed type is "(.*)")', done.stdout, re.MULTILINE)


def test_types_are_revealed_and_mistakes_are_caught(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    comments = {number: line.partition("  # ")[2] for number, line in enumerate(PROGRAM.split("\n"), 1)}
    found = {
        int(line): error.split()[-1] if error else re.sub(r"\b[\w.]+\.(?=\w)", "", revealed)
        for _, line, error, revealed in findings_in(tmp_path)
    }
    assert found == {number: comment for number, comment in comments.items() if comment}


def test_the_manual_and_the_examples_have_no_errors(tmp_path):
    for page in set(PAGES) - {OF_THE_COMPILER}:
        blocks = (block.lstrip("\n") for block in blocks_of(page))
        (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text("\n".join(blocks), encoding="utf-8")
    for example in (ROOT / "examples").glob("*.py"):
        shutil.copy(example, tmp_path)
    # The stubs of the first two refuse correct calls of their own functions, and the others are slow to read.
    assert findings_in(tmp_path, unread=("scipy", "matplotlib", "torch", "distributed")) == []


def test_the_page_lists_the_types():
    section = (ROOT / "docs/api.md").read_text(encoding="utf-8").partition("## Types")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == sorted(opsdialect.typing.__all__)
