"""The tracer: it runs a Python function on stand-ins, and records `ops` IR. It does nothing else."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue

from opsdialect import source
from opsdialect._arrays.arguments import is_number
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.callbacks import Handle
from opsdialect._arrays.device_array import has_gpu_array
from opsdialect._arrays.holder import Holder
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.operations import operations
from opsdialect._arrays.sparse_array import SparseArray, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.tracing.captures import Capture, is_uniform
from opsdialect._frontend.tracing.closures import Callback
from opsdialect._frontend.tracing.readings import Readings
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.rules import said_already
from opsdialect._frontend.tracing.stand_in import Strides
from opsdialect._frontend.tracing.traced import Traced, escaped, spec_of_leaf, standing_for
from opsdialect.dialects.ops import ConstantOp, creation, joining, structure
from opsdialect.dialects.ops.batching import VmapOp, batched_types
from opsdialect.dialects.ops.callbacks import debug_print
from opsdialect.dialects.ops.declare import Declaration, YieldOp, describe_call, result_types
from opsdialect.dialects.ops.derivatives import DERIVATIVE_OPS, derivative_types
from opsdialect.dialects.ops.jacobians import JACOBIAN_OPS, matrix_type
from opsdialect.ir import dtypes, literals
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import Kind, Spec, scalar, tensor
from opsdialect.ir.specs import type_of
from opsdialect.ir.syntax import to_attribute
from opsdialect.runtime.users_code import users_line

MAX_DEPTH = 64
"""How many transforms, loops and branches may be traced inside one another; Python's own stack ends soon after."""

_MANY_OPS = 10_000
_UNROLLING = "a Python loop is unrolled, and od.fori_loop and od.scan are not"
_symbol_numbers = itertools.count()
_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = _current.get
shortcuts_closed = ContextVar("shortcuts_closed", default=False)
"""It is set in a trace, and wherever else a call must do more than run, so that a warm call asks only once."""


def active_trace() -> Trace:
    """The current trace, for code that only runs in one."""
    trace = current_trace()
    assert trace is not None
    return trace


