"""Functions whose derivatives the user gives."""

import abc
import functools
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, TypeVar

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.calling.flattening import as_positions
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.derivatives import argument_positions
from opsdialect._frontend.pickling import is_found_by_name, picklable
from opsdialect._frontend.tracing.functions import lift_like, name_of, on_copies, trace_on
from opsdialect._frontend.tracing.rules import in_rule, needs_jvp_rule
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, is_array, standing_for
from opsdialect.dialects.ops import control, creation
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Spec
from opsdialect.ir.specs import spec_of

_R = TypeVar("_R")
_Rule = TypeVar("_Rule", bound=Callable[..., tuple[Any, Any]])


class _WithRules(abc.ABC, Generic[_R]):
    _HOW_TO_DEFINE: str

    def __init__(self, f: Callable[..., _R], nondiff_argnums: int | Sequence[int] = ()) -> None:
        functools.update_wrapper(self, f, updated=())
        self._function, self._name = f, name_of(f, type(self).__name__)
        self._nondiff = tuple(as_positions(nondiff_argnums, "nondiff_argnums"))
        self._rules: tuple[Callable[..., Any], ...] | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if is_found_by_name(self):
            return str(vars(self)["__qualname__"])
        rules = None if self._rules is None else tuple(map(picklable, self._rules))
        return type(self), (picklable(self._function), self._nondiff), {"_rules": rules}

    def _define(self, *rules: Callable[..., Any]) -> None:
        for rule in rules:
            name_of(rule, self._HOW_TO_DEFINE)
        self._rules = rules

    def _by_position(self, args: Sequence[Tree], kwargs: dict[str, Tree]) -> Sequence[Tree]:
        """Rules take every argument by position, so defaults are filled in too."""
        try:
            bound = inspect.signature(self._function).bind(*args, **kwargs)
        except TypeError as error:
            raise at_users_line(error, self._name) from None
        except ValueError:  # a built-in function, which tells nothing of its parameters
            bound = inspect.signature(lambda *args, **kwargs: None).bind(*args, **kwargs)
        bound.apply_defaults()
        if given := kwargs.keys() & bound.kwargs.keys():
            problem = f"its rules take arguments by position, so {min(given)} cannot be keyword-only"
            raise at_users_line(TypeError(problem), self._name)
        return bound.args

    def _call(self, args: Sequence[Tree]) -> _R:
        if self._rules is None:
            raise at_users_line(TypeError(f"{self._name} has no rule yet; call its {self._HOW_TO_DEFINE}"))
        fixed = {n: args[n] for n in sorted(argument_positions(self._nondiff, len(args), "nondiff_argnums"))}
        others = tuple(x for position, x in enumerate(args) if position not in fixed)
        for leaf in trees.flatten(others)[0]:
            if callable(leaf) and not is_array(leaf):
                problem = f"a {type(leaf).__name__} is no array; name that argument in nondiff_argnums"
                raise at_users_line(TypeError(problem), self._name)
        result: _R = run_traced(lambda traced: self._record(traced, _Fixed(fixed)), others, self._name)
        return result

    @abc.abstractmethod
    def __call__(self, *args: Tree, **kwargs: Tree) -> _R: ...

    @abc.abstractmethod
    def _record(self, args: Tree, fixed: "_Fixed") -> Tree: ...


