"""Pickles of transformed functions. Pickle finds a function by its name, and what a transform returns has none."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

_P = ParamSpec("_P")
_F = TypeVar("_F", bound=Callable[..., Any])


class _Recipe(NamedTuple):
    """Unpickles as the result of the call that it describes."""

    transform: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result_id: int
    """`functools.wraps` copies a recipe to wrappers, which it does not describe."""

    def __reduce__(self) -> tuple[Any, ...]:
        kwargs = {name: picklable(value) for name, value in self.kwargs.items()}
        return functools.partial(self.transform, **kwargs), tuple(map(picklable, self.args))


def repeatable(transform: Callable[_P, _F]) -> Callable[_P, _F]:
    """Have a transform note on its result how it was called."""

    @functools.wraps(transform)
    def noting(*args: _P.args, **kwargs: _P.kwargs) -> _F:
        result = transform(*args, **kwargs)
        vars(result)["_recipe"] = _Recipe(noting, args, kwargs, id(result))
        return result

    return noting


def is_found_by_name(function: object) -> bool:
    """Whether its module has it under its own name, as it does after a decorator."""
    found = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is function


def picklable(function: object) -> object:
    """What to pickle in place of `function`."""
    recipe = getattr(function, "_recipe", None)
    is_its_own = isinstance(recipe, _Recipe) and recipe.result_id == id(function)
    return recipe if is_its_own and not is_found_by_name(function) else function
