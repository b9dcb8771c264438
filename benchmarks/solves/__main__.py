"""Time direct sparse solves, each contestant in its own process."""

import argparse
import sys
import tempfile
from pathlib import Path

import scipy.sparse

from benchmarks.measure import set_environment
from benchmarks.report import markdown, milliseconds
from benchmarks.solves.problems import problems
from benchmarks.solves.processes import Times, expect_same_gradients, take_turns

_LIBRARIES = ("pardiso", "cholmod", "mumps")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.solves", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what the rows' names begin with; all by default")
    parser.add_argument("--matrices", type=Path, metavar="DIR", help="also factorise the square .mtx files there")
    parser.add_argument("--peer-python", metavar="EXE", help="a Python with mkl, scikit-sparse and python-mumps")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the unknowns")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep each one's best times")
    return parser.parse_args()


def _gradient_row(times: Times) -> list[str]:
    ours, theirs = times["gradient_ours"], times["gradient_scipy"]
    expect_same_gradients(ours, theirs)
    ratios = (f"{theirs['seconds'] / ours[key]:.2f}" for key in ("seconds", "first"))
    return [
        *(milliseconds(x["seconds"]) for x in (ours, theirs)),
        *ratios,
        *(f"{x['bytes'] / 1e6:.0f}" for x in (ours, theirs)),
    ]


def _factorisation_row(times: Times) -> list[str]:
    ours, *peers = (times.get(f"factorise_{name}", {}).get("seconds") for name in ("ours", *_LIBRARIES))
    ratio = f"{min(filter(None, peers)) / ours:.2f}" if any(peers) else "-"
    return [*map(milliseconds, (ours, *peers)), ratio, f"{times['logdet_ours']['seconds'] / ours:.2f}"]


def main() -> None:
    options = _options()
    gradients = [["ms", "ours", "SciPy", "SciPy / ours", "SciPy / our first call", "our MB", "SciPy's MB"]]
    factorisations = [["ms to factorise", "ours", *_LIBRARIES, "fastest / ours", "slogdet with gradient / ours"]]
    generated = problems(None, options.scale)
    with tempfile.TemporaryDirectory() as folder:
        set_environment(cache=str(Path(folder, "cache")))
        for name, build in problems(options.matrices, options.scale).items():
            if options.names and not name.startswith(tuple(options.names)):
                continue
            scipy.sparse.save_npz(
                path := Path(folder, f"{name}.npz"), scipy.sparse.csr_array(build()).sorted_indices(), False
            )
            own = ["gradient_ours", "gradient_scipy"] * (name in generated) + ["factorise_ours", "logdet_ours"]
            peers = {f"factorise_{library}": options.peer_python for library in _LIBRARIES if options.peer_python}
            times = take_turns(
                "benchmarks.solves.timing", path, dict.fromkeys(own, sys.executable) | peers, options.rounds
            )
            if not times.keys() >= {*own}:
                sys.exit(f"error: {name} could not be measured")
            gradients += [[name, *_gradient_row(times)]] if name in generated else []
            factorisations.append([name, *_factorisation_row(times)])
            print(*factorisations[-1], file=sys.stderr)
    print(*markdown(gradients), "", *markdown(factorisations), sep="\n")


if __name__ == "__main__":
    main()
