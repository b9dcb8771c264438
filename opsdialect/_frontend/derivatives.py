"""The transforms that differentiate. Each traces its function, and records one `ops.grad`, `ops.vjp` or `ops.jvp`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, ParamSpec, TypeVar, overload

import numpy as np

from opsdialect._arrays.argument_types import ArrayLike, Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.calling.advice import ShapeCount
from opsdialect._frontend.calling.flattening import as_arguments, as_positions
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.pickling import repeatable
from opsdialect._frontend.tracing.captures import Capture, snapshot
from opsdialect._frontend.tracing.functions import name_of, on_copies, trace_on
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.rules import differentiated
from opsdialect._frontend.tracing.trace import active_trace, current_trace, trace_function
from opsdialect._frontend.tracing.traced import spec_of_leaf
from opsdialect.dialects.ops import derivatives
from opsdialect.dialects.ops.derivatives import is_floating

Argnums = int | Sequence[int]
Pullback = Callable[[Tree], tuple[Tree, ...]]
_P = ParamSpec("_P")
_R = TypeVar("_R")
_T = TypeVar("_T")


def argument_positions(argnums: Argnums, count: int, keyword: str = "argnums") -> list[int]:
    numbers = as_positions(argnums, keyword)
    if not all(-count <= number < count for number in numbers) or len({n % count for n in numbers}) < len(numbers):
        raise at_users_line(
            ValueError(f"{keyword}={argnums} must name distinct ones of the {count} positional arguments")
        )
    return [number % count for number in numbers]


def _gradient(f: Callable[..., Any], argnums: Argnums, has_aux: bool, with_value: bool) -> Callable[..., Any]:
    name = name_of(f, "grad")
    shapes = ShapeCount(name)

    @functools.wraps(f, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        positions, function = argument_positions(argnums, len(args)), on_copies(f)

        def of_variables(*variables: Any) -> Any:
            chosen = dict(zip(positions, variables))
            return function(*(chosen.get(position, argument) for position, argument in enumerate(args)), **kwargs)

        def differentiate(variables: Sequence[Any]) -> Any:
            with differentiated():
                recording, leaves, structure = trace_on(of_variables, variables, name)
            loss = _loss_of(recording, leaves, has_aux, name)
            # The value comes first, so that its checks are reported before those of the derivative.
            is_called = with_value or has_aux
            outputs = active_trace().call(recording, leaves) if is_called else []
            found = active_trace().differentiate("grad", loss, leaves, range(len(leaves)), is_repeat=is_called)
            gradients = trees.unflatten(structure, found)
            result = gradients if isinstance(argnums, Sequence) else gradients[0]
            if not is_called:
                return result
            value = trees.unflatten(recording.results, outputs)
            return (value, result) if with_value else (result, value[1])

        return run_traced(differentiate, [args[position] for position in positions], name, shapes)

    return gradient


def _loss_of(recording: Recording, leaves: Sequence[Any], has_aux: bool, name: str) -> Recording:
    """The function that returns the loss alone."""
    results = recording.results
    if not has_aux and results is None:
        return recording
    if not has_aux or results is None or len(results[2]) != 2 or results[2][0] is not None:
        wanted = "a pair of the loss and anything else" if has_aux else "one real scalar, unless has_aux=True"
        raise at_users_line(TypeError(f"{name} must return {wanted}"), "grad")
    return trace_function(
        lambda *traced: active_trace().call(recording, traced)[0], [spec_of_leaf(leaf) for leaf in leaves], name
    )


@repeatable
def grad(f: Callable[_P, ArrayLike], argnums: Argnums = 0, has_aux: bool = False) -> Callable[_P, Tree]:
    """The function that gives the gradient of the real scalar `f`, for the arguments in `argnums`.

    For a complex argument the gradient is dL/dx + i dL/dy, so `z - rate * gradient` descends. For a sparse one it lies
    on that argument's pattern. With `has_aux`, `f` returns `(loss, aux)` and this gives `(gradient, aux)`.
    """
    return _gradient(f, argnums, has_aux, with_value=False)


@repeatable
def value_and_grad(f: Callable[_P, _R], argnums: Argnums = 0, has_aux: bool = False) -> Callable[_P, tuple[_R, Tree]]:
    """Like `grad`, but the function gives `(value, gradient)`, or with `has_aux`, `((value, aux), gradient)`."""
    return _gradient(f, argnums, has_aux, with_value=True)


@overload
def vjp(f: Callable[..., _R], *args: Tree, has_aux: Literal[False] = False) -> tuple[_R, Pullback]: ...
@overload
def vjp(f: Callable[..., tuple[_R, _T]], *args: Tree, has_aux: Literal[True]) -> tuple[_R, Pullback, _T]: ...
@overload
def vjp(f: Callable[..., object], *args: Tree, has_aux: bool) -> tuple[Tree, ...]: ...
def vjp(f: Callable[..., object], *args: Tree, has_aux: bool = False) -> tuple[Tree, ...]:
    """`f(*args)`, and the pullback from a cotangent of that to a tuple with one for each argument.

    With `has_aux`, `f` returns `(result, aux)` and this gives `(result, pullback, aux)`.
    """
    name = name_of(f, "vjp")
    leaves, structure = trees.flatten(args)
    leaves = _snapshots(leaves, name)
    with differentiated():
        recording = trace_on(f, trees.unflatten(structure, leaves), name)[0]
    recording = replace(recording, captured=_snapshots(recording.captured, name))
    if has_aux and (recording.results is None or len(recording.results[2]) != 2):
        raise at_users_line(TypeError(f"{name} must return a pair of the result and anything else"), "vjp")
    outputs = recording.results[2][0] if has_aux and recording.results else recording.results
    kept: dict[str, object] = {}  # the latest run's factors, which each call of the pullback then finds again

    def pullback(cotangent: Tree) -> Any:
        try:
            given = trees.flatten_like(outputs, cotangent, "cotangents")
            floating = [_as_leaf(g) for g, type_ in zip(given, recording.result_types) if is_floating(type_)]
        except TypeError as error:
            raise at_users_line(error, "vjp") from None

        def pull(operands: Tree) -> Any:
            specs = [spec_of_leaf(leaf) for leaf in leaves]
            main = (
                trace_function(lambda *xs: active_trace().call(recording, xs)[: len(given)], specs, name)
                if has_aux
                else recording
            )
            results = active_trace().differentiate(
                "vjp", main, operands[0], range(len(leaves)), operands[1], is_repeat=True
            )
            return trees.unflatten(structure, results[len(given) :])

        return run_traced(pull, (leaves, floating), name, kept=kept)

    value = run_traced(
        lambda xs: trees.unflatten(recording.results, active_trace().call(recording, xs)), leaves, name, kept=kept
    )
    return (value[0], pullback, value[1]) if has_aux else (value, pullback)


def _snapshots(leaves: Sequence[Any], name: str) -> list[Any]:
    """The values as they are now, whatever is changed in place before the pullback is called."""
    if trace := current_trace():
        return [leaf if isinstance(leaf, Capture) else trace.lift(leaf).copy() for leaf in leaves]
    as_arguments([leaf for leaf in leaves if not isinstance(leaf, Capture)], name)
    return [leaf.frozen() if isinstance(leaf, Capture) else snapshot(leaf) for leaf in leaves]


def _as_leaf(derivative: Any) -> Any:
    if derivative is None:
        raise TypeError("a floating value needs a tangent or cotangent; give zeros in place of None")
    return np.asarray(derivative) if isinstance(derivative, list | tuple) else derivative


def _nested_like(args: Sequence[Any], tangents: Tree, transform: str) -> Any:
    structure = trees.flatten(args)[1]
    try:
        if not isinstance(args, tuple | list):
            raise TypeError("the arguments and the tangents must be tuples")
        return trees.unflatten(structure, map(_as_leaf, trees.flatten_like(structure, tangents, "tangents")))
    except TypeError as error:
        raise at_users_line(error, transform) from None


def jvp(f: Callable[..., _R], args: Sequence[Tree], tangents: Sequence[Tree]) -> tuple[_R, _R]:
    """`f(*args)`, and its derivative in the direction of `tangents`. A result that is not floating has None."""
    name = name_of(f, "jvp")

    def push(operands: Tree) -> tuple[Any, Any]:
        with differentiated():
            recording, leaves, _ = trace_on(f, operands[0], name)
        results = active_trace().differentiate(
            "jvp", recording, leaves, range(len(leaves)), trees.flatten(operands[1])[0]
        )
        changes = iter(results[len(recording.result_types) :])
        aligned = [next(changes) if is_floating(type_) else None for type_ in recording.result_types]
        return trees.unflatten(recording.results, results), trees.unflatten(recording.results, aligned)

    return run_traced(push, (args, _nested_like(args, tangents, "jvp")), name)


def hvp(f: Callable[..., ArrayLike], args: Sequence[Tree], tangents: Sequence[Tree]) -> tuple[Tree, ...]:
    """The Hessian of the real scalar `f` at `args`, times `tangents`: a tuple with one product for each argument."""
    name, operands = name_of(f, "hvp"), (args, _nested_like(args, tangents, "hvp"))
    gradient = grad(f, tuple(range(len(args))))
    result: tuple[Any, ...] = run_traced(lambda traced: jvp(gradient, *traced)[1], operands, name)
    return result


def stop_gradient(x: _T) -> _T:
    """`x`, which may be nested, with no derivative."""
    stopped: _T = trees.map_leaves(lambda leaf: apply(derivatives.stop_gradient, [leaf]), x)
    return stopped
