"""`vmap`, and on it `jacobian` and `hessian`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.attributes import attributes_of, static_fields
from opsdialect._frontend.calling.advice import ShapeCount
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.derivatives import Argnums, argument_positions
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.pickling import repeatable
from opsdialect._frontend.tracing.functions import name_of, on_copies
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.rules import differentiated
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, standing_for
from opsdialect.dialects.ops import control, creation
from opsdialect.dialects.ops.axes import one_axis
from opsdialect.dialects.ops.batching import element_of
from opsdialect.ir import dtypes
from opsdialect.ir.errors import USER_ERRORS

_P = ParamSpec("_P")
MappedAxes = Tree
"""An axis or None, or these nested like the values that they are for."""


def _axes_for(axes: Any, tree: Tree, what: str) -> list[int | None]:
    """An axis for each leaf. One that stands where the tree has a container goes for all that is in it."""
    if trees.is_dataclass(axes) and type(axes) is type(tree):
        fixed, given = static_fields(type(axes)), attributes_of(axes)
        tree = {name: x for name, x in attributes_of(tree).items() if name not in fixed}
        axes = {name: given[name] for name in tree if name in given}
    if not isinstance(axes, tuple | list | dict) and not trees.is_dataclass(axes):
        return [axes] * len(trees.flatten(tree)[0])
    if isinstance(axes, dict) and isinstance(tree, dict) and axes.keys() == tree.keys():
        axes, tree = [axes[key] for key in tree], list(tree.values())
    if not isinstance(axes, tuple | list) or not isinstance(tree, tuple | list) or len(axes) != len(tree):
        raise TypeError(f"{what} must be nested like the values that it is for")
    return [axis for pair in zip(axes, tree) for axis in _axes_for(*pair, what)]


def _moved(x: Traced, source: int, destination: int) -> Traced:
    order = [axis for axis in range(x.ndim) if axis != one_axis(source, x.ndim)]
    order.insert(one_axis(destination, x.ndim), one_axis(source, x.ndim))
    return x if order == sorted(order) else x.transpose(order)


def _batch_axis(x: Traced) -> int:
    return -1 if x._spec.layout else 0


# What `f` takes and gives as a number is an array outside it, so its own types do not carry over.
@repeatable
def vmap(f: Callable[..., object], in_axes: MappedAxes = 0, out_axes: MappedAxes = 0) -> Callable[..., Tree]:
    """`f` mapped over an axis of its arguments, with the results stacked along `out_axes`.

    `in_axes` is an axis, None for an argument that is not mapped, or a tuple of these. A sparse argument is mapped over
    a dense trailing axis, so over values on one pattern; `out_axes=-1` gives a sparse result in that same form.
    """
    name = name_of(f)
    shapes = ShapeCount(name)

    @functools.wraps(f, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        (leaves, structure), function = trees.flatten(args), on_copies(f)
        try:
            axes = {n: axis for n, axis in enumerate(_axes_for(in_axes, args, "in_axes")) if axis is not None}
        except TypeError as error:
            raise at_users_line(error, "vmap") from None

        def member(*traced: Traced) -> Any:
            passed = dict(zip(axes, traced))
            given = (passed.get(n, leaf) for n, leaf in enumerate(leaves))
            return function(*trees.unflatten(structure, given), **kwargs)

        def record(given: Sequence[Traced]) -> Any:
            try:
                for x, axis in zip(given, axes.values()):
                    if x._spec.layout and one_axis(axis, x.ndim) < x._spec.layout.sparse_rank:
                        raise ValueError(f"axis {axis} of {x._spec} is sparse; map over values and use with_values")
                batches = [_moved(x, axis, _batch_axis(x)) for x, axis in zip(given, axes.values())]
                specs = [element_of(x._spec)[1] for x in batches]
            except USER_ERRORS as error:
                raise at_users_line(error, "vmap") from None
            recording = trace_function(member, specs, name)
            results = active_trace().map(recording, batches, range(len(batches)))
            try:
                wanted: Any = _axes_for(out_axes, trees.unflatten(recording.results, results), "out_axes")
                if None in wanted:
                    raise TypeError("out_axes cannot be None: every result is stacked along some axis")
                return trees.unflatten(
                    recording.results, [_moved(x, _batch_axis(x), a) for x, a in zip(results, wanted)]
                )
            except USER_ERRORS as error:
                raise at_users_line(error, "vmap") from None

        return run_traced(record, [leaves[n] for n in axes], name, shapes)

    return mapped


def _basis(like: Traced) -> Any:
    """The unit arrays of a shape, along a new first axis."""
    return apply(creation.eye, [], {"N": like.size, "dtype": like.dtype}).reshape(like.size, *like.shape)


def _expect_dense(values: Sequence[Traced], kinds: str, description: str) -> None:
    for x in values:
        if x._spec.layout or dtypes.kind(x.dtype) not in kinds:
            raise at_users_line(TypeError(f"expected {description}, not {x._spec}"), "jacobian")


def _lacks_forward_mode(function: Recording) -> bool:
    return any(type(op) is control.custom_vjp.op for op in function.link().walk())


def _jacobian(f: Callable[..., Any], argnums: Argnums, forward: bool | None) -> Callable[..., Any]:
    shapes = ShapeCount(name_of(f))

    @functools.wraps(f, updated=())
    def derivative(*args: Any, **kwargs: Any) -> Any:
        positions, function = argument_positions(argnums, len(args)), on_copies(f)

        def record(variables: Tree) -> Any:
            inputs, structure = trees.flatten(tuple(variables))

            def of_leaves(*leaves: Any) -> Any:
                chosen = dict(zip(positions, trees.unflatten(structure, map(standing_for, leaves, inputs))))
                return function(*(chosen.get(position, x) for position, x in enumerate(args)), **kwargs)

            _expect_dense(inputs, "f", "real floating dense arguments")
            with differentiated():
                recording = trace_function(of_leaves, [x._spec for x in inputs], name_of(f))
            outputs = active_trace().call(recording, inputs)
            _expect_dense(outputs, "fc", "floating or complex dense results")
            mode = False if forward is None and _lacks_forward_mode(recording) else forward
            blocks = [
                [_block(recording, inputs, i, y, o, mode) for i in range(len(inputs))] for o, y in enumerate(outputs)
            ]
            nested = [trees.unflatten(structure, row) for row in blocks]
            return trees.unflatten(
                recording.results, [row if isinstance(argnums, Sequence) else row[0] for row in nested]
            )

        return run_traced(record, [args[position] for position in positions], name_of(f), shapes)

    return derivative


def _block(f: Recording, inputs: list[Traced], which: int, output: Traced, place: int, forward: bool | None) -> Any:
    """The derivative of one output for one input, with the output's axes first."""
    x = inputs[which]

    def alone(value: Any) -> Any:
        return active_trace().call(f, [*inputs[:which], value, *inputs[which + 1 :]])[place]

    def derivative(mode: str, given: Traced) -> Traced:
        return active_trace().differentiate(mode, recording, [x], [0], [given], is_repeat=True)[-1]

    recording, sizes = trace_function(alone, [x._spec]), (x.size, output.size)
    if forward is None:  # whichever takes fewer passes
        is_smaller = all(isinstance(size, int) for size in sizes) and sizes[0] < sizes[1]
        forward = is_smaller or dtypes.is_complex(output.dtype)
    if forward:
        stacked = vmap(lambda tangent: derivative("jvp", tangent), out_axes=-1)(_basis(x))
    else:
        pull_back, rows = vmap(lambda cotangent: derivative("vjp", cotangent)), _basis(output)
        stacked = pull_back(rows)
        if dtypes.is_complex(output.dtype):
            stacked = stacked + 1j * pull_back(1j * rows)
    return stacked.reshape((*output.shape, *x.shape))


@repeatable
def jacobian(f: Callable[_P, object], argnums: Argnums = 0) -> Callable[_P, Tree]:
    """The function that gives the derivative of each element of `f` for each element of its real dense arguments.

    The result's axes come first. It uses forward mode if the argument is smaller or the result complex, else reverse;
    but always reverse through a `custom_vjp`.
    """
    return _jacobian(f, argnums, forward=None)


@repeatable
def hessian(f: Callable[_P, object], argnums: Argnums = 0) -> Callable[_P, Tree]:
    """The function that gives the second derivatives of `f` for its real dense arguments, forward over reverse."""
    return _jacobian(_jacobian(f, argnums, forward=None), argnums, forward=True)
