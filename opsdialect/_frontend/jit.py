"""`jit`: trace once for each signature, compile, and call."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from opsdialect._arrays.arguments import Argument, as_argument, device_for, shared_patterns, spec_of_argument
from opsdialect._arrays.device_array import DeviceArray, check_device
from opsdialect._arrays.sparse_array import SparseArray, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.advice import RetraceCount, ShapeCount
from opsdialect._frontend.captures import settled
from opsdialect._frontend.executable import Executable, compile_main
from opsdialect._frontend.pickling import is_found_by_name, picklable
from opsdialect._frontend.shortcut import MISS, Shortcut, always_miss, shortcut
from opsdialect._frontend.tracing import (
    Recording,
    Traced,
    active_trace,
    at_users_line,
    current_trace,
    escaped,
    name_of,
    standing_for,
    trace_function,
    trace_of,
    users_line,
)
from opsdialect._frontend.watching import Surroundings, Watch
from opsdialect.ir import dtypes
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import UNKNOWN

if TYPE_CHECKING:
    from opsdialect._frontend.lowered import Lowered


def as_arguments(leaves: Sequence[Any], name: str) -> list[Argument]:
    for leaf in leaves:
        if isinstance(leaf, Traced):
            raise escaped(leaf)
    try:
        return [as_argument(leaf) for leaf in leaves]
    except USER_ERRORS as error:
        raise at_users_line(error, f"an argument of {name}") from None


def as_positions(argnums: Any, keyword: str) -> list[int]:
    positions = argnums if isinstance(argnums, Sequence) else (argnums,)
    if not all(isinstance(position, int | np.integer) for position in positions):
        raise at_users_line(TypeError(f"{keyword} must be an integer or a sequence of them, not {argnums!r}"))
    return list(map(int, positions))


def signature_of(arguments: list[Argument], dynamic: bool = False) -> tuple[Hashable, ...]:
    """All that the code depends on: no value, pattern or entry count, and if it is dynamic, no extent."""

    def type_of(x: Argument) -> Hashable:
        if isinstance(x, np.ndarray):
            return x.dtype, x.ndim if dynamic else x.shape, isinstance(x, np.matrix)
        if isinstance(x, SparseArray):
            return x.dtype, x.ndim if dynamic else x.shape, x._format, x._values.ndim, x._is_matrix, x.device
        if isinstance(x, DeviceArray):
            return x.dtype, len(x.shape) if dynamic else x.shape, x.device
        return dtypes.of_number(x)

    return *map(type_of, arguments), shared_patterns(arguments)


def trace_for(
    function: Callable[..., Any],
    arguments: list[Argument],
    name: str,
    has_positions: bool = True,
    dynamic: bool = False,
) -> Recording:
    """Trace a function of flat arguments for the given ones, outside any other trace."""

    def with_shared_patterns(*leaves: Traced) -> Any:
        shared = list(leaves)
        for position, first in shared_patterns(arguments):
            shared[position] = trace_of(leaves[first]).on_pattern_of(leaves[first], leaves[position])
        return function(*map(standing_for, shared, arguments))

    try:
        specs = [spec_of_argument(argument) for argument in arguments]
    except USER_ERRORS as error:
        raise located(error, "{}:{}".format(*users_line()) if has_positions else "", f"an argument of {name}") from None
    if dynamic:
        specs = [replace(spec, shape=(UNKNOWN,) * len(spec.shape)) for spec in specs]
    return trace_function(with_shared_patterns, specs, name, has_positions)


class Bound:
    """Machine code, with the arrays that its function captured and the structure of its results."""

    def __init__(self, recording: Recording, arguments: list[Argument]) -> None:
        self.recording = replace(recording, captured=settled(recording.captured))
        self._captured, self._results = self.recording.captured, recording.results
        captured = as_arguments(self._captured, "a traced function")
        self._captured_types = signature_of(captured)[:-1]
        self._executable = compile_main(recording.link(), device_for(arguments + captured, recording.device))
        self._shortcuts: dict[tuple[type, ...], Shortcut] = {}

    def shortcut(self, args: tuple[Any, ...], leaves: Sequence[Any], watch: Watch) -> Shortcut:
        """The quick way to make calls like one that has just come the long way."""
        kinds = tuple(map(type, leaves))
        if kinds not in self._shortcuts and isinstance(self._executable, Executable):
            self._shortcuts[kinds] = shortcut(self._executable, args, self._captured, self._results, watch)
        return self._shortcuts.get(kinds, always_miss)

    def __call__(self, arguments: list[Argument]) -> Any:
        if self._captured:
            captured = as_arguments(self._captured, "a traced function")
            if signature_of(captured)[:-1] != self._captured_types:
                raise at_users_line(ValueError("a captured array has changed its shape or dtype"))
            arguments = arguments + captured
        return trees.unflatten(self._results, self._executable(arguments))


def _refuse_changed_arguments(surroundings: Surroundings, leaves: Sequence[Any], name: str) -> None:
    arrays = [leaf.data if is_scipy(leaf) else leaf for leaf in leaves]
    for written in surroundings.written_to():
        if any(isinstance(x, np.ndarray) and np.shares_memory(x, written) for x in arrays):
            problem = f"{name} changes an array that it captured, and that array is one of its arguments too"
            raise at_users_line(ValueError(f"{problem}; pass a copy"))


def run_traced(function: Callable[..., Any], tree: Any, name: str, shapes: ShapeCount | None = None) -> Any:
    """`function(tree)` on traced values: in the current trace, or else traced anew, compiled and run."""
    if trace := current_trace():
        return function(trees.map_leaves(trace.lift, tree))
    leaves, structure = trees.flatten(tree)
    arguments = as_arguments(leaves, name)
    if shapes:
        shapes.note(signature_of(arguments), signature_of(arguments, dynamic=True))
    surroundings = Surroundings(function)
    recording = trace_for(lambda *traced: function(trees.unflatten(structure, traced)), arguments, name)
    _refuse_changed_arguments(surroundings, leaves, name)
    return Bound(recording, arguments)(arguments)


def _names_at(positions: Sequence[int], function: Callable[..., Any]) -> list[str]:
    """The names by which the arguments at these positions can be passed too."""
    try:
        parameters = inspect.signature(function).parameters.values() if positions else ()
    except ValueError:  # a built-in function
        return []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return [names[position] for position in positions if 0 <= position < len(names)]
    if not all(-len(names) <= position < len(names) for position in positions):
        message = f"static_argnums={positions}, but the function has {len(names)} positional parameters"
        raise at_users_line(ValueError(message), "jit")
    return [names[position] for position in positions]


class Compiled:
    """A function under `jit`."""

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnums: Sequence[int],
        dynamic: bool,
        device: str | None,
        check_captures: bool,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._name, self._static = function, name_of(function, "jit"), tuple(static_argnums)
        self._static_names = _names_at(self._static, function)
        self._dynamic, self._device, self._checks_captures = dynamic, device, check_captures
        self._versions: dict[Hashable, tuple[Bound, Watch]] = {}
        self._shapes, self._retraces = ShapeCount(self._name), RetraceCount(self._name)
        self._shortcut: Shortcut = always_miss

    def _split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], Hashable, Callable[..., Any]]:
        """The leaves to trace, a key for all the rest, and the function of those leaves."""
        static = {
            position % len(args): args[position] for position in self._static if -len(args) <= position < len(args)
        }
        named = {name: kwargs[name] for name in self._static_names if name in kwargs}
        others = {**kwargs, **dict.fromkeys(named)}
        leaves, structure = trees.flatten(([None if n in static else x for n, x in enumerate(args)], others))

        def flat(*traced: Traced) -> Any:
            active_trace().run_on(self._device)
            positional, keywords = trees.unflatten(structure, map(Traced.copy, traced))
            return self._function(*(static.get(n, x) for n, x in enumerate(positional)), **keywords | named)

        return leaves, (structure, *((*item, repr(item[1])) for item in (*static.items(), *named.items()))), flat

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and current_trace() is None and (result := self._shortcut(args)) is not MISS:
            return result
        return self._call_the_long_way(args, kwargs)

    def _call_the_long_way(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leaves, rest, flat = self._split(args, kwargs)
        if trace := current_trace():
            return flat(*map(trace.lift, leaves))
        arguments = as_arguments(leaves, self._name)
        bound, watch, is_new = self._version(leaves, arguments, rest, flat)
        if not is_new and not kwargs and not self._static and not self._checks_captures:
            self._shortcut = bound.shortcut(args, leaves, watch)
        return bound(arguments)

    def _version(
        self, leaves: list[Any], arguments: list[Argument], rest: Hashable, flat: Callable[..., Any]
    ) -> tuple[Bound, Watch, bool]:
        """The code for a call, what must hold for it to serve again, and whether it has just been made."""
        try:
            key = (rest, signature_of(arguments, self._dynamic))
            old, watch = self._versions.get(key, (None, None))
        except USER_ERRORS as error:
            raise at_users_line(error, f"an argument of {self._name}") from None
        changes = watch.changes() if watch else []
        if old and watch and not changes and not self._checks_captures:
            return old, watch, False

        self._shortcut, surroundings = always_miss, Surroundings(flat)
        recording = trace_for(flat, arguments, self._name, dynamic=self._dynamic)
        _refuse_changed_arguments(surroundings, leaves, self._name)
        bound = Bound(recording, arguments)
        if old is None:
            self._shapes.note(key, (rest, signature_of(arguments, dynamic=True)))
        elif changes:
            self._retraces.note(changes, was_needed=not bound.recording.is_like(old.recording))
        elif not bound.recording.is_like(old.recording):
            problem = f"{self._name} was traced with a value that has changed since, unseen"
            raise at_users_line(ValueError(f"{problem}; pass what changes as an argument"), "check_captures")
        watch = surroundings.watch(bound.recording.captured, recording.has_numpy_scalars, self._retraces.ignored)
        self._versions[key] = bound, watch
        return bound, watch, True

    def _traced_for(self, *args: Any) -> Recording:
        leaves, rest, flat = self._split(args, {})
        return self._version(leaves, as_arguments(leaves, self._name), rest, flat)[0].recording

    @property
    def _options(self) -> dict[str, Any]:
        return {"dynamic": self._dynamic, "device": self._device, "check_captures": self._checks_captures}

    def lower(self, *args: Any, **kwargs: Any) -> Lowered:
        """The program that a call with these arguments runs."""
        from opsdialect._frontend.lowered import Lowered  # and with it the compiler

        leaves, _, flat = self._split(args, kwargs)
        arguments = as_arguments(leaves, self._name)
        recording = trace_for(flat, arguments, self._name, dynamic=self._dynamic)
        counts = [
            x.nnz
            for x in (*arguments, *as_arguments(settled(recording.captured), self._name))
            if isinstance(x, SparseArray)
        ]
        return Lowered(recording.link(), max(counts, default=None))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """The function and the options, without the code. If `jit` decorated it, its name stands for both."""
        if is_found_by_name(self):
            return str(vars(self)["__qualname__"])
        again = functools.partial(jit, static_argnums=self._static, **self._options)
        return again, (picklable(self._function),)

    def __repr__(self) -> str:
        return f"jit({self._name})"


def jit(
    f: Callable[..., Any],
    *,
    static_argnums: int | Sequence[int] = (),
    dynamic: bool = False,
    device: str | None = None,
    check_captures: bool = False,
) -> Compiled:
    """Compile `f` at its first call with each combination of dtypes, shapes and sparse formats.

    Arguments and results are arrays, sparse arrays and Python scalars, in tuples, lists and dicts. A new scalar value
    or a new pattern reuses the code. Arrays that `f` captures are read at each call; Python scalars that it captures
    are constants. The arguments in `static_argnums` stay Python values, which must be hashable, and each value has
    code of its own.

    With `dynamic`, one compilation serves all sizes: `shape` gives traced integers, and extents that must agree are
    compared at run time. An argument's extent of 1 then does not broadcast; write `x[:, None]` inside `f` instead.

    What NumPy computes from a captured array, such as `2 * W`, is computed when `f` is traced, so `f` is traced again
    if `W` is seen to change. Of a large array only a sample is looked at. `check_captures` traces `f` at every call,
    and raises ValueError if a change has gone unseen.

    `device` is "cpu" or "cuda"; by default the code runs on the GPU if any argument is there. Results stay on the GPU
    if any argument is there, and otherwise come back to the host. A transform or another `jit` around this function
    runs on its device too.
    """
    check_device(device)
    return Compiled(f, as_positions(static_argnums, "static_argnums"), bool(dynamic), device, bool(check_captures))
