"""The call of a transform or a loop. Outside `jit` it takes the same steps as `jit` does, but traces every time."""

from collections.abc import Callable
from typing import TypeVar

from opsdialect._arrays.argument_types import Tree
from opsdialect._frontend import trees
from opsdialect._frontend.calling.advice import ShapeCount
from opsdialect._frontend.calling.bound import Bound
from opsdialect._frontend.calling.flattening import as_arguments
from opsdialect._frontend.calling.signatures import signature_of
from opsdialect._frontend.staleness.watching import Surroundings
from opsdialect._frontend.tracing.functions import trace_for
from opsdialect._frontend.tracing.trace import current_trace

_R = TypeVar("_R")


def run_traced(
    function: Callable[[Tree], _R],
    tree: Tree,
    name: str,
    shapes: ShapeCount | None = None,
    kept: dict[str, object] | None = None,
) -> _R:
    """`function(tree)` on traced values: in the current trace, or else traced anew, compiled and run.

    What the run's host calls made, such as factors, is put into `kept` under the name.
    """
    if trace := current_trace():
        return function(trees.map_leaves(trace.lift, tree))
    leaves, structure = trees.flatten(tree)
    arguments = as_arguments(leaves, name)
    if shapes:
        shapes.note(signature_of(arguments), signature_of(arguments, dynamic=True))
    surroundings = Surroundings(function)
    recording = trace_for(lambda *traced: function(trees.unflatten(structure, traced)), arguments, name)
    surroundings.refuse_changes_to(leaves, name)
    outputs = Bound(recording, arguments).run(arguments)
    if kept is not None:
        kept[name] = outputs.kept
    results: _R = trees.unflatten(recording.results, outputs)
    return results