@contextmanager
def untraced() -> Iterator[None]:
    """For a library's own code, and whatever it calls back."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def trace_of(value: Traced) -> Trace:
    trace = current_trace()
    if trace is None:
        raise escaped(value)
    return trace


def _constant(x: Any) -> Operation:
    spec = scalar(dtypes.of_number(x)) if is_number(x) else tensor(dtypes.canonical(x.dtype))
    return ConstantOp.of((), [type_of(spec)], {"value": literals.to_dense(np.asarray(x, spec.dtype))})


class Trace:
    """One function under construction."""

    def __init__(self, has_positions: bool) -> None:
        outer = current_trace()
        self._depth: int = outer._depth + 1 if outer else 0
        if self._depth > MAX_DEPTH:
            raise at_users_line(ValueError(f"transforms, loops and branches nest at most {MAX_DEPTH} deep"))
        self._outermost: Trace = outer._outermost if outer else self
        self._latest_captures: dict[int, Capture] = {}
        self._has_numpy_scalars = False
        self.readings: Readings = outer.readings if outer else Readings()
        self.orders_read: dict[Hashable, bool] = outer.orders_read if outer else {}
        self._order_assumed_at = ""
        self._block, self._size, self._total_size = Block(), 0, 0
        self._has_positions = has_positions
        self._captured: list[Any] = []
        self._lifted: dict[int, Traced] = {}
        self._patterns: dict[Any, Traced] = {}
        self._callees: dict[str, Recording] = {}
        self._device: str | None = None
        self._prints: set[Hashable] = set()
        self._callbacks: dict[Hashable, tuple[Callback, Handle]] = {}

    def is_part_of(self, other: Trace) -> bool:
        """Whether the two are in the same outermost trace."""
        return self._outermost is other._outermost

    def run_on(self, device: str | None) -> None:
        """A program runs on one device, so what any part of it asks for holds for the whole."""
        if device and self._device and device != self._device:
            message = f'a function with device="{device}" is part of a call that runs with device="{self._device}"'
            raise at_users_line(ValueError(f"{message}; give both the same device, or call them one after the other"))
        self._device = self._device or device

    def _argument(self, spec: Spec) -> Traced:
        return Traced(self, self._block.insert_arg(type_of(spec), len(self._block.args)))

    def emit(self, op: Operation) -> list[Traced]:
        self._size += 1
        if self._size > source.MAX_INLINED_OPS:
            raise at_users_line(ValueError(f"a function has at most {source.MAX_INLINED_OPS:,} ops; {_UNROLLING}"))
        self._outermost._total_size += 1
        if self._outermost._total_size == _MANY_OPS + 1:
            message = f"the function has more than {_MANY_OPS:,} ops, and will take long to compile; {_UNROLLING}"
            warnings.warn_explicit(message, RuntimeWarning, *users_line())
        if self._has_positions:
            file, line = users_line()
            op.location = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(0))
        self._block.add_op(op)
        return [Traced(self, result) for result in op.results]

    def lift(self, x: Any) -> Traced:
        """`x` as a value of this function."""
        if isinstance(x, Traced) and x._changes_seen != x._memory.changes:
            return standing_for(self._read_again(x), x)
        if isinstance(x, Traced) and x._strides & Strides.DOUBTED:
            self._outermost._order_assumed_at = x._memory.changed_at
        if isinstance(x, Traced) and x._trace is self:
            if (pending := x._pending) is not None:
                x._ssa, x._pending = self.lift(pending.build())._ssa, None
            return x
        if isinstance(x, Holder):
            return self._lift_known(x)
        if isinstance(x, list | tuple) and (has_traced(x) or has_gpu_array(x)):
            return self.apply(joining.stack, [self._as_array(item) for item in x], {"axis": 0})  # type: ignore[no-any-return]
        if is_number(x) or isinstance(x, np.generic):
            self._outermost._has_numpy_scalars |= not is_number(x)
            return self.emit(_constant(x))[0]
        if not isinstance(x, Traced | Capture):
            x = self._capture(np.array(x) if isinstance(x, list | tuple) else x)
        if id(x) not in self._lifted:
            given = x.contents if isinstance(x, Capture) else x
            lifted = self._argument(spec_of_leaf(given))
            self._captured.append(x)
            if isinstance(given, SparseArray):
                lifted = self.on_pattern_of(self._patterns.setdefault(given.pattern, lifted), lifted)
            self._lifted[id(x)] = standing_for(lifted, given)
        return self._lifted[id(x)]

    def result(self, x: Any) -> SSAValue:
        """No derivative is taken through a call's own result, so a sparse one need not keep its hidden zeros."""
        lifted = self.lift(x)
        is_final = self._outermost is self and lifted._is_sparse
        return (operations().sparse_members["shown"](lifted) if is_final else lifted)._ssa

    def _as_array(self, item: Any) -> Traced:
        """In a list, a Python number counts with its full precision."""
        lifted = self.lift(item)
        is_weak = lifted._spec.kind is Kind.SCALAR
        return self.apply(creation.full, [lifted], {"dtype": lifted.dtype, "shape": ()}) if is_weak else lifted

    def _lift_known(self, x: Any) -> Traced:
        """An array of one value needs no memory, and a sparse matrix of the trace's own is checked only once."""
        array, is_own = x._held, self.is_part_of(x._trace) and not x._memory.is_borrowed
        if is_own and is_scipy(array):
            return standing_for(Traced(self, self.lift(self._capture(array).canonical)._ssa), x)
        if is_own and type(array) is np.ndarray and is_uniform(array):
            first = self.lift(array.flat[0])
            return self.apply(creation.full, [first], {"dtype": first.dtype, "shape": array.shape})  # type: ignore[no-any-return]
        return self.lift(array)

    def _capture(self, array: Any) -> Capture:
        """One for each state that the array is used in."""
        latest = self._outermost._latest_captures
        if id(array) not in latest or not latest[id(array)].is_current():
            spec_of_leaf(array)  # what is no array is refused before it is copied
            latest[id(array)] = Capture(array)
        return latest[id(array)]

    def _read_again(self, x: Traced) -> Traced:
        """A value whose memory has been changed in place through another."""
        if x._view is None:
            problem = f"{x!r} may share memory with an array that was changed in place at {x._memory.changed_at}"
            advice = "whether it does depends on strides, so change a .copy(), or write `x = x + y` for `x += y`"
            raise at_users_line(ValueError(f"{problem}; {advice}"))
        if x._view.is_assumed:
            self._outermost._order_assumed_at = x._memory.changed_at
        return Traced(self, x._view.read()._ssa)

    def handle_of(self, callback: Callback) -> Handle:
        """Equal callbacks share one, so that the compiler can see that their calls are equal."""
        return self._outermost._callbacks.setdefault(callback.key, (callback, Handle.of(callback)))[1]

    def print(self, arrays: Sequence[Any], text: str) -> None:
        if (statement := (users_line(), text)) not in said_already():
            self._prints.add(statement)
            self.record(debug_print, arrays, {"text": text})

    def on_pattern_of(self, first: Traced, x: Traced) -> Traced:
        """`x`, written so that the compiler can see that it has the pattern of `first`."""
        if x is first:
            return x
        moved = self.apply(structure.with_values, [first, self.apply(structure.values, [x])])
        convert = structure.to_csr if x.format == "csr" else structure.to_coo
        return moved if moved.format == x.format else self.apply(convert, [moved])  # type: ignore[no-any-return]

    def apply(self, declaration: Declaration, operands: Sequence[Any], params: Mapping[str, Any] = {}) -> Any:
        results = self.record(declaration, operands, params)
        return results[0] if len(results) == 1 else tuple(results)

    def _region_of(self, recording: Recording) -> Region:
        """A traced function as a region here, which uses directly what it captured."""
        region = recording.function.body.clone()
        block = region.block
        for argument, captured in zip(block.args[len(block.args) - len(recording.captured) :], recording.captured):
            argument.replace_all_uses_with(self.lift(captured)._ssa)
            block.erase_arg(argument)
        *_, terminator = block.ops
        block.add_op(YieldOp.of(terminator.operands))
        block.erase_op(terminator)
        self._callees |= recording.callees
        self._prints |= recording.prints
        self.run_on(recording.device)
        return region

    def record(
        self,
        declaration: Declaration,
        operands: Sequence[Any],
        params: Mapping[str, Any],
        bodies: Sequence[Recording] = (),
    ) -> list[Traced]:
        """The results of an op, which may have regions."""
        context = declaration.name
        try:
            attributes = {name: to_attribute(value) for name, value in params.items()}
            context = declaration.title(attributes)
            inputs = [self.lift(operand)._ssa for operand in operands]
            types = tuple(value.type for value in inputs)
            try:
                outputs = result_types(declaration, types, tuple(attributes.items()), tuple(x.own_type for x in bodies))
            except USER_ERRORS:
                context = describe_call(context, types)
                raise
        except USER_ERRORS as error:
            raise (at_users_line(error, context) if self._has_positions else located(error, "", context)) from None
        return self.emit(declaration.op.of(inputs, outputs, attributes, list(map(self._region_of, bodies))))

    def refer_to(self, callee: Recording, arguments: Sequence[Any]) -> tuple[SymbolRefAttr, list[SSAValue]]:
        """The symbol of `callee` here, and the operands for a call: the arguments, then what it captured."""
        symbol = f"callee{next(_symbol_numbers)}"
        self._callees[symbol] = callee
        self._prints |= callee.prints
        self.run_on(callee.device)
        return SymbolRefAttr(symbol), [self.lift(argument)._ssa for argument in (*arguments, *callee.captured)]

    def call(self, callee: Recording, arguments: Sequence[Any]) -> list[Traced]:
        return self.emit(CallOp(*self.refer_to(callee, arguments), callee.result_types))

    def map(self, callee: Recording, arguments: Sequence[Any], mapped: Sequence[int]) -> list[Traced]:
        """The results of `ops.vmap`."""
        symbol, operands = self.refer_to(callee, arguments)
        try:
            types = batched_types([x.type for x in operands], callee.result_types, mapped)
        except USER_ERRORS as error:
            raise at_users_line(error, "vmap") from None
        return self.emit(VmapOp.of(operands, types, {"callee": symbol, "arity": len(operands), "wrt": list(mapped)}))

    def sparse_derivative(self, mode: str, callee: Recording, arguments: Sequence[Any], wrt: Sequence[int]) -> Traced:
        """The result of `ops.sparse_jacobian` or `ops.sparse_hessian`."""
        symbol, operands = self.refer_to(callee, arguments)
        try:
            type_ = matrix_type(mode, [x.type for x in operands], callee.result_types, wrt)
        except USER_ERRORS as error:
            raise at_users_line(error, mode.replace("_", ".")) from None
        params = {"callee": symbol, "arity": len(operands), "wrt": list(wrt)}
        return self.emit(JACOBIAN_OPS[mode].of(operands, [type_], params))[0]

    def differentiate(
        self,
        mode: str,
        callee: Recording,
        arguments: Sequence[Any],
        wrt: Sequence[int],
        given: Sequence[Any] = (),
        is_repeat: bool = False,
    ) -> list[Traced]:
        """The results of `ops.grad`, `ops.vjp` or `ops.jvp`. It `is_repeat` if the callee has been called already."""
        symbol, operands = self.refer_to(callee, arguments)
        try:
            extra = [self.lift(value)._ssa for value in given]
            types = derivative_types(
                mode, [x.type for x in operands], callee.result_types, wrt, [x.type for x in extra]
            )
        except USER_ERRORS as error:
            raise at_users_line(error, mode) from None
        params: dict[str, Any] = {"callee": symbol, "arity": len(operands), "wrt": list(wrt)}
        if is_repeat and callee.prints:
            params["quiet"] = None
        return self.emit(DERIVATIVE_OPS[mode].of([*operands, *extra], types, params))


