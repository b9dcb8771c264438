"""Each contestant runs in a process of its own: a `script` that takes its name and a saved matrix, and prints JSON."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

Times = dict[str, dict[str, Any]]


def _run(script: str, python: str, contestant: str, path: Path) -> dict[str, Any]:
    done = subprocess.run([python, "-m", script, contestant, path], capture_output=True, text=True)
    if done.returncode:
        print(f"{path.stem}: {contestant} failed: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
    return {} if done.returncode else json.loads(done.stdout.splitlines()[-1])


def take_turns(script: str, path: Path, pythons: dict[str, str], rounds: int) -> Times:
    """Each one's best times. The first is ours."""
    _run(script, sys.executable, next(iter(pythons)), path)  # it fills the code cache
    best: Times = {}
    for contestant in list(pythons) * rounds:
        found = _run(script, pythons[contestant], contestant, path)
        best[contestant] = {key: min(x, best.get(contestant, {}).get(key, x)) for key, x in found.items()}
    return {contestant: found for contestant, found in best.items() if found}


def expect_same_gradients(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    if not np.allclose(ours["digest"], theirs["digest"], 1e-6, 0):
        sys.exit(f"error: the gradients differ: {ours['digest']} and {theirs['digest']}")
