"""Finding where a result's NaN was made, by a program that carries a mark beside each floating element.

A mark is 0 where the element is no NaN. Otherwise it tells which node made that NaN, and when: the earlier, the larger.
So marks move as their elements do, zeros that pad an array need no care, and marks that meet leave the largest.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr

from opsdialect.dialects.ops.layouts import is_sparse, numbers_of
from opsdialect.dialects.prim.arithmetic import maximum, where
from opsdialect.dialects.prim.array import broadcast_to, full, reduce
from opsdialect.dialects.prim.boundary import as_tensor, constant, constant_
from opsdialect.dialects.prim.control import cond, while_
from opsdialect.dialects.prim.custom import checkpoint, custom_jvp, custom_vjp
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.patterns import values_of
from opsdialect.dialects.prim.scan import scan, scan_
from opsdialect.ir.dtypes import FLOAT64, is_inexact
from opsdialect.ir.families import Fold, Marker
from opsdialect.ir.graph import MAX_PRIMITIVES, Graph, Kind, Node, Origin, Size, Value, ancestors, as_extent
from opsdialect.ir.regions import Region, own_operands, reapply
from opsdialect.ir.specs import type_of
from opsdialect.transforms.autodiff import Differentiator
from opsdialect.transforms.rebuild import functions_of, inputs_of, is_private, new_body, replace_body

FROM_OUTSIDE = 1.0
"""The mark of a NaN in an argument. One that an op has made comes before it."""
_EARLIEST = 2**53
_TICK = MAX_PRIMITIVES
"""How far the clock runs down at each step of a loop. A mark is the clock less its node's number."""

_Marked = tuple[Value, Value | None]


def mark_nans(module: ModuleOp) -> Callable[[float], Origin | None]:
    """Make of a module's public function a `main` that gives its results' largest mark. Gives the way to read that."""
    (function,) = (function for function in functions_of(module) if not is_private(function))
    origins: list[Origin] = []
    with Graph() as graph, graph.quiet():  # it has printed already
        inputs = inputs_of(function)
        results = list(map(numbers_of, Differentiator(decomposes=True).call(function.body.block, inputs)))
        marking = _Marking(origins, constant(_EARLIEST, FLOAT64))
        for x in (numbers_of(x) for x in inputs if x.kind is not Kind.FACTORS and is_inexact(x.dtype)):
            marking.marks[x] = _where_nan(x, constant(FROM_OUTSIDE, FLOAT64))
        marking.run(ancestors(results))
        largest = _largest(marking.marks.get(x) for x in results)
    writer = new_body(function, inputs)
    writer.write([largest])
    replace_body(function, writer.block, [writer.written[largest]])
    function.function_type = FunctionType.from_lists(function.function_type.inputs.data, [type_of(largest.spec)])
    function.sym_name = StringAttr("main")
    for other in functions_of(module):
        if other is not function:
            module.body.block.erase_op(other)
    return lambda mark: origins[(_EARLIEST - int(mark)) % _TICK] if mark > FROM_OUTSIDE else None


def _where_nan(x: Value, mark: Value) -> Value:
    return where(as_tensor(x != x), mark, 0)


def _largest(marks: Iterable[Value | None]) -> Value:
    each = (reduce(mark, combiner="max", keep=()) for mark in marks if mark is not None)
    return functools.reduce(maximum, each, constant(0, FLOAT64))


