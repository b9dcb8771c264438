"""Loops and branches that compile into the program, and `checkpoint`. Each records one op with regions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from opsdialect._arrays.argument_types import ArrayLike, DTypeLike, Integer, Tree
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend import trees
from opsdialect._frontend.calling.advice import warn
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.pickling import repeatable
from opsdialect._frontend.staleness.watching import Surroundings
from opsdialect._frontend.tracing.captures import Capture
from opsdialect._frontend.tracing.functions import lift_like, name_of, on_copies, trace_on
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, standing_for
from opsdialect.dialects.ops import control, creation
from opsdialect.dialects.prim.text import RUN_TIME
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Kind, Spec, scalar, tensor
from opsdialect.ir.specs import spec_of

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Carry = TypeVar("_Carry")
_Operands = TypeVarTuple("_Operands")


def _strong(x: Traced, dtype: DTypeLike | None = None) -> Traced:
    """A Python scalar as an array of rank 0."""
    if x._spec.kind is not Kind.SCALAR:
        return x
    params = {"shape": (), "dtype": x.dtype if dtype is None else dtype}
    converted: Traced = active_trace().apply(creation.full, [x], params)  # an integer must fit
    return converted


def _with_changes(trace: Callable[[], Recording], function: object) -> tuple[Recording, list[str]]:
    """A traced function, and the names of the NumPy arrays around it that it changed."""
    surroundings = Surroundings(function)
    recording = trace()
    changed = [x.source for x in recording.captured if isinstance(x, Capture) and not x.is_current()]
    return recording, surroundings.changed(among=changed)


def traced_for_every_step(trace: Callable[[], Recording], body: object, name: str) -> Recording:
    """One trace stands for every step, so a second must be the same. It is if the body only fills a scratch array."""
    recording, changed = _with_changes(trace, body)
    if changed:
        surroundings = Surroundings(body)
        if not trace().is_like(recording) or surroundings.changed():
            problem = f"the body changes `{changed[0]}`, but it is traced once and not at each step"
            raise at_users_line(TypeError(f"{problem}; make that array part of the carry"), name)
    return recording


def _branch(function: Callable[..., Any], operands: Sequence[Any]) -> Recording:
    recording, changed = _with_changes(lambda: trace_on(function, operands, "cond")[0], function)
    if changed:
        warn(f"cond: a branch changes `{changed[0]}`, whichever branch is taken; return a new array instead")
    return recording


def _settled(
    name: str, init: Tree, step: Callable[..., Any], extra: Sequence[Spec], extra_first: bool = False
) -> tuple[list[Traced], Recording]:
    """The initial carries and the traced step, once Python scalars among the carries have the dtypes it gives them.

    `step(carry, *extra)` returns the next carry and whatever else.
    """
    leaves, structure = trees.flatten(init)

    def flat(*arguments: Traced) -> Any:
        split = len(extra) if extra_first else len(leaves)
        carries, others = (
            (arguments[split:], arguments[:split]) if extra_first else (arguments[:split], arguments[split:])
        )
        carry, rest = step(trees.unflatten(structure, map(standing_for, carries, leaves)), *others)
        following = lift_like(structure, carry, "carries that the body returns", name)
        adapts = [
            old._spec.kind is not Kind.SCALAR and _kind_rank(new) <= _kind_rank(old)
            for new, old in zip(following, carries)
        ]
        return [_strong(new, old.dtype) if adapt else new for new, old, adapt in zip(following, carries, adapts)], rest

    def recording_on(carries: Sequence[Traced]) -> Recording:
        specs = [carry._spec for carry in carries]
        return traced_for_every_step(
            lambda: trace_function(flat, [*extra, *specs] if extra_first else [*specs, *extra], name), step, name
        )

    while True:  # each round strengthens or widens a Python scalar, or is the last
        recording = recording_on(leaves)
        specs = [spec_of(type_) for type_ in recording.result_types]
        if any(x._spec == scalar(dtypes.INT64) and y == scalar(dtypes.UINT64) for x, y in zip(leaves, specs)):
            raise at_users_line(OverflowError("a Python integer that a loop carries must stay below 2**63"), name)
        adapted = [
            _strong(leaf, spec.dtype) if spec != leaf._spec and _kind_rank(leaf) <= _kind_rank(spec) else leaf
            for leaf, spec in zip(leaves, specs)
        ]
        if all(new is old for new, old in zip(adapted, leaves)):
            return leaves, recording
        leaves = adapted


def _kind_rank(x: Traced | Spec) -> int:
    return "bifc".index(dtypes.kind(x.dtype).replace("u", "i"))


def fori_loop(lower: Integer, upper: Integer, body: Callable[[Array, _Carry], _Carry], init: _Carry) -> _Carry:
    """`for i in range(lower, upper): init = body(i, init)`, as a native loop.

    The carry may be nested, and may hold sparse arrays. It keeps its dtypes, shapes and patterns. The bounds may be
    traced, in reverse mode too.
    """

    def record(operands: Tree) -> Tree:
        lower, upper, init = operands
        carries, step = _settled(
            "fori_loop", init, lambda carry, i: (body(i, carry), None), [scalar(dtypes.INT64)], True
        )
        results = active_trace().record(control.fori_loop, [lower, upper, *carries], {}, [step])
        return trees.unflatten(trees.flatten(init)[1], results)

    result: _Carry = run_traced(record, (lower, upper, init), "fori_loop")
    return result


def while_loop(condition: Callable[[_Carry], ArrayLike], body: Callable[[_Carry], _Carry], init: _Carry) -> _Carry:
    """`while condition(init): init = body(init)`, as a native loop.

    Reverse mode runs the steps again, in memory that grows as the square root of their number.
    """

    def record(init: Tree) -> Tree:
        structure = trees.flatten(init)[1]
        carries, step = _settled("while_loop", init, lambda carry: (body(carry), None), [])
        state = [trees.unflatten(structure, carries)]
        test = traced_for_every_step(lambda: trace_on(condition, state, "while_loop")[0], condition, "while_loop")
        return trees.unflatten(structure, active_trace().record(control.while_loop, carries, {}, [test, step]))

    result: _Carry = run_traced(record, init, "while_loop")
    return result


def scan(
    f: Callable[[_Carry, Tree], tuple[_Carry, object]],
    init: _Carry,
    xs: Tree = None,
    length: Integer | None = None,
    reverse: bool = False,
) -> tuple[_Carry, Tree]:
    """Run `carry, y = f(carry, x)` for each row `x` of `xs`. Gives the last carry, and the `y`s stacked.

    `xs` and the results may be nested, or None. With `reverse` the rows go from last to first, and each `y` stays in
    its row. Reverse mode stores only what the way back needs of each step.
    """

    def record(operands: Any) -> tuple[Any, Any]:
        (sequences, structure), init = trees.flatten(operands[1]), operands[0]

        def step(carry: Tree, *rows: Traced) -> tuple[Any, Any]:
            pair = f(carry, trees.unflatten(structure, rows))
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise at_users_line(TypeError("the body must return a pair of the carry and an output"), "scan")
            return pair[0], pair[1]

        carries, body = _settled("scan", init, step, [tensor(x.dtype, x._spec.shape[1:]) for x in sequences])
        is_traced = isinstance(length, Traced)
        params = {"carries": len(carries), "reverse": bool(reverse)}
        given = params if length is None else {**params, "length": (RUN_TIME if is_traced else length,)}
        results = active_trace().record(
            control.scan, [*carries, *sequences, *([length] if is_traced else [])], given, [body]
        )
        final, stacked = trees.unflatten(body.results, results)
        return trees.unflatten(trees.flatten(init)[1], final), stacked

    return run_traced(record, (init, xs), "scan")


def cond(
    predicate: ArrayLike,
    if_true: Callable[[*_Operands], _R],
    if_false: Callable[[*_Operands], _R],
    *operands: *_Operands,
) -> _R:
    """`if_true(*operands) if predicate else if_false(*operands)`, where only the chosen branch runs.

    The branches must give the same dtypes, shapes and patterns; a Python scalar adapts to the other branch's array.
    """

    def record(traced: Tree) -> Tree:
        predicate, operands = traced
        first, leaves = _branch(if_true, operands), trees.flatten(operands)[0]
        second = _branch(
            lambda *xs: lift_like(first.results, if_false(*xs), "results of the branches", "cond"), operands
        )
        pairs = list(zip(map(spec_of, first.result_types), map(spec_of, second.result_types)))
        common = [max(pair, key=lambda spec: (spec.kind is not Kind.SCALAR, _kind_rank(spec))) for pair in pairs]

        def adapted(branch: Recording) -> Recording:
            def call(*arguments: Traced) -> list[Traced]:
                results = zip(active_trace().call(branch, arguments), common)
                return [_strong(x, spec.dtype) if _kind_rank(x) <= _kind_rank(spec) else x for x, spec in results]

            return (
                branch
                if all(a == b for a, b in pairs)
                else trace_function(call, [leaf._spec for leaf in leaves], "cond")
            )

        results = active_trace().record(control.cond, [predicate, *leaves], {}, [adapted(first), adapted(second)])
        return trees.unflatten(first.results, results)

    result: _R = run_traced(record, (predicate, operands), "cond")
    return result


@repeatable
def checkpoint(f: Callable[_P, _R]) -> Callable[_P, _R]:
    """`f`, but reverse mode runs it again instead of keeping the values that it computes."""

    @functools.wraps(f, updated=())
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        function = on_copies(f)

        def record(args: Tree) -> Tree:
            recording, leaves, _ = trace_on(functools.partial(function, **kwargs), args, name_of(f))
            return trees.unflatten(
                recording.results, active_trace().record(control.checkpoint, leaves, {}, [recording])
            )

        return run_traced(record, args, name_of(f))

    return checkpointed
