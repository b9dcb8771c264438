"""Functions whose derivatives the user gives."""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.pickling import is_found_by_name, picklable
from opsdialect._frontend.tracing.functions import lift_like, name_of, on_copies, trace_on
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, standing_for
from opsdialect.dialects.ops import control, creation
from opsdialect.ir import dtypes
from opsdialect.ir.specs import spec_of

_R = TypeVar("_R")


class custom_vjp(Generic[_R]):
    """A function with a reverse-mode rule of the user's, which `defvjp` gives. Use it as a decorator."""

    def __init__(self, f: Callable[..., _R]) -> None:
        functools.update_wrapper(self, f, updated=())
        self._function, self._name = f, name_of(f)
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, forward: Callable[..., tuple[_R, Tree]], backward: Callable[[Tree, Tree], Sequence[Tree]]) -> None:
        """`forward(*args)` gives `(result, residuals)`, and `backward(residuals, cotangent)` a tuple of cotangents.

        There is one cotangent for each argument; None stands for zero.
        """
        self._rules = forward, backward

    def __repr__(self) -> str:
        return f"custom_vjp({self._name})"

    def __call__(self, *args: Tree) -> _R:
        if self._rules is None:
            raise at_users_line(TypeError(f"{self._name} has no rule yet; call its defvjp(forward, backward)"))
        result: _R
        if self in _defining.get():  # its own rules may call it
            result = on_copies(self._function)(*args)
        else:
            result = run_traced(self._record, args, self._name)
        return result

    def __reduce__(self) -> str | tuple[Any, ...]:
        if is_found_by_name(self):
            return str(vars(self)["__qualname__"])
        rules = self._rules and tuple(map(picklable, self._rules))
        return custom_vjp, (picklable(self._function),), {"_rules": rules}

    def _record(self, args: Tree) -> Tree:
        assert self._rules is not None
        forward, backward = self._rules
        function, leaves, structure = trace_on(self._function, args, self._name)
        outputs = [spec_of(type_) for type_ in function.result_types]

        def run_forward(traced: Sequence[Traced]) -> Any:
            return forward(*trees.unflatten(structure, (standing_for(x.copy(), y) for x, y in zip(traced, leaves))))

        def replacement(*traced: Traced) -> list[Traced]:
            return lift_like(function.results, run_forward(traced)[0], "forward rule's results", self._name)

        def pullback(*traced: Traced) -> list[Any]:
            given = iter(traced[len(leaves) :])
            cotangent = [next(given) if dtypes.is_inexact(spec.dtype) else None for spec in outputs]
            residuals = run_forward(traced)[1]
            found = backward(residuals, trees.unflatten(function.results, cotangent))
            if not isinstance(found, tuple | list) or len(found) != len(args):
                raise at_users_line(TypeError(f"the backward rule must return a tuple of {len(args)}"), self._name)
            filled = [trees.map_leaves(lambda _: None, x) if g is None else g for x, g in zip(args, found)]
            pairs = zip(trees.flatten_like(structure, filled, "cotangents"), traced)
            zeros = functools.partial(active_trace().apply, creation.zeros_like)
            return [zeros([x]) if g is None else g for g, x in pairs if dtypes.is_inexact(x.dtype)]

        specs = [leaf._spec for leaf in leaves]
        token = _defining.set((*_defining.get(), self))
        try:
            floating = [spec for spec in outputs if dtypes.is_inexact(spec.dtype)]
            bodies = [
                function,
                trace_function(replacement, specs, self._name),
                trace_function(pullback, [*specs, *floating], self._name),
            ]
        finally:
            _defining.reset(token)
        return trees.unflatten(function.results, active_trace().record(control.custom_vjp, leaves, {}, bodies))


_defining: ContextVar[tuple[object, ...]] = ContextVar("defining", default=())
