"""The on-disk cache of machine code."""

import os
import subprocess
import sys

import pytest

from opsdialect.runtime.native import cache

PROGRAM = """
import sys
import numpy as np
import opsdialect as od

A = od.sparse.csr(np.array([1.0, 2.0, 3.0]), np.array([0, 1, 1]), np.array([0, 2, 3]), (2, 2))
f = od.jit(lambda A, x, i: (A.T @ x + (A + A.T) @ x)[i])
print(f(A, np.array([1.0, 10.0]), np.array([1, 0])).tolist())
try:
    f(A, np.array([1.0, 10.0]), np.array([2, 0]))
except IndexError:
    print("refused")
print("opsdialect.lowering.binary" in sys.modules)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OPSDIALECT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_second_process_runs_without_the_compiler(folder):
    def run(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True).splitlines()

    assert run("1") == ["[94.0, 23.0]", "refused", "True"]
    assert run("2") == ["[94.0, 23.0]", "refused", "False"]


def test_each_key_is_built_once(folder):
    assert [cache.cached(key, lambda n=n: n) for n, key in enumerate("abab")] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"old", b"odd")]
)
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cache.cached("key", lambda: "old")
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.cached("key", lambda: "new") == "new"
    assert cache.cached("key", lambda: "newer") == "new"


def test_a_folder_that_others_can_write_is_neither_read_nor_written(folder):
    cache.cached("key", lambda: "old")
    folder.chmod(0o777)
    assert [cache.cached(key, lambda: "new") for key in ("key", "other")] == ["new", "new"]
    assert len(entries(folder)) == 1


@pytest.mark.parametrize("blocked", ["folder", "shelves"])
def test_a_folder_that_cannot_be_written_turns_it_off(folder, blocked):
    if blocked == "folder":  # files stand in the way, since permissions do not hold the superuser back
        folder.touch()
    else:
        folder.mkdir(mode=0o700)
        for shelf in range(cache._SHELVES):
            (folder / f"{shelf:x}").touch()
    assert [cache.cached("key", lambda n=n: n) for n in range(2)] == [0, 1]


def test_the_size_stays_bounded(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES_ON_A_SHELF", 2500)
    for number in range(100):
        cache.cached(str(number), lambda: bytes(1000))
    assert 0 < sum(entry.stat().st_size for entry in entries(folder)) <= 2500 * cache._SHELVES


def test_an_entry_too_large_to_keep_evicts_nothing(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SHELVES", 1)
    monkeypatch.setattr(cache, "_MOST_BYTES_ON_A_SHELF", 2500)
    cache.cached("small", lambda: "old")
    os.utime(*entries(folder), (0, 0))
    assert cache.cached("large", lambda: bytes(3000)) == bytes(3000)
    assert cache.cached("small", lambda: "new") == "old"
