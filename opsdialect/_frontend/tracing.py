"""The tracer: it runs a Python function on stand-ins, and records `ops` IR. It does nothing else."""

from __future__ import annotations

import itertools
import math
import operator
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import FileLineColLoc, FunctionType, IntAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from opsdialect import source
from opsdialect._arrays.arguments import as_argument, is_number, spec_of_argument
from opsdialect._arrays.methods import At, only_if_sparse
from opsdialect._arrays.protocols import NumPyAndSciPyMethods
from opsdialect._arrays.scipy_callers import advice_for_scipy, array_for_scipy, failure_in_scipy
from opsdialect._arrays.sparse_array import SparseArray, is_matrix, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.captures import Capture, read_only, same_contents
from opsdialect.dialects.ops import ConstantOp, indexing, structure
from opsdialect.dialects.ops.batching import VmapOp, batched_types
from opsdialect.dialects.ops.declare import Declaration, YieldOp, describe_call, result_types
from opsdialect.dialects.ops.derivatives import DERIVATIVE_OPS, derivative_types
from opsdialect.ir import dtypes, literals
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import Spec, scalar, tensor
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import to_attribute

MAX_DEPTH = 64
"""How many transforms, loops and branches may be traced inside one another; Python's own stack ends soon after."""

_symbol_numbers = itertools.count()
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = ("numpy.", "scipy.", "torch.")
"""The modules through which a user's line may reach this package."""
_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = _current.get


def users_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_PACKAGE) or frame.f_globals.get("__name__", "").startswith(_LIBRARIES)
    ):
        frame = frame.f_back
    return frame


def users_line() -> tuple[str, int]:
    frame = users_frame()
    return frame.f_code.co_filename, frame.f_lineno


def at_users_line(error: Exception, context: str = "") -> Exception:
    return located(error, "{}:{}".format(*users_line()), context)


@dataclass(eq=False, slots=True)
class Memory:
    """What an array and its views would share in NumPy."""

    trace: Trace
    changes: int = 0
    changed_at: str = ""


class Slice(NamedTuple):
    """How a view was taken by indexing."""

    base: Traced
    indices: Sequence[Any]
    params: Mapping[str, Any]


def _in_place(name: str) -> Callable[[Traced, Any], Traced]:
    def operate(self: Traced, other: Any) -> Traced:
        from opsdialect._frontend.in_place import update  # which needs this module

        return update(name, self, other)

    return operate


