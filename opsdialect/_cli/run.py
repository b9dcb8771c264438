"""`opsdialect-run`: compile a function of a `.mlir` file, and call it on files and numbers."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import opsdialect
from opsdialect import source
from opsdialect._arrays.arguments import Argument, spec_of_argument
from opsdialect._arrays.device_array import DEVICES
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._cli.diagnostics import Diagnostics, refuse_usage, with_a_message
from opsdialect._cli.files import read_array, write_results
from opsdialect._frontend.load import LoadedModule, conform
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import Number
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import Spec
from opsdialect.ir.syntax import position_of

_MOST_SHOWN = 24


def _parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("opsdialect-run", description="Compile a function of a .mlir file and call it.")
    parser.error = refuse_usage  # type: ignore[method-assign]
    parser.add_argument("file", metavar="FILE", help="a .mlir file")
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="*", default=[], help="a .npy, .npz, .mtx or .mtx.gz file, or a number"
    )
    parser.add_argument("--entry", default="main", help="the function to call (default: main)")
    parser.add_argument("--device", default="cpu", choices=DEVICES, help="where to run it (default: cpu)")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, help="write result0.npy, result1.npz, ... there")
    parser.add_argument("--version", action="version", version=f"opsdialect-run {opsdialect.__version__}")
    # argparse takes -1e3 and -2j for options, but nothing that begins with a space.
    return parser.parse_intermixed_args(
        [f" {word}" if word.startswith("-") and _number(word) is not None else word for word in words]
    )


def _number(word: str) -> Number | None:
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    for kind in (int, float, complex):
        with suppress(ValueError):
            return kind(word)
    return None


def _argument(word: str, wanted: Spec) -> Argument:
    number = _number(word)
    if type(number) is int and dtypes.is_inexact(wanted.dtype):
        number = float(word)  # which keeps the sign of -0, and takes more than 64 bits
    given = read_array(Path(word), len(wanted.shape)) if number is None else number
    if dtypes.is_bfloat16(wanted.dtype) and isinstance(given, np.ndarray) and given.dtype == np.dtype("V2"):
        given = given.view(wanted.dtype)  # NumPy saves bfloat16 as bare pairs of bytes
    try:
        return conform(given, wanted)
    except MemoryError:
        raise MemoryError(f"there is not enough memory to convert {spec_of_argument(given)} to {wanted}") from None


def _summary(result: Any) -> str:
    values = result.values if isinstance(result, SparseArray) else np.asarray(result)
    heading = str(spec_of_argument(result if isinstance(result, SparseArray) else values))
    if not values.ndim:
        return f"{heading} = {values[()]!s}"
    entries = f", {result.nnz} entries" if isinstance(result, SparseArray) else ""
    shown = np.array2string(values, threshold=_MOST_SHOWN, edgeitems=2, max_line_width=100, prefix="  ")
    return f"{heading}{entries} =\n  {shown}"


def _run(args: argparse.Namespace, diagnostics: Diagnostics) -> None:
    text = source.read_text(Path(args.file))
    diagnostics.refer_to(args.file, text)
    function = LoadedModule(text, args.file)._function_named(args.entry.removeprefix("@"), ValueError)
    parameters = function._parameters
    if len(args.inputs) != len(parameters):
        message = f"@{function.__name__} takes the inputs ({', '.join(map(str, parameters))}), got {len(args.inputs)}"
        raise located(TypeError(message), position_of(function._function))

    arguments = []
    for position, (word, wanted) in enumerate(zip(args.inputs, parameters)):
        try:
            arguments.append(_argument(word, wanted))
        except USER_ERRORS as error:
            raise located(with_a_message(error), f"input {position} ({word.strip()})") from None
    results = function._run(arguments, args.device)

    if args.output is not None:
        write_results(args.output, results)
    for position, result in enumerate(results):
        print(f"result{position}: {_summary(result)}")


def main(argv: Sequence[str] | None = None) -> None:
    diagnostics = Diagnostics()
    with diagnostics.exit_on_error():
        _run(_parse_arguments(sys.argv[1:] if argv is None else argv), diagnostics)
