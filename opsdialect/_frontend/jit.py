"""`jit`, and the road of a call: flatten, look up, (trace, compile), run, unflatten.

`Compiled._call_the_long_way` takes those steps in order. A call like the last one takes a shortcut past them.
"""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.device_array import check_device
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend import trees
from opsdialect._frontend.calling.flattening import (
    FlatCall,
    as_arguments,
    as_names,
    as_positions,
    is_method,
    names_at,
    positions_of,
)
from opsdialect._frontend.calling.instances import flatten_instance, is_ordinary, without_changes
from opsdialect._frontend.calling.shortcut import MISS, Shortcut, always_miss
from opsdialect._frontend.calling.versions import Version, Versions
from opsdialect._frontend.pickling import is_found_by_name, picklable
from opsdialect._frontend.tracing.captures import settled
from opsdialect._frontend.tracing.functions import name_of, trace_for
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.trace import active_trace, current_trace, shortcuts_closed
from opsdialect._frontend.tracing.traced import Traced

if TYPE_CHECKING:
    from opsdialect._frontend.calling.lowered import Lowered

_P = ParamSpec("_P")
_Rest = ParamSpec("_Rest")
_R = TypeVar("_R", covariant=True)
_are_shortcuts_closed = shortcuts_closed.get


class Compiled(Generic[_P, _R]):
    """A function under `jit`."""

    def __init__(
        self,
        function: Callable[_P, _R],
        static_argnums: Sequence[int],
        dynamic: bool,
        device: str | None,
        check_captures: bool,
        donate_argnums: Sequence[int] = (),
        static_argnames: Sequence[str] = (),
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function: Callable[..., _R] = function
        self._name, self._is_method = name_of(function, "jit"), is_method(function)
        self._static = tuple(
            dict.fromkeys([*static_argnums, *positions_of(static_argnames, function, "static_argnames")])
        )
        self._static_names = tuple(
            dict.fromkeys([*names_at(self._static, function, "static_argnums"), *static_argnames])
        )
        self._donated = tuple(donate_argnums)
        self._donated_names = names_at(self._donated, function, "donate_argnums")
        self._dynamic, self._device, self._checks_captures = dynamic, device, check_captures
        self._versions = Versions(self._name, dynamic, check_captures)
        self._shortcut: Shortcut = always_miss

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        result: _R
        if kwargs or _are_shortcuts_closed() or (result := self._shortcut(args)) is MISS:
            result = self._call_the_long_way(args, kwargs)
        return result

    def _call_the_long_way(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = self._flatten(args, kwargs)
        if trace := current_trace():  # it becomes part of the function that is being traced
            return call.function(*map(trace.lift, call.leaves))
        arguments = as_arguments(call.leaves, self._name)
        version = self._versions.look_up(call, arguments)
        if version is None:
            version = self._trace_and_compile(call, arguments)
        elif not kwargs and not self._static and not call.instance:  # what has come twice is likely to come again
            self._shortcut = version.bound.shortcut(args, call.leaves, version.watch)
        outputs = version.bound.run(arguments, version.watch.arrays)
        return trees.unflatten(version.bound.results, outputs)

    def _flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> FlatCall:
        static = {
            position % len(args): args[position] for position in self._static if -len(args) <= position < len(args)
        }
        named = {name: kwargs[name] for name in self._static_names if name in kwargs}
        others = {**kwargs, **dict.fromkeys(named)}
        passed = [None if n in static else x for n, x in enumerate(args)]
        instance = None
        if self._is_method and args and is_ordinary(args[0]):
            arrays, instance = flatten_instance(args[0])  # of a static one too, so that a change of it is noticed
            passed[0] = None if 0 in static else arrays
        leaves, structure = trees.flatten((passed, others))

        def flat(*traced: Traced) -> Any:
            active_trace().run_on(self._device)
            positional, keywords = trees.unflatten(structure, map(copy.copy, traced))
            if instance and 0 not in static:
                positional[0] = trees.unflatten(instance, positional[0])
            given = (static.get(n, x) for n, x in enumerate(positional))
            run = functools.partial(self._function, *given, **keywords | named)
            is_on_copy = self._is_method and positional and 0 not in static
            return without_changes(run, positional[0], self._name) if is_on_copy else run()

        rest = (structure, instance, *((*item, repr(item[1])) for item in (*static.items(), *named.items())))
        return FlatCall(leaves, rest, flat, self._donated_leaves(structure) if self._donated else (), instance)

    def _donated_leaves(self, structure: trees.Structure) -> list[int]:
        args, kwargs = trees.unflatten(structure, itertools.count())
        chosen = [args[position] for position in self._donated if -len(args) <= position < len(args)]
        return sorted(set(trees.flatten((chosen, [kwargs.get(name) for name in self._donated_names]))[0]))

    def _trace_and_compile(self, call: FlatCall, arguments: list[Argument]) -> Version:
        self._shortcut = always_miss  # it may lead to the version that is replaced
        return self._versions.make(call, arguments)

    def _traced_for(self, *args: Any) -> Recording:
        call = self._flatten(args, {})
        arguments = as_arguments(call.leaves, self._name)
        return (self._versions.look_up(call, arguments) or self._trace_and_compile(call, arguments)).bound.recording

    @property
    def _options(self) -> dict[str, Any]:
        return {"dynamic": self._dynamic, "device": self._device, "check_captures": self._checks_captures}

    def lower(self, *args: _P.args, **kwargs: _P.kwargs) -> Lowered:
        """The program that a call with these arguments runs."""
        from opsdialect._frontend.calling.lowered import Lowered  # and with it the compiler

        leaves, _, flat, *_ = self._flatten(args, kwargs)
        arguments = as_arguments(leaves, self._name)
        recording = trace_for(flat, arguments, self._name, dynamic=self._dynamic)
        counts = [
            x.nnz
            for x in (*arguments, *as_arguments(settled(recording.captured), self._name))
            if isinstance(x, SparseArray)
        ]
        return Lowered(recording.link(), max(counts, default=None))

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(
        self: Compiled[Concatenate[Any, _Rest], _R], instance: object, owner: type | None = None
    ) -> Method[_Rest, _R]: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else Method(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """The function and the options, without the code. If `jit` decorated it, its name stands for both."""
        if is_found_by_name(self):
            return str(vars(self)["__qualname__"])
        positions = {"static_argnums": self._static, "donate_argnums": self._donated}
        again = functools.partial(jit, static_argnames=self._static_names, **positions, **self._options)
        return again, (picklable(self._function),)

    def __repr__(self) -> str:
        return f"jit({self._name})"


class Method(functools.partial[Any], Generic[_P, _R]):
    """A compiled method of one object."""

    if TYPE_CHECKING:

        def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

    def lower(self, *args: _P.args, **kwargs: _P.kwargs) -> Lowered:
        """The program that a call with these arguments runs."""
        return cast("Compiled[..., _R]", self.func).lower(*self.args, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.func, *self.args)


class _Options(TypedDict, total=False):
    static_argnums: int | Sequence[int]
    static_argnames: str | Iterable[str]
    donate_argnums: int | Sequence[int]
    dynamic: bool
    device: str | None
    check_captures: bool


class _Decorator(Protocol):
    def __call__(self, f: Callable[_P, _R], /) -> Compiled[_P, _R]: ...


@overload
def jit(f: Callable[_P, _R], **options: Unpack[_Options]) -> Compiled[_P, _R]: ...
@overload
def jit(**options: Unpack[_Options]) -> _Decorator: ...
def jit(
    f: Any = ...,
    *,
    static_argnums: int | Sequence[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Sequence[int] = (),
    dynamic: bool = False,
    device: str | None = None,
    check_captures: bool = False,
) -> Any:
    """Compile `f` at its first call with each combination of dtypes, shapes and sparse formats.

    Arguments and results are arrays, sparse arrays and Python scalars, in tuples, lists, dicts and dataclasses. A new
    scalar value or a new pattern reuses the code. Arrays that `f` captures are read at each call; Python scalars that
    it captures are constants. Strings, and the arguments in `static_argnums` or `static_argnames`, stay Python values,
    which must be hashable, and each value has code of its own. Without `f`, it gives a decorator with these options.

    A method's `self` may also be an ordinary object. Its arrays are then arguments, and its other attributes static.

    The memory of the arguments in `donate_argnums` may become that of results, so that changing a few elements costs
    only those. Do not use their old contents again. One that is read-only, or shares memory with another, is copied.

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
    static, donated = as_positions(static_argnums, "static_argnums"), as_positions(donate_argnums, "donate_argnums")
    names = as_names(static_argnames, "static_argnames")

    def decorate(f: Callable[_P, _R]) -> Compiled[_P, _R]:
        return Compiled(f, static, bool(dynamic), device, bool(check_captures), donated, names)

    return decorate if f is ... else decorate(f)