def trace_function(
    function: Callable[..., Any], specs: Sequence[Spec], name: str = "f", has_positions: bool = True
) -> Recording:
    """Trace a function of flat arguments. It may return nested results."""
    operations().before_tracing()
    trace = Trace(has_positions)
    token, closed = _current.set(trace), shortcuts_closed.set(True)
    try:
        leaves, results = trees.flatten(function(*[trace._argument(spec) for spec in specs]))
        try:
            returned = [trace.result(leaf) for leaf in leaves]
        except USER_ERRORS as error:
            raise at_users_line(error, f"the result of {name}") from None
    except (TypeError, ValueError, AttributeError, IndexError, NotImplementedError) as error:
        if better := operations().explained(error):
            raise better from error
        raise
    finally:
        _current.reset(token)
        shortcuts_closed.reset(closed)
    for callback, _ in trace._callbacks.values():
        callback.settle()
    block = trace._block
    block.add_op(ReturnOp(*returned))
    symbol = re.sub(r"[^A-Za-z0-9_]", "", name) or "f"
    made = FuncOp(symbol, (block.arg_types, [value.type for value in returned]), Region(block))
    has_numpy_scalars, prints = trace._outermost._has_numpy_scalars, frozenset(trace._prints)
    recording = Recording(made, trace._captured, results, trace._callees, trace._device, has_numpy_scalars, prints)
    recording.readings, recording.order_assumed_at = trace.readings, trace._order_assumed_at
    return recording
