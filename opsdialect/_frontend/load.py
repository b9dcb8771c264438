"""`load`: the functions of a `.mlir` file, compiled."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue

from opsdialect import source
from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.arguments import Argument, device_for, is_number, is_on_device, spec_of_argument
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.sparse_array import SparseArray, adopt
from opsdialect._frontend.calling.executable import compile_for
from opsdialect._frontend.calling.flattening import as_arguments
from opsdialect._frontend.calling.nans import expect_no_nan, is_seeking_nans
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.trace import Trace, active_trace, current_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, spec_of_leaf
from opsdialect.dialects.ops import arithmetic, creation, structure
from opsdialect.dialects.ops.batching import Vmap, element_of
from opsdialect.dialects.ops.callbacks import debug_print
from opsdialect.dialects.ops.declare import DeclaredOp
from opsdialect.dialects.ops.derivatives import DerivativeOp, callee_of
from opsdialect.dialects.ops.jacobians import JACOBIAN_OPS
from opsdialect.dialects.prim.text import ConstantOp
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.ir.graph import Graph, Kind, Spec, Value, new_input
from opsdialect.ir.specs import anonymous, spec_of
from opsdialect.ir.syntax import DONATED, position_of
from opsdialect.runtime.patterns import canonical
from opsdialect.transforms.rebuild import functions_of, is_private

if TYPE_CHECKING:
    from opsdialect._frontend.calling.lowered import Lowered

_KINDS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def _check(given: Spec, wanted: Spec) -> None:
    if _KINDS[dtypes.kind(given.dtype)] > _KINDS[dtypes.kind(wanted.dtype)]:
        raise TypeError(f"expected {wanted}, and {given} cannot be converted to that without loss")
    shapes: Any = zip(given.shape, wanted.shape)
    if len(given.shape) != len(wanted.shape) or any(a != b and min(a, b) >= 0 for a, b in shapes):
        raise ValueError(f"expected {wanted}, got {given}")
    if given.layout and wanted.layout and given.layout.sparse_rank != wanted.layout.sparse_rank:
        raise ValueError(f"expected {wanted.layout.sparse_rank} sparse axes, got {given.layout.sparse_rank}")


def _converted(values: Any, dtype: DType) -> np.ndarray[Any, Any]:
    array = np.asarray(values)
    if dtypes.is_integer(dtype) and array.size and not np.can_cast(array.dtype, dtype):
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise OverflowError(f"{extreme} is out of bounds for {dtype}")
    with np.errstate(over="ignore"):
        return array.astype(dtype, copy=False)


def conform(argument: Argument, wanted: Spec) -> Argument:
    """An argument in the format of a parameter and, where no kind of value is lost, in its dtype."""
    _check(given := spec_of_argument(argument), wanted)
    if is_on_device(argument) and wanted.kind is not Kind.SCALAR:
        if (given.dtype, given.layout) != (wanted.dtype, wanted.layout):
            raise TypeError(f"expected {wanted}, got {given}; an array on the GPU is not converted")
        return argument
    if wanted.layout is None:
        return _converted(argument.to_dense() if isinstance(argument, SparseArray) else argument, wanted.dtype)
    if isinstance(argument, SparseArray):
        pattern, values = argument.pattern, argument._values
    else:
        array, rank = np.asarray(argument), wanted.layout.sparse_rank
        coordinates = np.nonzero(array.any(axis=tuple(range(rank, array.ndim))))
        pattern, values = canonical.from_coordinates(coordinates, array.shape[:rank]).pattern, array[coordinates]
    return adopt(pattern, _converted(values, wanted.dtype), wanted.layout.format)


class LoadedFunction:
    """A function of a `.mlir` file. It is compiled at its first call, once for all sizes that its types allow."""

    def __init__(self, module: ModuleOp, function: FuncOp, file: "LoadedModule") -> None:
        self._module, self._function, self._file = module, function, file
        self.__name__ = function.sym_name.data
        self._parameters = [spec_of(type_) for type_ in function.function_type.inputs]
        self._executables: dict[str, Callable[[list[Argument]], list[Any]]] = {}

    def _alone(self) -> ModuleOp:
        """A copy of the module in which this is the only public function."""
        module = self._module.clone()
        for function in functions_of(module):
            function.sym_visibility = None if function.sym_name == self._function.sym_name else StringAttr("private")
            function.attributes.pop(DONATED, None)  # only a caller can give its memory away
        return module

    def _run(self, arguments: list[Argument], device: str | None = None) -> list[Any]:
        device = device_for(arguments, device)
        if device not in self._executables:
            self._executables[device] = compile_for(self._alone(), self.__name__, device)
        results = self._executables[device](arguments)
        return expect_no_nan(results, arguments, self._alone, device) if is_seeking_nans() else results

    def __call__(self, *args: ArrayLike) -> Array:
        if len(args) != len(self._parameters):
            expected = ", ".join(map(str, self._parameters))
            raise at_users_line(TypeError(f"expected the arguments ({expected}), got {len(args)}"), self.__name__)
        trace, arguments = current_trace(), list[Any]()
        passed: Sequence[Any] = args if trace else as_arguments(args, self.__name__)
        for position, (given, wanted) in enumerate(zip(passed, self._parameters)):
            try:
                arguments.append(_conform_traced(trace, given, wanted) if trace else conform(given, wanted))
            except USER_ERRORS as error:
                raise at_users_line(error, f"argument {position} of {self.__name__}") from None
        results = _retrace(self._function.body.block, arguments) if trace else self._run(arguments)
        return cast(Array, results[0] if len(results) == 1 else tuple(results))

    def lower(self, *args: ArrayLike) -> "Lowered":
        """The function's program. The file gives its types, so the arguments may be left out."""
        from opsdialect._frontend.calling.lowered import Lowered  # and with it the compiler

        return Lowered(self._alone())

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._file, self.__name__)

    def __repr__(self) -> str:
        return f"<function {self.__name__}({', '.join(map(str, self._parameters))}) at {position_of(self._function)}>"


