"""`Known`: an array that `opsdialect.numpy` makes in a trace from plain values, such as `np.zeros(n)`.

It holds a real array, on which NumPy or SciPy does all that involves no traced value, so Python can branch on it. When
a traced value is written into it, it turns into a `Traced`, and so does every view of its memory.
"""

import copy
import functools
import itertools
import operator
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import has_array_protocol
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.device_array import is_on_gpu
from opsdialect._arrays.holder import Holder, plain
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._arrays.operations import operations
from opsdialect._arrays.scipy_callers import array_for_scipy
from opsdialect._arrays.sparse_array import is_matrix, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.tracing.captures import owner_of, parts_of
from opsdialect._frontend.tracing.sparse_parts import PARTS, is_changeable, make_view_of, note_order
from opsdialect._frontend.tracing.stand_in import Memory, StandIn, View, storage_of, strides_of
from opsdialect._frontend.tracing.trace import Trace, active_trace, current_trace, untraced
from opsdialect._frontend.tracing.traced import NO_PLAIN_TARGET, SEEN_CLASS, EscapedError, Traced
from opsdialect.runtime.users_code import users_position

_Call = Callable[..., Any]
_SAY_NOTHING_OF_ELEMENTS = {
    *("dtype", "empty_like", "flags", "format", "full_like", "iscomplexobj", "isrealobj", "isscalar", "issparse"),
    *("itemsize", "nbytes", "ndim", "ones_like", "result_type", "shape", "size", "zeros_like"),
}
_BINARY = {
    *("add", "and", "floordiv", "lshift", "matmul", "mod", "mul", "or", "pow", "rshift", "sub", "truediv", "xor"),
}
_OTHER_OPERATORS = {"abs", "eq", "ge", "getitem", "gt", "invert", "le", "lt", "ne", "neg", "pos", "setitem"}
_CONVERSIONS = bool, complex, float, format, int, str
_ages = itertools.count()


