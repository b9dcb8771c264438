"""How many cores the process can keep busy.

A container usually sees all of its host's cores, and is paused once it has spent its quota of their time. Python's own
counts ignore that quota, so it is read here from Linux's control groups.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_THIS_PROCESS = Path("/proc/self")
# By the type of file system, the files that hold microseconds of running and the period in which they may be spent.
_QUOTA_FILES = {"cgroup2": ("cpu.max",), "cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def available_cores(process: Path = _THIS_PROCESS) -> int:
    """Those that it may run on, or fewer under a quota. A part of a core counts as one."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min([allowed, *(_quota(folder, kind) for folder, kind in _groups(process))]))


def _groups(process: Path) -> Iterator[tuple[Path, str]]:
    """The folder of the process's group and of each visible group around it, since all their quotas hold."""
    memberships = re.findall(r"^\d+:([^:]*):(/.*)$", _text(process / "cgroup"), re.MULTILINE)
    mounts = re.findall(
        r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$", _text(process / "mountinfo"), re.MULTILINE
    )
    for root, place, kind, options in mounts:
        # Version 1 has a tree for each controller, and version 2 one tree, whose list of controllers is empty.
        wanted = "cpu" if kind == "cgroup" else ""
        if wanted and wanted not in options.split(","):
            continue
        for controllers, path in memberships:
            group, shown = PurePosixPath(path), _unescaped(root)
            # A mount may show only a branch of the tree, and that need not be the process's.
            if wanted in controllers.split(",") and group.is_relative_to(shown):
                inside = group.relative_to(shown)
                if ".." not in inside.parts:
                    yield from ((Path(_unescaped(place), each), kind) for each in (inside, *inside.parents))


def _quota(folder: Path, kind: str) -> float:
    """In cores. No limit is spelled `max` or -1, or by having no such file."""
    try:
        running, period = (int(word) for name in _QUOTA_FILES[kind] for word in _text(folder / name).split())
    except ValueError:
        return math.inf
    return running / period if running > 0 and period > 0 else math.inf


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _unescaped(field: str) -> str:
    """The list of mounts writes a space in a path as its octal code."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)
