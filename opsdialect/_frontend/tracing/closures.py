"""A callback runs long after the line that passed it, and must still see the variables as they were at that line."""

from collections.abc import Callable, Hashable, Sequence
from types import CellType, FunctionType
from typing import Any

from opsdialect._frontend import trees
from opsdialect.ir.errors import located
from opsdialect.runtime.users_code import users_position

_EMPTY = object()


def _contents(function: object) -> list[object]:
    return list(map(_content, function.__closure__ or ())) if isinstance(function, FunctionType) else []


def _content(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _EMPTY


class Callback:
    """A function of nested arguments, some of which are fixed, as a function of the other leaves alone."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: trees.Structure,
        fixed: dict[int, object],
        results: trees.Structure,
    ) -> None:
        self._function, self._arguments, self._fixed, self._results = function, arguments, fixed, results
        self._seen, self._position = _contents(function), users_position()

    @property
    def key(self) -> Hashable:
        """Equal for two that surely compute the same, such as one `lambda` that is evaluated twice."""
        f, parts = self._function, list[object]([self._function])
        if isinstance(f, FunctionType):
            parts = [f.__code__, f.__globals__, f.__kwdefaults__, *(f.__defaults__ or ()), *self._seen]
        fixed = ((position, id(x)) for position, x in self._fixed.items())
        return *map(id, parts), *fixed, self._arguments, self._results

    def settle(self) -> None:
        """Once the trace is over, undo what it has since assigned to the function's variables, as a loop does."""
        f: Any = self._function
        rebound = [then is not now and then is not _EMPTY for then, now in zip(self._seen, _contents(f))]
        if any(rebound):
            cells = (CellType(then) if so else cell for cell, then, so in zip(f.__closure__, self._seen, rebound))
            self._function = FunctionType(f.__code__, f.__globals__, f.__name__, f.__defaults__, tuple(cells))
            self._function.__kwdefaults__ = f.__kwdefaults__

    def __call__(self, *arrays: Any) -> Sequence[Any]:
        leaves = list(arrays)
        for position, value in self._fixed.items():
            leaves.insert(position, value)
        args, kwargs = trees.unflatten(self._arguments, leaves)
        results = self._function(*args, **kwargs)
        try:
            return trees.flatten_like(self._results, results, "function's results")
        except TypeError:
            problem = TypeError("the function's results must be nested like result_like")
            raise located(problem, self._position, "pure_callback") from None
