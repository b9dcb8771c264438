"""Time initial value problems, each contestant in its own process. Diffrax is timed if it can be imported."""

import argparse
import importlib.util
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.solves.processes import take_turns

_PEERS = {
    **{f"allen_cahn {side}": "scipy_bdf" for side in (60, 200)},
    **{f"lindblad {spins}": "diffrax_dopri5" for spins in (3, 4, 5)},
}
_MOST_DIFFERENCE = 1e-4


def _row(name: str, peer: str) -> list[str]:
    has_peer = importlib.util.find_spec(peer.partition("_")[0]) is not None
    pythons = dict.fromkeys(["ours", peer][: 1 + has_peer], sys.executable)
    times = take_turns("benchmarks.odes.timing", Path(name), pythons, rounds=1)
    if times.keys() != pythons.keys():
        sys.exit(f"error: {name} could not be measured")
    if not has_peer:
        return [name, "-", milliseconds(times["ours"]["seconds"]), "-", "-", "-"]
    (ours, theirs), (found, expected) = ([times[x][key] for x in pythons] for key in ("seconds", "digest"))
    difference = abs(np.subtract(found, expected)).max() / np.abs(expected).max()
    if not difference < _MOST_DIFFERENCE:
        sys.exit(f"error: {name}: the results differ by {difference:.1e}")
    return [name, peer, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}", f"{difference:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.odes", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what the rows' names begin with; all by default")
    names, table = parser.parse_args().names, [["ms", "peer", "ours", "the peer's", "peer / ours", "difference"]]
    with tempfile.TemporaryDirectory() as folder:
        set_environment(cache=folder)
        for name, peer in _PEERS.items():
            if not names or name.startswith(tuple(names)):
                table.append(_row(name, peer))
                print(*table[-1], file=sys.stderr)
    print(*markdown(table), sep="\n")


if __name__ == "__main__":
    main()
