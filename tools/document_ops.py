"""Write docs/ops.md by trying each declared op's type rule and derivative.

The errors come from op_errors.json. An op that is missing there, or is named on the command line, is measured first.
It runs document_api.py too, so that a new op needs only this command.
"""

import argparse
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import document_api
import numpy as np
from ml_dtypes import bfloat16

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests/py"))  # the references and examples are those of the tests

from measure_errors import DTYPES, MEASURED, measure  # noqa: E402
from op_examples import MATRIX, accepts, call_of, draw, takes  # noqa: E402

import opsdialect as od  # noqa: E402
from opsdialect import source  # noqa: E402
from opsdialect.dialects.ops.declare import DECLARATIONS  # noqa: E402
from opsdialect.dialects.ops.pointwise import Pointwise  # noqa: E402
from opsdialect.transforms.rebuild import functions_of  # noqa: E402

PAGE, ERRORS = ROOT / "docs/ops.md", ROOT / "tools/op_errors.json"

GROUPS = {
    "bool": [bool],
    "int": [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)],
    "float": [np.float16, bfloat16, np.float32, np.float64],
    "complex": [np.complex64, np.complex128],
}

INTRODUCTION = """\
# Ops

`python tools/document_ops.py` writes this page from the declarations. See also [Adding an op](adding-an-op.md).

An op named `sin` is `ops.sin` in a `.mlir` file. In Python it is `od.sin`, or the function shown; one that is marked
`ops.` is reached through a method, an operator or a function of another name.

- **Dtypes** are those that the op takes for its data, or that it makes if it takes none. `int` is signed and unsigned
  integers of 8 to 64 bits. `float` is float16, bfloat16, float32 and float64. Results promote as in NumPy 2.
- **Sparse** lists the formats that an operand may have. An elementwise op takes them only where zero stays zero.
- **Derivative** is `yes` where forward and reverse derivatives exist, or else names the one mode that does.
  It is `zero` where a floating result is piecewise constant, and `complex` where that holds only for real operands.
  An op with no floating operand or result has none.

float16 and bfloat16 are stored in 16 bits and computed in float32. bfloat16 needs `pip install '.[bfloat16]'`.
It promotes as float16 does, and the two meet in float32."""

ABOUT_ERRORS = """\
## Worst measured errors

Each cell gives the error of the value, then that of the first derivatives, against mpmath and rounded up. They are the
worst of 2000 real or about 1200 complex seeded points, spread over all exponents and near zeros, poles and cuts: a
sample, not a bound. They were measured on an x86-64 CPU with FMA.
A cell with one figure gives the value's error only. `python tools/document_ops.py --all` measures them again.

Real values are in ulps. Complex values and all derivatives are in eps, relative to the true result's modulus.
For `od.nn` and the complex `pow` they are in eps of |f| + |x f'|, f being the quantity computed. Results that overflow
or are subnormal do not count.

The [special functions](special.md) are in eps of |f| + |x f'| too, with a term for each operand, at some hundreds of
points over their domains. Those that SciPy computes have its errors, and are not listed."""


def python_name(name: str) -> str:
    modules = {"od": od, "od.nn": od.nn, "od.linalg": od.linalg, "od.sparse": od.sparse, "od.random": od.random}
    namespace = DECLARATIONS[name].namespace
    if namespace is not None:
        return ".".join(filter(None, ["od", namespace, name]))
    return next((f"{prefix}.{name}" for prefix, module in modules.items() if name in module.__all__), f"ops.{name}")


def dtypes_of(name: str) -> str:
    _, data = call_of(name, float)
    if not data and "dtype" not in DECLARATIONS[name].signature.parameters:
        return ""
    words = []
    for word, group in GROUPS.items():
        taken = [np.dtype(dtype).name for dtype in group if takes(name, dtype)]
        words += [word] if len(taken) == len(group) else taken
    if not words:
        raise ValueError(f"{name} needs a row in tests/py/op_examples.py")
    return "all" if words == list(GROUPS) else ", ".join(words)