class Traced(NumPyAndSciPyMethods):
    """What stands for an array, a sparse array or a Python scalar while a function is traced."""

    __slots__ = ("_changes_seen", "_is_matrix", "_memory", "_slice", "_ssa", "_trace")

    def __init__(self, trace: Trace, ssa: SSAValue) -> None:
        self._trace, self._ssa, self._is_matrix = trace, ssa, False
        self._memory, self._changes_seen = Memory(trace), 0
        self._slice: Slice | None = None

    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ifloordiv__, __imod__ = _in_place("divide"), _in_place("floor_divide"), _in_place("remainder")
    __ipow__, __imatmul__ = _in_place("pow"), _in_place("matmul")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ilshift__, __irshift__ = _in_place("bitwise_left_shift"), _in_place("bitwise_right_shift")

    def _operate(self, name: str, *operands: Any) -> Any:
        from opsdialect._frontend.scalars import python_operator  # which needs this module

        result = python_operator(name, operands)
        return super()._operate(name, *operands) if result is None else result

    def copy(self) -> Traced:
        """The same value, which an in-place operator changes on its own. It costs nothing when the function runs."""
        trace = trace_of(self)
        return standing_for(Traced(trace, trace.lift(self)._ssa), self)

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Traced:
        return self.copy()

    @property
    def _spec(self) -> Spec:
        return spec_of(self._ssa.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        """An extent that is known only at run time is a traced integer."""
        static: Any = self._spec.shape
        return tuple(
            e if e >= 0 else trace_of(self).apply(structure.dim, [self], {"axis": a}) for a, e in enumerate(static)
        )

    @property
    def format(self) -> str:
        if self._spec.layout is None:
            raise AttributeError("only a sparse array has a format")
        return self._spec.layout.format

    @property
    def _is_sparse(self) -> bool:
        return self._spec.layout is not None

    values = only_if_sparse(property(lambda self: self._operate("values", self)))
    nnz = only_if_sparse(property(lambda self: self._operate("nnz", self)))

    @property
    def size(self) -> Any:
        """The number of elements; of a sparse array, as in SciPy, the number that are stored."""
        return math.prod((self.values if self._is_sparse else self).shape)

    @property
    def at(self) -> At:
        """`x.at[key].add(v)` and `x.at[key].set(v)` give updated copies."""
        return At(self, fixed=True)

    def conj(self) -> Any:
        """The complex conjugate. As in NumPy, that of a real dense array is this same array."""
        return super().conj() if self._spec.layout or dtypes.is_complex(self.dtype) else self

    def todense(self) -> Any:
        """A dense array, with zeros for the absent entries. That of an `spmatrix` acts as a `numpy.matrix`."""
        return standing_for(self.to_dense(), self)

    @property
    def A(self) -> Traced:
        """What stands for a `numpy.matrix`, as an array."""
        if not self._is_matrix or self._spec.layout:
            raise AttributeError("only a numpy.matrix has A and A1")
        array: Traced = self.reshape(self.shape)
        array._is_matrix = False
        return array

    @property
    def A1(self) -> Any:
        """What stands for a `numpy.matrix`, as a vector."""
        return self.A.ravel()

    def __setitem__(self, key: Any, values: Any) -> None:
        raise at_users_line(TypeError("a traced value takes no assignment; x.at[key].set(v) gives an updated copy"))

    def __len__(self) -> int:
        if not self.ndim:
            raise at_users_line(TypeError("a scalar has no length"))
        if isinstance(length := self.shape[0], Traced):
            raise self._unknown("length", "write x.shape[0] for len(x), and od.scan for a loop over its rows")
        return operator.index(length)

    def __iter__(self) -> Iterator[Traced]:
        return iter([self[row] for row in range(len(self))])

    def _unknown(self, wanted: str, advice: str) -> Exception:
        problem = f"a traced {self._spec} has no {wanted} until the function runs"
        return at_users_line(TypeError(f"{problem}; {advice_for_scipy(otherwise=advice)}"))

    def __bool__(self) -> bool:
        raise self._unknown("truth", "use od.where or od.cond, or name the argument in static_argnums")

    def __index__(self) -> int:
        raise self._unknown("value", "use od's functions on it, or name the argument in static_argnums")

    def __round__(self, decimals: int | None = None) -> Any:
        if decimals is None and not self.ndim:  # Python gives an integer, of any size
            raise self._unknown("value", "write od.round(x), and .astype(int) for an integer")
        return self.round(decimals or 0)

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        if modulus is not None:
            raise at_users_line(TypeError("pow with a modulus cannot be compiled; write x**y % m if that fits 64 bits"))
        return super().__pow__(exponent)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        if (stand_in := array_for_scipy(self)) is not None:
            return stand_in
        raise self._unknown("elements", "use od.asarray, od.stack, od.take or od.at(a)[key].set(x) in place of NumPy's")

    def __repr__(self) -> str:
        return f"Traced({self._spec})"


def active_trace() -> Trace:
    """The current trace, for code that only runs in one."""
    trace = current_trace()
    assert trace is not None
    return trace


def trace_of(value: Traced) -> Trace:
    trace = current_trace()
    if trace is None:
        raise escaped(value)
    return trace


def escaped(value: Traced) -> Exception:
    return at_users_line(ValueError(f"{value!r} is used after its function has ended; return it instead"))


def standing_for(traced: Traced, given: Any) -> Traced:
    """`traced`, which remembers if the user gave a matrix for which `*` has another meaning."""
    traced._is_matrix = is_matrix(given)
    return traced


def on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a transform that hands some arguments on as they are: `function`, unable to change those in place."""
    is_outermost = current_trace() is None  # in a trace, an ndarray is a captured one, known by its identity

    def is_exposed(leaf: Any) -> bool:
        return isinstance(leaf, Traced) or (is_outermost and type(leaf) is np.ndarray)

    def shielded(leaf: Any) -> Any:
        return leaf.copy() if isinstance(leaf, Traced) else read_only(leaf)

    def passed(argument: Any) -> Any:
        if not any(map(is_exposed, trees.flatten(argument)[0])):
            return argument
        return trees.map_leaves(lambda leaf: shielded(leaf) if is_exposed(leaf) else leaf, argument)

    return lambda *args, **kwargs: function(*map(passed, args), **{key: passed(x) for key, x in kwargs.items()})


def is_sparse(x: object) -> bool:
    return x._spec.layout is not None if isinstance(x, Traced) else isinstance(x, SparseArray) or is_scipy(x)


def spec_of_leaf(leaf: Any) -> Spec:
    return leaf._spec if isinstance(leaf, Traced) else spec_of_argument(as_argument(leaf))


@dataclass(eq=False)
class Recording:
    """A traced function. What it captured, arrays and other functions' values alike, became its last arguments."""

    function: FuncOp
    captured: list[Any]
    """Each is a `Capture`, or a value of an enclosing function."""
    results: trees.Structure
    callees: dict[str, Recording] = field(default_factory=dict)
    """By the symbols that its ops use."""
    device: str | None = None
    """The one that a `jit` in it asked for."""
    has_numpy_scalars: bool = False
    """Whether any constant so far in the whole trace was one of NumPy's scalars, which may come from an array."""

    def is_like(self, other: Recording) -> bool:
        """Whether the two have the same code, and captured the same values."""

        def same(x: Any, y: Any) -> bool:
            x, y = (z.contents if isinstance(z, Capture) else z for z in (x, y))
            return x is y if isinstance(x, Traced) or isinstance(y, Traced) else same_contents(x, y)

        has_same_code = self.results == other.results and source.show(self.link()) == source.show(other.link())
        return has_same_code and all(map(same, self.captured, other.captured))

    @property
    def result_types(self) -> tuple[Attribute, ...]:
        return self.function.function_type.outputs.data

    def link(self) -> ModuleOp:
        """A new module, with this function as `main` and all that it calls."""
        names: dict[Recording, str] = {self: "main"}
        functions, pending = [], [self]
        while pending:
            recording = pending.pop()
            function = recording.function.clone()
            function.sym_name = StringAttr(names[recording])
            function.sym_visibility = None if recording is self else StringAttr("private")
            for op in function.walk():
                for holder in (op.properties, op.attributes):
                    for key, symbol in holder.items():
                        if isinstance(symbol, SymbolRefAttr):
                            callee = recording.callees[symbol.root_reference.data]
                            if callee not in names:
                                names[callee] = f"{callee.function.sym_name.data}_{len(names)}"
                                pending.append(callee)
                            holder[key] = SymbolRefAttr(names[callee])
            functions.append(function)
        return ModuleOp(functions[::-1])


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
        self._block, self._size = Block(), 0
        self._has_positions = has_positions
        self._captured: list[Any] = []
        self._lifted: dict[int, Traced] = {}
        self._patterns: dict[Any, Traced] = {}
        self._callees: dict[str, Recording] = {}
        self._device: str | None = None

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
            advice = "a Python loop is unrolled, and od.fori_loop and od.scan are not"
            raise at_users_line(ValueError(f"a function has at most {source.MAX_INLINED_OPS:,} ops; {advice}"))
        if self._has_positions:
            file, line = users_line()
            op.location = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(0))
        self._block.add_op(op)
        return [Traced(self, result) for result in op.results]

    def lift(self, x: Any) -> Traced:
        """`x` as a value of this function."""
        if isinstance(x, Traced) and x._changes_seen != x._memory.changes:
            return standing_for(self._read_again(x), x)
        if isinstance(x, Traced) and x._trace is self:
            return x
        if is_number(x) or isinstance(x, np.generic):
            spec = scalar(dtypes.of_number(x)) if is_number(x) else tensor(dtypes.canonical(x.dtype))
            value = literals.to_dense(np.asarray(x, spec.dtype))
            self._outermost._has_numpy_scalars |= not is_number(x)
            return self.emit(ConstantOp.of((), [type_of(spec)], {"value": value}))[0]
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

    def _capture(self, array: Any) -> Capture:
        """One for each state that the array is used in."""
        latest = self._outermost._latest_captures
        if id(array) not in latest or not latest[id(array)].is_current():
            spec_of_leaf(array)  # what is no array is refused before it is copied
            latest[id(array)] = Capture(array)
        return latest[id(array)]

    def _read_again(self, x: Traced) -> Traced:
        """A value whose memory has been changed in place through another."""
        if x._slice is None:
            problem = f"{x!r} may share memory with an array that was changed in place at {x._memory.changed_at}"
            raise at_users_line(ValueError(f"{problem}; there, write `x = x + y` for `x += y`, or change a .copy()"))
        return self.record(indexing.getitem, [x._slice.base, *x._slice.indices], x._slice.params)[0]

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
            inputs = [self.lift(operand)._ssa for operand in operands]
            types = tuple(value.type for value in inputs)
            attributes = {name: to_attribute(value) for name, value in params.items()}
            try:
                outputs = result_types(declaration, types, tuple(attributes.items()), tuple(map(_own_type, bodies)))
            except USER_ERRORS:
                context = describe_call(declaration.name, types)
                raise
        except USER_ERRORS as error:
            raise (at_users_line(error, context) if self._has_positions else located(error, "", context)) from None
        return self.emit(declaration.op.of(inputs, outputs, attributes, list(map(self._region_of, bodies))))

    def refer_to(self, callee: Recording, arguments: Sequence[Any]) -> tuple[SymbolRefAttr, list[SSAValue]]:
        """The symbol of `callee` here, and the operands for a call: the arguments, then what it captured."""
        symbol = f"callee{next(_symbol_numbers)}"
        self._callees[symbol] = callee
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

    def differentiate(
        self, mode: str, callee: Recording, arguments: Sequence[Any], wrt: Sequence[int], given: Sequence[Any] = ()
    ) -> list[Traced]:
        """The results of `ops.grad`, `ops.vjp` or `ops.jvp`."""
        symbol, operands = self.refer_to(callee, arguments)
        try:
            extra = [self.lift(value)._ssa for value in given]
            types = derivative_types(
                mode, [x.type for x in operands], callee.result_types, wrt, [x.type for x in extra]
            )
        except USER_ERRORS as error:
            raise at_users_line(error, mode) from None
        params = {"callee": symbol, "arity": len(operands), "wrt": list(wrt)}
        return self.emit(DERIVATIVE_OPS[mode].of([*operands, *extra], types, params))


