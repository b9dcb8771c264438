"""The machine's tuning numbers, and where they come from."""

from dataclasses import replace

import numpy as np
import pytest
from support import assert_identical, random_sparse, whole_numbers

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.executable import Executable
from opsdialect.lowering import machine
from opsdialect.lowering.machine import caches_in, machine_named
from opsdialect.lowering.tuning import Caches
from opsdialect.runtime.native.library import runtime

SMALL = Caches(line=128, second_level=128 << 10, last_level=128 << 10)


def list_caches(folder, *caches):
    for number, values in enumerate(caches):
        (folder / f"index{number}").mkdir()
        for name, value in zip(("level", "type", "size", "coherency_line_size"), values):
            (folder / f"index{number}" / name).write_text(f"{value}\n")
    return folder


@pytest.fixture
def have_caches(monkeypatch):
    def pretend(caches):
        monkeypatch.setattr(machine, "caches_in", lambda folder: caches)
        machine_named.cache_clear()

    yield pretend
    machine_named.cache_clear()


def test_caches_are_read_as_linux_lists_them(tmp_path):
    listed = (
        (1, "Data", "48K", 64),
        (1, "Instruction", "32K", 64),
        (2, "Unified", "1280K", 64),
        (3, "Unified", "9216K", 64),
    )
    assert caches_in(list_caches(tmp_path, *listed)) == Caches(64, 1280 << 10, 9 << 20)


@pytest.mark.parametrize(
    "listed",
    [[], [(2, "Unified")], [(2, "Unified", "many", 64)], [(2, "Unified", "0K", 64)], [(2, "Unified", "512K", 0)]],
)
def test_a_list_that_cannot_be_true_gives_the_defaults(tmp_path, listed):
    assert caches_in(list_caches(tmp_path, *listed)) == Caches()


@pytest.mark.parametrize(("kibibytes", "points"), [(256, 4096), (768, 8192), (1024, 16384), (16384, 16384)])
def test_tiles_shrink_with_the_second_level(kibibytes, points):
    assert replace(machine_named("avx2"), caches=Caches(second_level=kibibytes << 10)).tiles.points == points


def test_other_caches_give_other_code_and_the_same_results(rng, have_caches, monkeypatch, tmp_path):
    runtime()  # built first, since it would be an entry too
    monkeypatch.setenv("OPSDIALECT_CACHE_DIR", str(tmp_path / "cache"))
    matrix = random_sparse(rng, (300, 300), np.float32, draw=whole_numbers)
    arguments = od.asarray(matrix), (x := whole_numbers(rng, (300, 200), np.float32))
    text = od.jit(lambda A, x: (A @ x, x.sum(0), -x)).lower(*arguments).mlir()
    codes = set()
    for caches in (Caches(), SMALL, Caches()):
        have_caches(caches)
        results = Executable(source.parse(text, "f.mlir"), "main")(arguments)
        for actual, expected in zip(results, (matrix @ x, x.sum(0), -x), strict=True):
            assert_identical(actual, expected)
        codes.add(od.jit(lambda x: -x).lower(x).mlir("loops"))
    assert len(codes) == 2
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 2
