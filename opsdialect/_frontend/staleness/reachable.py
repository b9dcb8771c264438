"""The arrays that a Python function can reach by name: through its closure and globals, and on from there.

No code of the user's runs. The search follows the functions that it finds, the attributes that any of them names, and
the items of small containers, nearest first and only so far.
"""

import functools
import itertools
import operator
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import has_array_protocol
from opsdialect._arrays.sparse_array import is_scipy
from opsdialect._frontend.staleness.operands import uses_in
from opsdialect._frontend.trees import Container, Static, is_dataclass

_MOST_OBJECTS, _MOST_ITEMS = 2000, 256
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "torch", "xdsl", "opsdialect"}
_NAMED_BY_PYTHON = ("__call__", "__wrapped__", "__getitem__", "__matmul__", "__rmatmul__")
_PARTS_OF_A_MATRIX = ("data", "indices", "indptr", "coords", "offsets")


@dataclass(frozen=True, eq=False, slots=True)
class Reference:
    """One step from an object to another."""

    target: Any
    name: str
    """As the user would write it, such as `model.weights[0]`."""
    parent: "Reference | None" = None
    read: Callable[[], object] | None = None
    """Gives what is in that place now. It is None where nothing can be assigned."""

    def path(self) -> Iterator["Reference"]:
        step: Reference | None = self
        while step:
            yield step
            step = step.parent


def reachable_state(function: object) -> tuple[list[Reference], set[str]]:
    """The arrays; then NumPy's scalars and generators, the lists and dicts that lead to those, and places of None.

    A SciPy matrix comes with the arrays that it is made of. It also gives the names that are used only as operands.
    """
    search = _Search()
    found = list(search.state(Reference(function, "")))
    operands = {name for name, _ in search.uses if (name, False) not in search.uses}
    values = [x for x in found if x.target is not None]
    holders = dict.fromkeys(step for x in values for step in x.path() if type(step.target) in (list, dict))
    return [*values, *holders, *(x for x in found if x.target is None)], operands


def is_array(x: object) -> bool:
    return is_scipy(x) or (has_array_protocol(x) and not isinstance(x, np.generic))


def _is_random(x: object) -> bool:
    random = sys.modules.get("numpy.random")  # NumPy imports it on first use
    return random is not None and isinstance(x, random.Generator | random.RandomState)


def state_of_generator(x: Any) -> str | None:
    """It changes with each draw. What is no random generator has none."""
    return repr(getattr(x, "bit_generator", x).__getstate__()) if _is_random(x) else None


def is_the_users(module: object) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names_in(constant))
    return tuple(dict.fromkeys((*code.co_names, *inner)))


def _fields_of(x: Any) -> dict[str, Any]:
    """Transforms read all those of a dataclass, whether or not any code names them."""
    return type(x).__dataclass_fields__ if is_dataclass(x) else {}


def _entries(holder: Reference, namespace: Mapping[str, Any], names: Iterable[str], prefix: str) -> Iterator[Reference]:
    """An entry that has been deleted reads as it was: the code that was compiled can still run."""
    for name in names:
        if name in namespace:
            target = namespace[name]
            yield Reference(target, prefix + name, holder, functools.partial(namespace.get, name, target))


class _Search:
    def __init__(self) -> None:
        self._names = dict.fromkeys(_NAMED_BY_PYTHON)
        self._objects: list[Reference] = []
        self.uses: set[tuple[str, bool]] = set()

    def state(self, root: Reference) -> Iterator[Reference]:
        pending, seen = deque([root]), dict[int, object]()
        while pending and len(seen) < _MOST_OBJECTS:
            reference = pending.popleft()
            target = reference.target
            # Each of an array's names counts, since each can be rebound.
            if (
                is_array(target)
                or isinstance(target, np.generic)
                or _is_random(target)
                or (target is None and reference.read)
            ):
                yield reference
            if id(target) not in seen and not isinstance(target, int | float | complex | str | np.generic | None):
                seen[id(target)] = target
                pending.extend(self._steps(reference))

    def _steps(self, at: Reference) -> Iterator[Reference]:
        target = at.target
        if is_scipy(target):
            yield from _entries(at, vars(target), _PARTS_OF_A_MATRIX, f"{at.name}.")
        elif isinstance(target, FunctionType):
            yield from self._from_function(at)
        elif isinstance(target, MethodType):
            yield from (Reference(target.__func__, at.name, at), Reference(target.__self__, "self", at))
        elif isinstance(target, functools.partial):
            yield from (Reference(part, at.name, at) for part in (target.func, target.args, target.keywords))
        elif isinstance(target, property | staticmethod | classmethod):
            yield Reference(target.fget if isinstance(target, property) else target.__func__, at.name, at)
        elif Container in type(target).__mro__:
            yield from (Reference(child, at.name, at) for child in target._children())
        elif type(target) is Static:
            yield Reference(target.value, at.name, at)
        elif isinstance(target, tuple | list | dict):
            yield from self._items(at)
        elif not is_array(target) and (not isinstance(target, ModuleType) or is_the_users(target.__name__)):
            self._objects.append(at)
            yield from self._attributes(at, self._names | _fields_of(target))

    def _from_function(self, at: Reference) -> Iterator[Reference]:
        function = at.target
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # the cell is empty
                yield Reference(cell.cell_contents, name, at, functools.partial(getattr, cell, "cell_contents"))
        yield from (Reference(defaults, "default", at) for defaults in (function.__defaults__, function.__kwdefaults__))
        if is_the_users(function.__globals__.get("__name__")):
            names = _names_in(function.__code__)
            self.uses.update(uses_in(function))
            yield from _entries(at, function.__globals__, names, "")
            new = [name for name in names if name not in self._names]
            self._names.update(dict.fromkeys(new))
            for holder in self._objects:
                yield from self._attributes(holder, [name for name in new if name not in _fields_of(holder.target)])

    def _items(self, at: Reference) -> Iterator[Reference]:
        container = at.target
        pairs = dict.items(container) if isinstance(container, dict) else enumerate(container)
        for key, item in itertools.islice(pairs, _MOST_ITEMS):
            read = None
            if isinstance(container, dict):
                read = functools.partial(dict.get, container, key, item)
            elif isinstance(container, list):
                read = functools.partial(operator.getitem, container, key)
            yield Reference(item, f"{at.name}[{key!r}]" if isinstance(key, int | str) else at.name, at, read)

    def _attributes(self, at: Reference, names: Iterable[str]) -> Iterator[Reference]:
        target, prefix = at.target, f"{at.name}."
        if type(target).__dictoffset__ and not isinstance(target, type):
            with suppress(AttributeError):  # a built-in type need not show its dict, and since 3.12 TypeVar does not
                yield from _entries(at, object.__getattribute__(target, "__dict__"), names, prefix)
        for kind in (target if isinstance(target, type) else type(target)).__mro__:
            for entry in _entries(at, vars(kind), names, prefix) if is_the_users(kind.__module__) else ():
                if not isinstance(entry.target, MemberDescriptorType):
                    yield entry
                elif not isinstance(target, type):
                    read = functools.partial(entry.target.__get__, target)
                    with suppress(AttributeError):  # the slot is empty
                        yield Reference(read(), entry.name, at, read)