def _own_type(recording: Recording) -> FunctionType:
    inputs = recording.function.function_type.inputs.data
    return FunctionType.from_lists(inputs[: len(inputs) - len(recording.captured)], recording.result_types)


def trace_function(
    function: Callable[..., Any], specs: Sequence[Spec], name: str = "f", has_positions: bool = True
) -> Recording:
    """Trace a function of flat arguments. It may return nested results."""
    trace = Trace(has_positions)
    token = _current.set(trace)
    try:
        leaves, results = trees.flatten(function(*[trace._argument(spec) for spec in specs]))
        try:
            returned = [trace.lift(leaf)._ssa for leaf in leaves]
        except USER_ERRORS as error:
            raise at_users_line(error, f"the result of {name}") from None
    except (TypeError, ValueError, AttributeError, NotImplementedError) as error:
        if failure := failure_in_scipy(error):
            position, advice = failure
            raise (TypeError(f"{position}: {advice}") if position else at_users_line(TypeError(advice))) from error
        raise
    finally:
        _current.reset(token)
    block = trace._block
    block.add_op(ReturnOp(*returned))
    symbol = re.sub(r"[^A-Za-z0-9_]", "", name) or "f"
    made = FuncOp(symbol, (block.arg_types, [value.type for value in returned]), Region(block))
    return Recording(made, trace._captured, results, trace._callees, trace._device, trace._outermost._has_numpy_scalars)


def name_of(function: Callable[..., Any], transform: str = "") -> str:
    """The name of what a transform was given, which must be a function."""
    if not callable(function):
        raise at_users_line(TypeError(f"expected a function, got {type(function).__name__}"), transform)
    return str(getattr(function, "__name__", "f"))
