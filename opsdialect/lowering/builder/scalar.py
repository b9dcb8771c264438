"""The builder of the `loops` level: scalars with Python's operators.

Equal expressions are shared, so a function and its slope share their work without knowing of each other. Each
expression is placed in the outermost loop that has its operands. Nothing is reassociated or contracted: an FMA
appears only where `fma` is called.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar, Token
from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i64
from xdsl.dialects.math import AbsFOp, CeilOp, CopySignOp, FloorOp, FmaOp, RoundEvenOp, SqrtOp, TruncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from opsdialect.dialects import loops
from opsdialect.dialects.loops import scalar_type
from opsdialect.ir import literals
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.ir.operators import Operators

_NO_FAST_MATH: dict[str, Attribute] = {"fastmath": arith.FastMathFlagsAttr("none")}


class Scope:
    """A block under construction. Expressions do not move out of a scope that is a `fence`."""

    def __init__(self, block: Block, parent: Scope | None = None, fence: bool = False) -> None:
        self.block = block
        self.depth: int = parent.depth + 1 if parent else 0
        self.root: Scope = parent.root if parent else self
        self.floor: Scope = self if fence or parent is None else parent.floor
        self.parent = parent
        self.shared: dict[Hashable, Any] = {}
        self._tokens: list[Token[Scope]] = []
        self.captures: list[Handle] = []
        """Of a function's outermost scope: the values of another function that became its last arguments."""

    def __enter__(self) -> Scope:
        self._tokens.append(_scope.set(self))
        return self

    def __exit__(self, *exception: object) -> None:
        _scope.reset(self._tokens.pop())


_scope: ContextVar[Scope] = ContextVar("scope")
current_scope = _scope.get


class Handle:
    """An SSA value and the scope that defines it."""

    __slots__ = ("scope", "ssa")

    def __init__(self, ssa: SSAValue, scope: Scope | None = None) -> None:
        self.ssa = ssa
        self.scope = scope or _scope.get()

    def here(self) -> Handle:
        """This value in the function being built: a kernel takes what it uses of the host's as arguments."""
        root = _scope.get().root
        if self.scope.root is root:
            return self
        if self.ssa not in root.shared:
            root.captures.append(self)
            root.shared[self.ssa] = Handle(root.block.insert_arg(self.ssa.type, len(root.block.args)), root)
        captured: Handle = root.shared[self.ssa]
        return captured


class Scalar(Operators):
    """A boolean, an integer, or a float32 or float64. A Python number beside one takes its dtype.

    On integers, `//` and `%` truncate and need a divisor other than zero, and `>>` follows the signedness.
    """

    __slots__ = ("dtype", "handle", "known")

    def __init__(self, dtype: DType, handle: Handle | None = None, known: Any = None) -> None:
        self.dtype = dtype
        self.handle = handle
        self.known = known
        """The Python number that a constant holds."""

    def here(self) -> Handle:
        return self.handle.here() if self.handle else _materialise(self.known, self.dtype)

    def same(self, other: Scalar) -> bool:
        """Whether the two are known to be equal."""
        return self.handle is other.handle and self.known == other.known

    def _operate(self, name: str, *operands: Any) -> Scalar:
        if name == "negative":
            return _simple(arith.NegfOp, self) if self.dtype.kind == "f" else 0 - self
        if name == "abs":
            return _simple(AbsFOp, self) if self.dtype.kind == "f" else select(self < 0, -self, self)
        if name == "bitwise_invert":
            return self ^ (True if self.dtype == BOOL else _all_ones(self.dtype))
        left, right = operands
        other = right if left is self else left
        if isinstance(other, int | float):
            left, right = (self, constant(other, self.dtype)) if left is self else (constant(other, self.dtype), self)
        elif not isinstance(other, Scalar):
            return NotImplemented  # type: ignore[no-any-return]
        assert left.dtype == right.dtype, (left.dtype, right.dtype)
        return _compare(name, left, right) if name in _PREDICATES else _arithmetic(name, left, right)

    def __bool__(self) -> bool:
        raise TypeError("a scalar has no truth until run time; use select")

    def to(self, dtype: DType) -> Scalar:
        """Convert. A float must be in an integer type's range, or the result is unspecified."""
        source = self.dtype
        if source == dtype:
            return self
        if dtype == BOOL:
            return self != 0
        if self.known is not None and source.kind != "f":
            return constant(np.array(self.known, source).astype(dtype).item(), dtype)
        signed = (dtype if source.kind == "f" else source).kind == "i"
        op: type[Operation]
        if source.kind == "f" and dtype.kind == "f":
            op = arith.ExtFOp if dtype.itemsize > source.itemsize else arith.TruncFOp
        elif source.kind == "f":
            op = arith.FPToSIOp if signed else arith.FPToUIOp
        elif dtype.kind == "f":
            op = arith.SIToFPOp if signed else arith.UIToFPOp
        elif source == BOOL or dtype.itemsize > source.itemsize:
            op = arith.ExtSIOp if signed else arith.ExtUIOp
        elif dtype.itemsize < source.itemsize:
            op = arith.TruncIOp
        else:
            return Scalar(dtype, self.handle)
        return pure(op, [self], [dtype])[0]

    def view(self, dtype: DType) -> Scalar:
        """The same bits as another dtype of the same size."""
        if self.known is not None:
            return constant(np.array(self.known, self.dtype).view(dtype).item(), dtype)
        if scalar_type(dtype) == scalar_type(self.dtype):
            return Scalar(dtype, self.handle)
        return pure(arith.BitcastOp, [self], [dtype])[0]