def formats_of(name: str) -> str:
    rng, dtype = np.random.default_rng(0), float if takes(name, float) else np.int32
    call, data = call_of(name, dtype)

    def is_taken(format: str) -> bool:
        """In one operand with dense or scalar others, or in all."""
        plain = [draw(rng, operand, dtype) for operand in data]
        sparse = {n: draw(rng, x, dtype, format) for n, x in enumerate(data) if x.shape == MATRIX.shape}
        tries = [[sparse[n] if n == chosen else x for n, x in enumerate(plain)] for chosen in sparse]
        tries += [[sparse[n] if n == chosen else 2 for n in range(len(data))] for chosen in sparse]
        tries += [[sparse.get(n, x) for n, x in enumerate(plain)]] if len(sparse) > 1 else []
        return any(accepts(call, *arrays) for arrays in tries)

    return ", ".join(format.upper() for format in ("csr", "coo") if is_taken(format))


def flows(derive: Callable, primals: Sequence, seeds: Sequence) -> bool | None:
    """Whether the seeds reach a result of `derive`; None if that mode is refused."""
    try:
        text = od.jit(derive).lower(seeds, primals).mlir("prim")
    except TypeError:
        return None
    (function,) = functions_of(source.parse(text, "derivative.mlir"))
    return any(seed.first_use for seed in function.args[: len(seeds)])


def derivative_in(name: str, dtype: type) -> str:
    call, data = call_of(name, dtype)
    primals, floating = tuple(draw(np.random.default_rng(0), x, dtype) for x in data), []

    def results(*operands):
        return [y for y in call(*operands) if y.dtype.kind in "fc"]

    def reverse(seeds, primals):
        values, pullback = od.vjp(results, *primals)
        return pullback([(value * seeds[0]).astype(value.dtype) for value in values])

    if not data or not accepts(lambda *operands: floating.extend(results(*operands)), *primals) or not floating:
        return ""
    tangents = tuple(draw(np.random.default_rng(1), x, dtype) for x in data)
    modes = {
        "forward": flows(lambda seeds, primals: od.jvp(results, primals, seeds)[1], primals, tangents),
        "reverse": flows(reverse, primals, [np.array(1.0)]),
    }
    working = [mode for mode, outcome in modes.items() if outcome]
    return "yes" if len(working) == 2 else working[0] if working else "zero" if False in modes.values() else ""


def derivative_of(name: str) -> str:
    real = derivative_in(name, float)
    return "complex" if real == "zero" and derivative_in(name, complex) == "yes" else real


def table(*rows: list[str]) -> Iterator[str]:
    heading, *body = rows
    for row in (heading, ["---"] * len(heading), *body):
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"


def op_row(name: str) -> list[str]:
    summary = " ".join((inspect.getdoc(DECLARATIONS[name].body) or "").partition("\n\n")[0].split())
    return [f"`{python_name(name)}`", dtypes_of(name), formats_of(name), derivative_of(name), summary]


def error_row(name: str, errors: dict[str, dict[str, float]]) -> list[str]:
    cells = (" / ".join(f"{error:.1f}" for error in errors.get(dtype, {}).values()) for dtype in DTYPES)
    return [f"`{python_name(name)}`", *cells]


def page(errors: dict) -> str:
    lines = [INTRODUCTION]
    for title, is_elementwise in (("Elementwise ops", True), ("Other ops", False)):
        names = sorted(name for name, op in DECLARATIONS.items() if isinstance(op, Pointwise) == is_elementwise)
        lines += [
            "",
            f"## {title}",
            "",
            *table(["Op", "Dtypes", "Sparse", "Derivative", "Meaning"], *map(op_row, names)),
        ]
    lines += ["", ABOUT_ERRORS, "", *table(["Op", *DTYPES], *(error_row(name, errors[name]) for name in MEASURED))]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="an op whose errors to measure again")
    parser.add_argument("--all", action="store_true", help="measure the errors of all ops again")
    args = parser.parse_args()
    if unknown := set(args.ops) - set(MEASURED):
        parser.error(f"no mpmath reference for {', '.join(sorted(unknown))}")
    errors = json.loads(ERRORS.read_text())
    for name in MEASURED:
        if args.all or name in args.ops or name not in errors:
            errors[name] = measure(name)
            print(name, errors[name], flush=True)
            rows = (f"  {json.dumps(name)}: {json.dumps(errors[name])}" for name in MEASURED if name in errors)
            ERRORS.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    PAGE.write_text(page(errors))
    document_api.main()


if __name__ == "__main__":
    main()