class _Marking:
    """Builds nodes again, with their marks."""

    def __init__(self, origins: list[Origin], clock: Value) -> None:
        self._origins, self._clock = origins, clock
        self._values: dict[Value, Value] = {}
        self.marks: dict[Value, Value] = {}
        """By the old values. One that has no elements of its own, as factors have none, has one mark for all."""

    def run(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._bind(node.results, self._results_of(node))

    def _bind(self, olds: Sequence[Value], news: Iterable[_Marked]) -> None:
        for old, (new, mark) in zip(olds, news):
            self._values[old] = new
            if mark is not None:
                self.marks[old] = mark

    def _marked(self, olds: Iterable[Value]) -> list[_Marked]:
        return [(self._values.get(x, x), self.marks.get(x)) for x in olds]

    def _results_of(self, node: Node) -> list[_Marked]:
        primitive, operands = node.primitive, self._marked(own_operands(node))
        if isinstance(primitive, Marker):
            return operands[:1]
        if primitive in (checkpoint, custom_jvp, custom_vjp):
            results, self._clock = self._inside(node.params["regions"][0], operands, self._clock)
            return results
        if primitive is cond:
            return self._branch(node, operands)
        if primitive is while_:
            return self._while(node, operands)
        if primitive is scan_:
            return self._scan(node, operands)
        values = reapply(node, self._values)
        if primitive is values_of and node.result in self.marks:
            return self._marked(node.results)
        if primitive is constant_:  # equal ones are shared, so the line that uses one is the one to name
            return [(values[0], None)]
        own = self._clock - len(self._origins)
        self._origins.append(node.origin)
        return [(x, self._mark_of(x, node, own)) for x in values]

    def _mark_of(self, x: Value, node: Node, own: Value) -> Value | None:
        """That of a new result of an old node."""
        if x.kind is Kind.FACTORS or is_sparse(x):
            return _largest(map(self.marks.get, node.operands))
        if not is_inexact(x.dtype):
            return None
        inherited = self._inherited(x, node)
        return broadcast_to(_where_nan(x, where(inherited > 0, inherited, own)), x.shape)

    def _inherited(self, x: Value, node: Node) -> Value:
        """The largest mark among the elements that each of `x` comes from, as far as its primitive tells."""
        primitive, marks = node.primitive, [self.marks[old] for old in node.operands if old in self.marks]
        if marks and (primitive.only_moves or isinstance(primitive, Fold)):
            params = {**node.params, "combiner": "max"} if isinstance(primitive, Fold) else node.params
            moved = {old: _filled(*self._marked([old])[0]) for old in node.operands if is_inexact(old.dtype)}
            given = {old: self._values.get(old, old) for old in node.inputs} | moved
            if x.kind is Kind.SCALAR:
                given = {old: as_tensor(new) for old, new in given.items()}
            return reapply(Node(primitive, node.operands, params), given)[0]
        return functools.reduce(maximum, marks) if marks and isinstance(primitive, Elementwise) else _largest(marks)

    def _inside(self, region: Region, arguments: Sequence[_Marked], clock: Value) -> tuple[list[_Marked], Value]:
        """A region's results, and the clock after it."""
        inner = _Marking(self._origins, clock)
        inner._bind(region.captures, self._marked(region.captures))
        inner._bind(region.parameters, arguments)
        inner.run(region.nodes)
        return inner._marked(region.results), inner._clock

    def _branch(self, node: Node, operands: list[_Marked]) -> list[_Marked]:
        (flag, _), *passed = operands

        def branch(region: Region, clock: Value, *arguments: Value) -> list[Value]:
            results, later = self._inside(region, _paired(arguments, region.parameters), clock)
            return [later, *_flat(results)]

        branches = [functools.partial(branch, region) for region in node.params["regions"]]
        self._clock, *results = cond.build([flag, self._clock, *_flat(passed)], branches)
        return _paired(results, node.results)

    def _while(self, node: Node, operands: list[_Marked]) -> list[_Marked]:
        ((flag, _), *carries), step = operands, node.params["regions"][0]

        def body(clock: Value, *arguments: Value) -> list[Value]:
            ((again, _), *results), later = self._inside(step, _paired(arguments, step.parameters), clock)
            return [again, later - _TICK, *_flat(results)]

        self._clock, *results = while_.build([flag, self._clock, *_flat(carries)], [body])
        return _paired(results, node.results)

    def _scan(self, node: Node, operands: list[_Marked]) -> list[_Marked]:
        (step,), (length,), count = (node.params[key] for key in ("regions", "shape", "carries"))
        if isinstance(length, Size):
            length = as_extent(self._values.get(length.value, length.value))

        def body(index: Value, clock: Value, *arguments: Value) -> list[Value]:
            results, later = self._inside(step, [(index, None), *_paired(arguments, step.parameters[1:])], clock)
            return [later - _TICK, *_flat(results)]

        initial, sequences = [self._clock, *_flat(operands[:count])], _flat(operands[count:])
        self._clock, *results = scan(body, initial, sequences, length, node.params["reverse"])
        return _paired(results, node.results)


def _filled(x: Value, mark: Value | None) -> Value:
    return full(x.shape, 0, FLOAT64) if mark is None else mark


def _flat(marked: Sequence[_Marked]) -> list[Value]:
    """Each value, with its mark after it if it is floating."""
    return [part for x, mark in marked for part in ((x, _filled(x, mark)) if is_inexact(x.dtype) else (x,))]


def _paired(flat: Sequence[Value], likes: Sequence[Value]) -> list[_Marked]:
    parts = iter(flat)
    return [(next(parts), next(parts) if is_inexact(like.dtype) else None) for like in likes]