Operand = Scalar | int | float


def _all_ones(dtype: DType) -> int:
    return -1 if dtype.kind == "i" else (1 << 8 * dtype.itemsize) - 1


def constant(value: Any, dtype: DType) -> Scalar:
    if dtype is INT64 and type(value) is int and -(2**63) <= value < 2**63:
        return Scalar(dtype, None, value)
    with np.errstate(over="ignore"):
        return Scalar(dtype, known=dtype.type(value).item())


def index(value: Scalar | int) -> Scalar:
    return value if isinstance(value, Scalar) else constant(value, INT64)


def _materialise(value: Any, dtype: DType) -> Handle:
    root, key = _scope.get().root, (dtype, value.hex() if isinstance(value, float) else value)
    if key not in root.shared:
        type_: Any = scalar_type(dtype)
        attribute = FloatAttr(value, type_) if dtype.kind == "f" else IntegerAttr(int(value), type_)
        op = arith.ConstantOp.create(result_types=[type_], properties={"value": attribute})
        root.block.add_op(op)
        root.shared[key] = Handle(op.results[0], root)
    handle: Handle = root.shared[key]
    return handle


def _alike(*operands: Operand) -> list[Scalar]:
    dtype = next(operand.dtype for operand in operands if isinstance(operand, Scalar))
    scalars = [operand if isinstance(operand, Scalar) else constant(operand, dtype) for operand in operands]
    assert all(scalar.dtype == dtype for scalar in scalars), [scalar.dtype for scalar in scalars]
    return scalars


def pure(
    op: type[Operation],
    operands: Sequence[Scalar | Handle],
    results: Sequence[DType],
    properties: dict[str, Attribute] | None = None,
    attributes: dict[str, Attribute] | None = None,
) -> list[Scalar]:
    """The results of an op that has no effect, shared with an equal one if there is one in reach."""
    handles = [operand.here() for operand in operands]
    # The builder's own properties are made once, so their identities tell them apart, and hashing them is slow.
    key = (op, *handles, *results, *(map(id, properties.values()) if properties else (attributes or {}).values()))
    scope = _scope.get()
    enclosing: Scope | None = scope
    while enclosing:
        if key in enclosing.shared:
            found: list[Scalar] = enclosing.shared[key]
            return found
        enclosing = enclosing.parent
    home = scope.floor
    for handle in handles:
        home = handle.scope if handle.scope.depth > home.depth else home
    made = op.create(
        operands=[handle.ssa for handle in handles],
        result_types=[scalar_type(dtype) for dtype in results],
        properties=properties or {},
        attributes=attributes or {},
    )
    home.block.add_op(made)
    scalars = home.shared[key] = [Scalar(dtype, Handle(ssa, home)) for dtype, ssa in zip(results, made.results)]
    return scalars


