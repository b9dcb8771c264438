"""Runs seeded cases in a child process, so that a crash or a hang is reported with its seed like any other fault."""

import argparse
import multiprocessing
import os
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection

Case = Callable[[int, Callable[[str], None]], str]
"""Takes a seed and a function to describe its input to. Returns a word for the outcome, or raises."""


def _serve(case: Case, parent: Connection) -> None:
    warnings.simplefilter("ignore")
    while True:
        seed = parent.recv()
        try:
            parent.send(("outcome", case(seed, lambda text: parent.send(("input", text)))))
        except Exception:
            parent.send(("fault", traceback.format_exc(limit=-4)))


class Child:
    def __init__(self, case: Case) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(case, far_end), daemon=True)
        self._process.start()
        far_end.close()

    def run(self, seed: int, patience: float) -> tuple[str, str]:
        """The outcome of a case, and for a fault its input and cause."""
        given = ""
        try:
            self._pipe.send(seed)
            while self._pipe.poll(patience):
                kind, text = self._pipe.recv()
                if kind != "input":
                    return (text, "") if kind == "outcome" else ("fault", f"{given}\n{text}")
                given = text
        except (EOFError, ConnectionError):
            self._process.join()
            return "fault", f"{given}\nthe process ended with status {self._process.exitcode}"
        return "fault", f"{given}\nno answer in {patience} s"

    def end(self) -> None:
        self._process.kill()
        self._process.join()


def main(case: Case, description: str | None, **other_modes: Case) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("seed", type=int, help="of the first case; the others follow it")
    parser.add_argument("seconds", type=float, help="how long to start new cases; 0 runs the one seed")
    parser.add_argument("--cases", type=int, help="stop after this many")
    parser.add_argument("--patience", type=float, default=60, help="seconds before a case counts as hung")
    if other_modes:
        parser.add_argument("--mode", choices=other_modes, help="another kind of case than the usual one")
    options = parser.parse_args()
    case = other_modes.get(vars(options).get("mode"), case)
    os.environ["OPSDIALECT_CACHE_DIR"] = ""
    child, outcomes, start = Child(case), Counter[str](), time.monotonic()
    while not outcomes or (time.monotonic() - start < options.seconds and outcomes.total() != options.cases):
        seed = options.seed + outcomes.total()
        outcome, report = child.run(seed, options.patience)
        outcomes[outcome] += 1
        if report:
            print(f"=== seed {seed}\n{report}", flush=True)
            child.end()  # its memory may be damaged
            child = Child(case)
    child.end()
    print(f"{outcomes.total()} cases in {time.monotonic() - start:.0f} s: {dict(outcomes)}")
    raise SystemExit(1 if outcomes["fault"] else 0)
