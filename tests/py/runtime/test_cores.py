"""The default number of threads, under control groups that are laid out in a temporary folder."""

import os
import subprocess
import sys

import pytest

from opsdialect.runtime.native.cores import available_cores

CORES = 64


@pytest.fixture
def process(tmp_path, monkeypatch):
    """Makes a process's folder, from its groups, its mounts as (root, place, type, options), and the groups' files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(CORES), raising=False)

    def lay_out(groups, mounts, files):
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for root, place, kind, options in mounts:
            escaped = str(tmp_path / place).replace(" ", r"\040")
            lines.append(f"30 22 0:26 {root} {escaped} rw,nosuid shared:4 master:2 - {kind} {kind} rw,{options}")
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(os.fsencode(f"{text}\n"))
        return tmp_path

    return lay_out


UNIFIED = ("/", "all groups", "cgroup2", "nsdelegate")


def version_1(folder, running, period=100_000):
    return {f"{folder}/cpu.cfs_quota_us": running, f"{folder}/cpu.cfs_period_us": period}


@pytest.mark.parametrize(
    ("limit", "expected"),
    [("400000 100000", 4), ("150000 100000", 2), ("1000 100000", 1), ("150000 50000", 3), ("9900000 100000", CORES)],
)
def test_a_containers_quota_is_rounded_up_and_adds_no_cores(process, limit, expected):
    assert available_cores(process("0::/", [UNIFIED], {"all groups/cpu.max": limit})) == expected


@pytest.mark.parametrize("limit", ["max 100000", "", "200000", "200000 0", "0 100000", "two 100000", "1 2 3", "\udcff"])
def test_no_limit_or_nonsense_leaves_all_cores(process, limit):
    assert available_cores(process("0::/", [UNIFIED], {"all groups/cpu.max": limit})) == CORES


@pytest.mark.parametrize("tightest", ["", "pods", "pods/a:b", "pods/a:b/c d"])
def test_the_tightest_of_nested_groups_holds(process, tightest):
    limits = {"": "800000", "pods": "max", "pods/a:b/c d": "600000", "pods/other": "100000", tightest: "300000"}
    files = {f"all groups/{group}/cpu.max": f"{limit} 100000" for group, limit in limits.items()}
    assert available_cores(process("0::/pods/a:b/c d", [UNIFIED], files | {"cpu.max": "1 1"})) == 3


@pytest.mark.parametrize(("outer", "inner", "expected"), [(-1, -1, CORES), (-1, 250_000, 3), (500_000, -1, 5)])
def test_version_1_beside_other_controllers(process, outer, inner, expected):
    groups = "4:cpuset:/pinned\n3:cpu,cpuacct:/jobs/mine\n1:name=systemd:/pinned\n0::/pinned"
    mounts = [("/", "set", "cgroup", "cpuset"), ("/", "cpu", "cgroup", "cpu,cpuacct"), UNIFIED]
    files = version_1("cpu/jobs", outer) | version_1("cpu/jobs/mine", inner)
    not_ours = version_1("cpu/pinned", 1000) | version_1("set/jobs", 1000) | {"all groups/jobs/cpu.max": "1 1"}
    assert available_cores(process(groups, mounts, files | not_ours)) == expected


@pytest.mark.parametrize(("group", "expected"), [("/box/1", 7), ("/box/1/job", 2), ("/box/12", CORES), ("/", CORES)])
def test_a_mount_that_shows_only_a_branch(process, group, expected):
    files = version_1("cpu", 700_000) | version_1("cpu/job", 100_000, 50_000)
    assert available_cores(process(f"3:cpu:{group}", [("/box/1", "cpu", "cgroup", "cpu")], files)) == expected


def test_a_process_that_was_moved_out_of_its_namespace(process):
    assert available_cores(process("0::/../other", [UNIFIED], {"all groups/cpu.max": "1 1"})) == CORES


def test_a_system_without_groups(process, tmp_path):
    assert available_cores(tmp_path / "missing") == available_cores(process("nonsense", [UNIFIED], {})) == CORES


STARTING = """
import functools, os, pathlib, sys
from opsdialect.runtime.native import library
os.sched_getaffinity = lambda pid: range(64)
library.available_cores = functools.partial(library.available_cores, pathlib.Path(sys.argv[1]))
print(library.runtime().threads)
"""


def test_the_pool_starts_with_the_quota(process):
    folder = process("0::/", [UNIFIED], {"all groups/cpu.max": "500000 100000"})
    done = subprocess.run([sys.executable, "-c", STARTING, folder], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["5"], done.stderr