def effect(
    op: type[loops.LoopsOp], operands: Sequence[Scalar | Handle], types: Sequence[Attribute] = (), **params: object
) -> list[Handle]:
    """Append an op of the `loops` dialect right here."""
    made = op.of([operand.here().ssa for operand in operands], types, params)
    _scope.get().block.add_op(made)
    return [Handle(result) for result in made.results]


def earliest_scope(operands: Sequence[Scalar | Handle]) -> Scope:
    """The outermost scope that has the operands, to build in what is safe to do whether or not it is needed."""
    return max((_scope.get().root, *(operand.here().scope for operand in operands)), key=lambda scope: scope.depth)


def _simple(op: type[Operation], *operands: Operand) -> Scalar:
    scalars = _alike(*operands)
    return pure(op, scalars, [scalars[0].dtype], _DEFAULT_PROPERTIES.get(op))[0]


# For each operator: its op for floats, signed and unsigned integers, and how Python folds it on integers.
_ARITHMETIC: dict[str, tuple[Any, Any, Any, Callable[[Any, Any], Any]]] = {
    "add": (arith.AddfOp, arith.AddiOp, arith.AddiOp, operator.add),
    "subtract": (arith.SubfOp, arith.SubiOp, arith.SubiOp, operator.sub),
    "multiply": (arith.MulfOp, arith.MuliOp, arith.MuliOp, operator.mul),
    "divide": (arith.DivfOp, None, None, operator.truediv),
    "floor_divide": (None, arith.DivSIOp, arith.DivUIOp, lambda a, b: abs(a) // abs(b) * (-1 if a * b < 0 else 1)),
    "remainder": (None, arith.RemSIOp, arith.RemUIOp, lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)),
    "bitwise_and": (None, arith.AndIOp, arith.AndIOp, operator.and_),
    "bitwise_or": (None, arith.OrIOp, arith.OrIOp, operator.or_),
    "bitwise_xor": (None, arith.XOrIOp, arith.XOrIOp, operator.xor),
    "bitwise_left_shift": (None, arith.ShLIOp, arith.ShLIOp, operator.lshift),
    "bitwise_right_shift": (None, arith.ShRSIOp, arith.ShRUIOp, operator.rshift),
}
_RIGHT_UNITS = {"add": 0, "subtract": 0, "multiply": 1, "floor_divide": 1, "bitwise_or": 0}
_DEFAULT_PROPERTIES: dict[type[Operation], dict[str, Attribute]] = {
    **dict.fromkeys((arith.AddfOp, arith.SubfOp, arith.MulfOp, arith.DivfOp, arith.NegfOp), _NO_FAST_MATH),
    **dict.fromkeys((AbsFOp, CeilOp, CopySignOp, FloorOp, FmaOp, RoundEvenOp, SqrtOp, TruncOp), _NO_FAST_MATH),
    **{
        op: {"overflowFlags": arith.IntegerOverflowAttr("none")}
        for op in (arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.ShLIOp)
    },
}

# For each comparison: arith's predicate for floats, signed and unsigned integers, and Python's operator.
_PREDICATES: dict[str, tuple[tuple[int, int, int], Callable[[Any, Any], Any]]] = {
    "equal": ((1, 0, 0), operator.eq),
    "not_equal": ((13, 1, 1), operator.ne),
    "less": ((4, 2, 6), operator.lt),
    "less_equal": ((5, 3, 7), operator.le),
    "greater": ((2, 4, 8), operator.gt),
    "greater_equal": ((3, 5, 9), operator.ge),
}
_PREDICATE_ATTRIBUTES = [IntegerAttr(code, i64) for code in range(16)]
_COLUMNS = {"f": 0, "i": 1, "u": 2, "b": 2}