class Known(StandIn, Holder):
    """Each of its members is that of the array that it holds, or that of `Traced` if it is given a traced value."""

    __slots__ = ()
    __class__ = SEEN_CLASS
    __array_priority__ = 100
    __hash__ = object.__hash__

    def __init__(self, held: Any, memory: Memory, again: Callable[[], Any] | None = None) -> None:
        """For a view, `again` takes it anew from its base, once that is traced."""
        super().__init__(memory)
        self._held, self._again = held, again
        memory.is_of_array = True
        if memory.known is None:
            memory.known = weakref.WeakValueDictionary()
        memory.known[next(_ages)] = self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "flat" or (not hasattr(type(self._held), name) and not hasattr(self._held, name)):
            return self._member_of_traced(name)
        if name in PARTS and is_scipy(self._held) and not storage_of(self).in_row_order:
            note_order(self._held.shape, is_scipys=True)
        if callable(member := getattr(type(self._held), name, None)):
            return functools.partial(_either(member, name), self)
        return evaluate(name, operator.attrgetter(name), operator.attrgetter(name), (self,))

    def _member_of_traced(self, name: str) -> Any:
        if name == "flat":
            return Traced.flat.fget(self)  # type: ignore[misc]
        if not hasattr(Traced, name) or current_trace() is None:
            return getattr(self._held, name)
        return getattr(active_trace().lift(self).copy(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            object.__setattr__(self, name, value)
        else:
            evaluate(name, setattr, lambda x, *rest: setattr(as_traced(x), *rest), (self, name, value))
            if name == "data" and isinstance(self, Known) and isinstance(value, Known) and is_changeable(value):
                self._move_to(value._memory)

    def _move_to(self, memory: Memory) -> None:
        """For a sparse matrix that has been given other `data`."""
        members = self._memory.known or {}
        if memory is not self._memory:
            for age in [age for age, member in members.items() if member is self]:
                del members[age]
            Known.__init__(self, self._held, memory)

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(self._held.shape[0] if self._held.ndim else len(self)))  # type: ignore[index]

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())  # type: ignore[attr-defined]

    def __index__(self) -> int:
        return operator.index(concrete(self))

    def __copy__(self, memo: object = None) -> Any:
        return evaluate("copy", copy.copy, Traced.__copy__, (self,))

    __deepcopy__ = __copy__

    def __reduce_ex__(self, protocol: Any) -> Any:
        return concrete(self).__reduce_ex__(protocol)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        stand_in = array_for_scipy(self) if current_trace() else None
        return np.array(concrete(self), dtype, copy=copy) if stand_in is None else stand_in

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        def compiled(*inputs: Any, **keywords: Any) -> Any:
            return operations().numpy_ufunc(ufunc, method, inputs, keywords)

        return evaluate(ufunc.__name__, getattr(ufunc, method), compiled, inputs, keywords)

    def __array_function__(self, function: _Call, types: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        def compiled(*args: Any, **kwargs: Any) -> Any:
            return operations().numpy_function(function, args, kwargs)

        return evaluate(function.__name__, function, compiled, args, kwargs)

    def __repr__(self) -> str:
        return repr(self._held)


def _either(own: _Call, name: str) -> _Call:
    """The method of that name."""

    def compiled(array: Any, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(Traced, name):
            raise at_users_line(TypeError(f"the method {name} cannot be compiled"))
        return getattr(Traced, name)(array, *args, **kwargs)

    return lambda *args, **kwargs: evaluate(name, own, compiled, args, kwargs)


def _define_operators() -> None:
    def reflected(function: _Call) -> _Call:
        return lambda x, y: function(y, x)

    def converting(kind: _Call) -> _Call:
        return lambda x, *rest: kind(concrete(x), *rest)

    names = [f"__{name}__" for name in (*_BINARY, *_OTHER_OPERATORS, *(f"i{name}" for name in _BINARY))]
    members: dict[str, Any] = {name: getattr(operator, name) for name in names} | {
        "__divmod__": divmod,
        "__round__": round,
    }
    members |= {f"__r{name}__": reflected(members[f"__{name}__"]) for name in (*_BINARY, "divmod")}
    for name, member in members.items():
        setattr(Known, name, _either(member, name))
    for kind in _CONVERSIONS:
        setattr(Known, f"__{kind.__name__}__", converting(kind))
    Known._operate, Known._fixes_indices = Traced._operate, True  # type: ignore[attr-defined]
    Known._is_sparse = property(lambda self: is_scipy(self._held))  # type: ignore[attr-defined]


_define_operators()


def _mapped(function: Callable[[Any], Any], x: Any) -> Any:
    """`function` of all that is in nested arguments or results. A container in which nothing changes is not copied."""
    if isinstance(x, slice):
        return slice(*map(function, (x.start, x.stop, x.step)))
    if type(x) not in (list, tuple, dict) and not (isinstance(x, tuple) and hasattr(x, "_make")):
        return function(x)
    old = x.values() if type(x) is dict else x
    new = [_mapped(function, item) for item in old]
    if all(map(operator.is_, new, old)):
        return x
    return dict(zip(x, new)) if type(x) is dict else getattr(x, "_make", type(x))(new)


def _leaves(x: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, x)
    return found


def _is_ours(x: object) -> bool:
    """Whether only a compiled form can take it."""
    return isinstance(x, ArrayMethods | trees.Container)


def _is_foreign_on_gpu(x: object) -> bool:
    return not _is_ours(x) and has_array_protocol(x) and is_on_gpu(x)


def _note_foreign(leaves: Sequence[Any], trace: Trace) -> None:
    for x in leaves:
        if hasattr(type(x), "__array__") and not isinstance(x, np.ndarray | np.generic | Holder | ArrayMethods):
            trace.readings.add_foreign(x)


def _is_outside(x: Any, trace: Trace) -> bool:
    """Whether the array may change between calls."""
    return not isinstance(x, Known) or x._memory.is_borrowed or not trace.is_part_of(x._trace)


def concrete(x: Any, what: str = "an argument") -> Any:
    """Arrays, perhaps in lists, as NumPy's and SciPy's own. The trace then serves only while they hold the same."""

    def one(leaf: Any) -> Any:
        if isinstance(leaf, Traced):
            advice = "build it from literals, shapes and captured arrays, or name the argument in static_argnums"
            raise at_users_line(TypeError(f"{what} must be known when the function is traced; {advice}"))
        if (trace := current_trace()) and _is_outside(leaf, trace):
            trace.readings.add(parts_of(plain(leaf)))
            _note_foreign([leaf], trace)
        return plain(leaf)

    return _mapped(one, x)


def _owner_of_elements(x: Any) -> int:
    return id(owner_of(getattr(x, "data", x) if is_scipy(x) else x))


def _is_holdable(x: Any) -> bool:
    return is_scipy(x) or (type(x) in (np.ndarray, np.matrix) and x.dtype.kind in "biufc")


def evaluate(name: str, own: _Call, compiled: _Call, args: Sequence[Any], kwargs: Mapping[str, Any] = {}) -> Any:
    """A call of a library's `own` function if the arguments are all plain or known, and else of its `compiled` form."""
    args, kwargs, trace = tuple(args), dict(kwargs), current_trace()
    leaves = _leaves((args, kwargs))
    if trace and any(map(_is_foreign_on_gpu, leaves)):  # the library would read it once, on the host
        args, kwargs = _mapped(lambda x: trace.lift(x) if _is_foreign_on_gpu(x) else x, (args, kwargs))
        return compiled(*args, **kwargs)
    if any(map(_is_ours, leaves)):
        return compiled(*args, **kwargs)
    plain_args, plain_kwargs = _mapped(plain, (args, kwargs))
    try:
        with untraced():
            result = own(*plain_args, **plain_kwargs)
    except EscapedError:  # a function among the arguments has closed over a traced value
        if trace is None:
            raise
        if any(isinstance(x, Iterator) for x in leaves):  # it is partly spent
            problem = f"{name} cannot take traced values from an iterator; give a list to np.array"
            raise at_users_line(TypeError(problem)) from None
        return compiled(*args, **kwargs)
    given = {id(plain(x)): x for x in leaves if is_scipy(plain(x)) or parts_of(plain(x))}
    if trace is None:
        return given.get(id(result), result)

    outputs = kwargs.get("out"), [x for x in args[1:] if plain(x) is result]
    targets = _leaves((outputs, args[:1] if result is None or name in _IN_PLACE else ()))
    for target in targets:
        if isinstance(target, Known) and trace.is_part_of(target._trace):
            note_change(target._memory)
            if name in _RESHAPE_IN_PLACE:  # no view can be taken anew as it was
                for member in (target._memory.known or {}).values():
                    member._again = None
    outside = {_owner_of_elements(plain(x)) for x in given.values() if _is_outside(x, trace)}
    results = [x for x in _leaves(result) if not is_scipy(x) or _owner_of_elements(x) in outside]
    shared = {id(owner_of(part)) for x in results for part in parts_of(x)} if name != "trim_zeros" else set()
    for x in given.values() if name not in _SAY_NOTHING_OF_ELEMENTS else ():
        if _is_outside(x, trace):  # a mere view of it follows it, whatever it holds
            trace.readings.add([part for part in parts_of(plain(x)) if id(owner_of(part)) not in shared])
    _note_foreign(leaves if name not in _SAY_NOTHING_OF_ELEMENTS else (), trace)
    bases, positions = {_owner_of_elements(plain(x)): x for x in given.values()}, itertools.count()

    def held(x: Any) -> Any:
        position = next(positions)
        if isinstance(same := given.get(id(x)), Known) or any(x is target for target in targets):
            return same
        if not _is_holdable(x):
            return x
        base = bases.get(_owner_of_elements(x))
        if isinstance(base, Known) and trace.is_part_of(base._trace):
            return Known(x, base._memory, lambda: _leaves(compiled(*args, **kwargs))[position])
        return Known(x, Memory(trace, is_borrowed=base is not None))

    return _mapped(held, result)


_IN_PLACE = {f"__i{name}__" for name in _BINARY}
_RESHAPE_IN_PLACE = {"dtype", "resize", "shape", "strides"}


def _refuse_other_traces(memory: Memory) -> None:
    if (trace := current_trace()) is None or not trace.is_part_of(memory.trace):
        problem = "this array was made while a function was traced, and cannot change after that has ended"
        raise at_users_line(TypeError(f"{problem}; make it anew at each call, and do not keep it"))
    if memory.trace is not trace:
        problem = "a loop body, branch or transformed function cannot change in place an array that it captured"
        raise at_users_line(TypeError(f"{problem}; pass it as a carry or an argument, and return the result"))


def note_change(memory: Memory) -> None:
    _refuse_other_traces(memory)
    memory.changes, memory.changed_at = memory.changes + 1, users_position()


def as_traced(array: Any) -> Traced:
    """An array that a traced value is about to be written into."""
    if not isinstance(array, StandIn) or array._memory.is_borrowed:
        problem = "a traced value cannot be written into an array from outside the trace, or one that NumPy itself made"
        raise at_users_line(TypeError(f"{problem}; {NO_PLAIN_TARGET}"))
    memory = array._memory
    _refuse_other_traces(memory)
    members, memory.known = list(memory.known.values()) if memory.known else [], None
    turned: dict[Hashable, Traced] = {}
    for member in members:
        if is_scipy(member._held):
            _turn_sparse(member, turned)
        else:
            turned.setdefault(_extent_in_memory(member._held), member)
            _turn_traced(member)
    return array  # type: ignore[return-value]


def _turn_traced(x: Known) -> None:
    """Its base, being older, has turned already."""
    made, view = None, None
    with suppress(AttributeError, TypeError):  # a view that has no compiled form may not be used after a change
        made = x._again() if x._again else None
    if isinstance(made, Traced) and made._memory is x._memory:
        view = View(made, lambda: active_trace().lift(made), lambda new: new)
    value = active_trace().lift(made if view else x)
    x._ssa, x._view, x._strides, x._is_matrix = value._ssa, view, strides_of(x), is_matrix(x)
    _change_class(x)


def _change_class(x: Known) -> None:
    x._changes_seen, x._held, x._again = x._memory.changes, None, None
    x.__class__ = Traced


def _extent_in_memory(array: np.ndarray[Any, Any]) -> Hashable:
    return array.ctypes.data, array.shape, array.strides


def _turn_sparse(x: Any, turned: dict[Hashable, Traced]) -> None:
    """It becomes a view of its `data`, if it has that, and if that is among the dense arrays that have turned."""
    trace, held = active_trace(), x._held
    x._ssa, x._is_matrix, x._storage = trace.lift(x)._ssa, is_matrix(x), storage_of(x)
    _change_class(x)
    if held.format in ("dok", "lil"):
        return
    if not turned:
        data = turned[_extent_in_memory(held.data)] = trace.lift(held.data.copy()).copy()
        data._memory, data._changes_seen = x._memory, x._memory.changes
    if (found := turned.get(_extent_in_memory(held.data))) is not None:
        make_view_of(found, x, held)