def _conform_traced(trace: Trace, given: Any, wanted: Spec) -> Traced:
    spec = spec_of_leaf(given)
    _check(spec, wanted)
    if wanted.layout and not spec.layout:
        raise TypeError(f"expected {wanted}, got {spec}")
    if wanted.kind is Kind.SCALAR and spec.kind is Kind.SCALAR:
        return trace.lift(wanted.dtype.type(given).item() if is_number(given) else given)
    layout = (
        structure.to_dense
        if not wanted.layout
        else structure.to_csr
        if wanted.layout.format == "csr"
        else structure.to_coo
    )
    if spec.kind is Kind.SCALAR:  # a Python integer must fit
        given = trace.apply(creation.full, [given], {"shape": (), "dtype": wanted.dtype})
    converted: Traced = trace.apply(arithmetic.astype, [trace.apply(layout, [given])], {"dtype": wanted.dtype})
    return converted


def _retrace(block: Block, arguments: Sequence[Traced], outer: Mapping[SSAValue, Traced] = {}) -> list[Traced]:
    """Record a block's ops again in the current trace, whose types say more than the file's."""
    values: dict[SSAValue, Traced] = dict([*outer.items(), *zip(block.args, arguments)])
    *body, terminator = block.ops
    for op in body:
        values.update(zip(op.results, _retrace_op(op, [values[operand] for operand in op.operands], values)))
    return [values[operand] for operand in terminator.operands]


def _retrace_op(op: Operation, operands: list[Traced], values: Mapping[SSAValue, Traced]) -> Sequence[Traced]:
    trace = active_trace()

    def recording(block: Block, specs: Sequence[Spec]) -> Recording:
        return trace_function(lambda *traced: _retrace(block, traced, values), specs)

    if isinstance(op, ConstantOp | arith.ConstantOp):
        return trace.emit(op.clone())
    if isinstance(op, DeclaredOp) and op.DECLARATION is debug_print:
        trace.print(operands, op.param("text"))
        return []
    if isinstance(op, DeclaredOp):
        bodies: dict[Block, Recording] = {}

        def trace_region(block: Block, *arguments: Value) -> Sequence[Value]:
            bodies[block] = recording(block, [anonymous(argument.spec) for argument in arguments])
            return [new_input(spec_of(type_)) for type_ in bodies[block].result_types]

        if op.regions:  # only the op itself knows what it passes to them
            with Graph():
                op.build_in_graph(
                    [new_input(x._spec) for x in operands], [partial(trace_region, r.block) for r in op.regions]
                )
        return trace.record(op.DECLARATION, operands, op.attributes, [bodies[region.block] for region in op.regions])
    if isinstance(op, CallOp):
        return _retrace(callee_of(op).body.block, operands)
    if isinstance(op, Vmap):
        specs = [element_of(x._spec)[1] if n in op.wrt else x._spec for n, x in enumerate(operands)]
        return trace.map(recording(callee_of(op).body.block, specs), operands, op.wrt)
    if isinstance(op, DerivativeOp):
        arguments, given = operands[: op.param("arity")], operands[op.param("arity") :]
        callee = recording(callee_of(op).body.block, [x._spec for x in arguments])
        if op.mode in JACOBIAN_OPS:
            return [trace.sparse_derivative(op.mode, callee, arguments, op.wrt)]
        return trace.differentiate(op.mode, callee, arguments, op.wrt, given, op.is_quiet)
    raise located(
        TypeError("only a file of the ops dialect can be used in a traced function"), position_of(op), op.name
    )


class LoadedModule:
    """The functions of a `.mlir` file, as attributes."""

    def __init__(self, text: str, path: str) -> None:
        module = source.parse(text, path)
        source.verify(module)
        if source.stage_of(module) != "ops":
            raise ValueError(f"{path}: only the ops and prim dialects can be run, and this file is lowered further")
        self.__text, self.__path = text, path
        self.__functions = {
            function.sym_name.data: LoadedFunction(module, function, self)
            for function in functions_of(module)
            if not is_private(function)
        }

    def _function_named(self, name: str, error: type[Exception]) -> LoadedFunction:
        if name not in self.__functions:
            others = ", ".join(f"@{other}" for other in self.__functions) or "none"
            raise error(f"{self.__path} has no public function @{name}; it has {others}")
        return self.__functions[name]

    def __getattr__(self, name: str) -> LoadedFunction:
        if name.startswith("_LoadedModule"):
            raise AttributeError(name)
        return self._function_named(name, AttributeError)

    def __reduce__(self) -> tuple[Any, ...]:
        """The text, so that the file need not be there when the pickle is opened."""
        return LoadedModule, (self.__text, self.__path)

    def __dir__(self) -> list[str]:
        return list(self.__functions)

    def __repr__(self) -> str:
        return f"<module {self.__path} with {', '.join(self.__functions)}>"


def load(path: str | os.PathLike[str]) -> LoadedModule:
    """Read a `.mlir` file. Its public functions become attributes, which compile at their first call.

    A mistake in the file raises a ValueError that begins `file:line:column:`.
    """
    return LoadedModule(source.read_text(Path(path)), os.fspath(path))