def _arithmetic(name: str, left: Scalar, right: Scalar) -> Scalar:
    dtype = left.dtype
    *ops, fold = _ARITHMETIC[name]
    if dtype.kind != "f":
        if left.known is not None and right.known is not None:
            divides_by_zero = right.known == 0 and name in ("floor_divide", "remainder")
            exact = 0 if divides_by_zero else int(fold(left.known, right.known))
            if dtype is INT64 and -(2**63) <= exact < 2**63:
                return Scalar(dtype, None, exact)
            return constant(np.array(exact & (2**64 - 1), np.uint64).astype(dtype), dtype)
        if left.known is not None and name in ("add", "multiply", "bitwise_and", "bitwise_or"):
            left, right = right, left
        if right.known is not None:
            if right.known == _RIGHT_UNITS.get(name) or (name == "bitwise_and" and right.known is True):
                return left
            if right.known == 0 and name in ("multiply", "bitwise_and"):
                return right
    op = ops[_COLUMNS[dtype.kind]]
    return pure(op, (left, right), (dtype,), _DEFAULT_PROPERTIES.get(op))[0]


def _compare(name: str, left: Scalar, right: Scalar) -> Scalar:
    predicates, fold = _PREDICATES[name]
    if left.known is not None and right.known is not None:
        return Scalar(BOOL, None, bool(fold(left.known, right.known)))
    properties: dict[str, Attribute] = {"predicate": _PREDICATE_ATTRIBUTES[predicates[_COLUMNS[left.dtype.kind]]]}
    if left.dtype.kind == "f":
        return pure(arith.CmpfOp, [left, right], [BOOL], properties | _NO_FAST_MATH)[0]
    return pure(arith.CmpiOp, [left, right], [BOOL], properties)[0]


def select(condition: Scalar, if_true: Operand, if_false: Operand) -> Scalar:
    first, second = _alike(if_true, if_false)
    if condition.known is not None:
        return first if condition.known else second
    return pure(arith.SelectOp, [condition, first, second], [first.dtype])[0]


def smaller(x: Operand, y: Operand) -> Scalar:
    """`x if x < y else y`: one instruction, which gives `y` if either is NaN."""
    first, second = _alike(x, y)
    return select(first < second, first, second)


def larger(x: Operand, y: Operand) -> Scalar:
    """`x if x > y else y`: one instruction, which gives `y` if either is NaN."""
    first, second = _alike(x, y)
    return select(first > second, first, second)


def ceil_divide(x: Scalar, y: Scalar | int) -> Scalar:
    return (x + (y - 1)) // y


def fma(x: Operand, y: Operand, z: Operand) -> Scalar:
    return _simple(FmaOp, x, y, z)


def copysign(magnitude: Operand, sign: Operand) -> Scalar:
    return _simple(CopySignOp, magnitude, sign)


def sqrt(x: Scalar) -> Scalar:
    return _simple(SqrtOp, x)


def floor(x: Scalar) -> Scalar:
    return _simple(FloorOp, x)


def ceil(x: Scalar) -> Scalar:
    return _simple(CeilOp, x)


def trunc(x: Scalar) -> Scalar:
    return _simple(TruncOp, x)


def round_even(x: Scalar) -> Scalar:
    return _simple(RoundEvenOp, x)


def lookup(table: np.ndarray[Any, Any], position: Scalar) -> Scalar:
    """`table[position]`. The position must be in range in every lane."""
    attributes: dict[str, Attribute] = {"table": literals.to_dense(table)}
    return pure(loops.LookupOp, [position.to(INT64)], [table.dtype], attributes=attributes)[0]


def shared(routine: Callable[..., Any]) -> Callable[..., Any]:
    """Build a routine once for equal arguments. Expressions are shared anyway; this shares control flow too."""

    def identity(argument: Any) -> Hashable:
        if isinstance(argument, tuple):
            return tuple(map(identity, argument))
        return (argument.dtype, argument.here().ssa) if isinstance(argument, Scalar) else argument

    def wrapper(*arguments: Any) -> Any:
        key, scope = (routine, identity(arguments)), _scope.get()
        enclosing: Scope | None = scope
        while enclosing:
            if key in enclosing.shared:
                return enclosing.shared[key]
            enclosing = enclosing.parent
        scope.shared[key] = result = routine(*arguments)
        return result

    return wrapper