class _Fixed(NamedTuple):
    """The arguments of `nondiff_argnums`. They are handed on as they are, so they may be any objects."""

    by_position: dict[int, Any]

    def among(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, which takes all the arguments, as one of the others."""

        def of_others(*others: Tree) -> Any:
            args = list(others)
            for position, value in self._copies().items():
                args.insert(position, value)
            return function(*args)

        return of_others

    def before(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *rest: rule(*self._copies().values(), *rest)

    def _copies(self) -> dict[int, Any]:
        return {position: on_copies(lambda x: x)(value) for position, value in self.by_position.items()}


def _floating(specs: Sequence[Spec]) -> list[Spec]:
    return [spec for spec in specs if dtypes.is_inexact(spec.dtype)]


def _with_gaps(derivatives: Sequence[Traced], specs: Sequence[Spec]) -> list[Traced | None]:
    """The derivatives of the floating values, with None for each of the others."""
    given = iter(derivatives)
    return [next(given) if dtypes.is_inexact(spec.dtype) else None for spec in specs]


def _without_gaps(derivatives: Sequence[Any], primals: Sequence[Any], specs: Sequence[Spec]) -> list[Any]:
    """One for each floating value, with zeros where a rule gave None."""
    zeros = functools.partial(active_trace().apply, creation.zeros_like)
    triples = zip(derivatives, primals, specs)
    return [zeros([x]) if given is None else given for given, x, spec in triples if dtypes.is_inexact(spec.dtype)]


class custom_vjp(_WithRules[_R]):
    """A function with a reverse-mode rule of the user's, which `defvjp` gives. Use it as a decorator.

    The arguments in `nondiff_argnums` have no derivative, and may be any Python objects.
    """

    _HOW_TO_DEFINE = "defvjp(forward, backward)"

    def defvjp(self, forward: Callable[..., tuple[_R, Tree]], backward: Callable[..., Sequence[Tree]]) -> None:
        """`forward(*args)` gives `(result, residuals)`, and `backward(*nondiff, residuals, cotangent)` a tuple.

        That has a cotangent for each argument that is not in `nondiff_argnums`; None stands for zero.
        """
        self._define(forward, backward)

    def __call__(self, *args: Tree, **kwargs: Tree) -> _R:
        if self in _defining.get():  # its own rules may call it
            result: _R = on_copies(self._function)(*args, **kwargs)
            return result
        return self._call(self._by_position(args, kwargs) if kwargs or self._nondiff else args)

    def _record(self, args: Tree, fixed: _Fixed) -> Tree:
        assert self._rules is not None
        forward, backward = fixed.among(self._rules[0]), fixed.before(self._rules[1])
        function, leaves, structure = trace_on(fixed.among(self._function), args, self._name)
        specs, outputs = [leaf._spec for leaf in leaves], [spec_of(type_) for type_ in function.result_types]

        def run_forward(traced: Sequence[Traced]) -> Any:
            with in_rule(function.prints, is_jvp=False):
                return forward(*_arguments(structure, traced, leaves))

        def replacement(*traced: Traced) -> list[Traced]:
            return lift_like(function.results, run_forward(traced)[0], "forward rule's results", self._name)

        def pullback(*traced: Traced) -> list[Any]:
            cotangent = trees.unflatten(function.results, _with_gaps(traced[len(leaves) :], outputs))
            found = backward(run_forward(traced)[1], cotangent)
            if not isinstance(found, tuple | list) or len(found) != len(args):
                raise at_users_line(TypeError(f"the backward rule must return a tuple of {len(args)}"), self._name)
            filled = [trees.map_leaves(lambda _: None, x) if g is None else g for x, g in zip(args, found)]
            return _without_gaps(trees.flatten_like(structure, filled, "cotangents"), traced, specs)

        token = _defining.set((*_defining.get(), self))
        try:
            bodies = [
                function,
                trace_function(replacement, specs, self._name),
                trace_function(pullback, [*specs, *_floating(outputs)], self._name),
            ]
        finally:
            _defining.reset(token)
        return trees.unflatten(function.results, active_trace().record(control.custom_vjp, leaves, {}, bodies))


_defining: ContextVar[tuple[object, ...]] = ContextVar("defining", default=())


def _arguments(structure: trees.Structure, traced: Sequence[Traced], leaves: Sequence[Traced]) -> Tree:
    return trees.unflatten(structure, (standing_for(x.copy(), leaf) for x, leaf in zip(traced, leaves)))


class custom_jvp(_WithRules[_R]):
    """A function with a forward-mode rule of the user's, which `defjvp` gives. Reverse mode transposes that rule.

    Use it as a decorator. The arguments in `nondiff_argnums` have no derivative, and may be any Python objects.
    """

    _HOW_TO_DEFINE = "defjvp(rule)"

    def defjvp(self, rule: _Rule) -> _Rule:
        """`rule(*nondiff, primals, tangents)` gives `(result, tangent)`, which is linear in the `tangents`.

        Those two are tuples of the other arguments. What is not floating has None. It can decorate the rule.
        """
        self._define(rule)
        return rule

    def __call__(self, *args: Tree, **kwargs: Tree) -> _R:
        return self._call(self._by_position(args, kwargs))

    def _record(self, args: Tree, fixed: _Fixed) -> Tree:
        assert self._rules is not None
        rule = fixed.before(self._rules[0])
        function, leaves, structure = trace_on(fixed.among(self._function), args, self._name)
        specs, outputs = [leaf._spec for leaf in leaves], [spec_of(type_) for type_ in function.result_types]

        def push_forward(*traced: Traced) -> list[Any]:
            tangents = trees.unflatten(structure, _with_gaps(traced[len(leaves) :], specs))
            pair = rule(_arguments(structure, traced, leaves), tangents)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise at_users_line(TypeError("the rule must return a pair of the result and its tangent"), self._name)
            results = lift_like(function.results, pair[0], "rule's results", self._name)
            try:
                return _without_gaps(trees.flatten_like(function.results, pair[1], "tangents"), results, outputs)
            except TypeError as error:
                raise at_users_line(error, self._name) from None

        bodies = [function]
        if needs_jvp_rule():
            with in_rule(function.prints, is_jvp=True):
                bodies.append(trace_function(push_forward, [*specs, *_floating(specs)], self._name))
        return trees.unflatten(function.results, active_trace().record(control.custom_jvp, leaves, {}, bodies))
