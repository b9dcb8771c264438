"""Calling the routines of `native/`. They are imported, with the compiler, only if the code cache lacks them."""

import importlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from opsdialect.lowering.machine import machine_named
from opsdialect.runtime import collector
from opsdialect.runtime.native.cache import cached
from opsdialect.runtime.native.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.native.llvm import compiling
from opsdialect.runtime.program import Binary, Program

_programs: dict[Hashable, Program] = {}


def run(name: str, *arguments: Any, **options: Hashable) -> tuple[Any, ...]:
    """The results of the function `name`, such as "symbolic.column_counts"."""
    return run_in(f"{__package__}.native", name, *arguments, **options)


def _leaves(arguments: Sequence[Any]) -> list[Any]:
    return [x for argument in arguments for x in (_leaves(argument) if isinstance(argument, tuple) else [argument])]


def run_in(package: str, name: str, *arguments: Any, **options: Hashable) -> tuple[Any, ...]:
    """The arguments are vectors, integers, and named tuples of those. The options and dtypes are compiled in."""
    program, arrays = _loaded(f"{package}.{name}", arguments, options)
    return program.run(arrays)[:-1]


def of_last(name: str, *arguments: Any, **options: Hashable) -> Callable[[Any], tuple[Any, ...]]:
    """`run`, as a function of other vectors like the last argument. The rest is prepared once."""
    program, (*arrays, _) = _loaded(f"{__package__}.native.{name}", arguments, options)
    return lambda last: program.run([*arrays, last])[:-1]


def _loaded(name: str, arguments: Sequence[Any], options: dict[str, Hashable]) -> tuple[Program, list[Any]]:
    arrays = list(map(np.asarray, _leaves(arguments)))
    key = name, *options.items(), *(array.dtype for array in arrays)
    if key not in _programs:
        layouts = [ArrayLayout(array.dtype, (ANY_EXTENT,) * array.ndim) for array in arrays]
        text = repr((key, machine_named("host")))
        _programs[key] = Program(cached(text, lambda: _compile(name, arguments, layouts, options)))
    return _programs[key], arrays


def _compile(name: str, likes: Sequence[Any], layouts: Sequence[ArrayLayout], options: dict[str, Hashable]) -> Binary:
    def nested(like: Any, flat: Iterator[Any]) -> Any:
        return type(like)(*(nested(part, flat) for part in like)) if isinstance(like, tuple) else next(flat)

    def body(*crossing: Any) -> Any:
        flat, (module, member) = iter(crossing), name.rsplit(".", 1)
        function = getattr(importlib.import_module(module), member)
        return function(*(nested(like, flat) for like in likes), **options)

    with compiling, collector.paused():
        from opsdialect.lowering.standalone import compile_standalone

        return compile_standalone(body, layouts)
