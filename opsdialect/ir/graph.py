"""The builder that op bodies and derivative rules are written in.

Applying a primitive to values gives values. Equal applications are shared and simple identities are applied on
the spot, so a pass reads a function into a `Graph`, builds what it wants, and writes back only what is live.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Container, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.operators import Operators
from opsdialect.ir.types import Layout, show_extents

if TYPE_CHECKING:
    from opsdialect.ir.primitive import Effect, Primitive

UNKNOWN = DYNAMIC_INDEX
"""In a `Spec`, an extent that only the value itself can tell, at run time."""

MAX_RANK = 32

_T = TypeVar("_T")
_serials = itertools.count()


class Kind(enum.Enum):
    SCALAR = enum.auto()
    TENSOR = enum.auto()
    SPARSE = enum.auto()
    PATTERN = enum.auto()
    FACTORS = enum.auto()
    """The factors of a matrix, which only host calls can read."""

    __hash__ = object.__hash__  # an enum's own is written in Python


class Size:
    """An extent that is known only at run time. Two are equal when they are the same value."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and other.value is self.value

    def __hash__(self) -> int:
        return self.value.serial

    def __repr__(self) -> str:
        return "?"

    def __add__(self, other: Extent) -> Extent:
        return as_extent(self.value + _unwrap(other))

    def __mul__(self, other: Extent) -> Extent:
        return as_extent(self.value * _unwrap(other))

    def __sub__(self, other: Extent) -> Extent:
        return as_extent(self.value - _unwrap(other))

    def __rsub__(self, other: int) -> Extent:
        return as_extent(other - self.value)

    def __floordiv__(self, other: Extent) -> Extent:
        return as_extent(self.value // _unwrap(other))

    def __rfloordiv__(self, other: int) -> Extent:
        return as_extent(other // self.value)

    __radd__, __rmul__ = __add__, __mul__


Extent = int | Size
Shape = tuple[Extent, ...]


def as_extent(value: Value) -> Extent:
    return Size(value) if value.known is None else int(value.known)


def _unwrap(extent: Extent) -> Value | int:
    return extent.value if isinstance(extent, Size) else extent


@dataclass(frozen=True, slots=True)
class Spec:
    """A value's type, with its run-time extents named."""

    kind: Kind
    dtype: DType
    shape: Shape = ()
    layout: Layout | None = None

    def __str__(self) -> str:
        if self.kind is Kind.SCALAR:
            return type(self.dtype.type(0).item()).__name__
        if self.kind is Kind.FACTORS:
            return f"{self.dtype} factors"
        prefix = f"{self.layout.format} " if self.layout else ""
        name = "pattern" if self.kind is Kind.PATTERN else self.dtype
        return f"{prefix}{name}[{', '.join(show_extents(self.shape))}]"


def tensor(dtype: DType, shape: Iterable[Extent] = ()) -> Spec:
    return Spec(Kind.TENSOR, dtype, tuple(shape))


def scalar(dtype: DType) -> Spec:
    return Spec(Kind.SCALAR, dtype)


def pattern_spec(shape: Shape) -> Spec:
    return Spec(Kind.PATTERN, dtypes.INT64, shape)


class Value(Operators):
    """A result of a node, or an input of the graph."""

    __slots__ = ("known", "node", "serial", "sparse_form", "spec")

    def __init__(self, spec: Spec, node: Node | None = None) -> None:
        self.spec = spec
        self.node = node
        self.serial = next(_serials)
        self.known: Any = None
        """The NumPy scalar that a constant of rank 0 holds."""
        self.sparse_form: tuple[Value, Value] | None = None
        """Of a dense tensor that is zero but for some values on a pattern: that pattern and those values."""

    def name_extents(self) -> Value:
        if UNKNOWN in self.shape:
            dim = PRIMITIVES["dim"]
            named = (Size(dim(self, axis=a)) if e == UNKNOWN else e for a, e in enumerate(self.shape))
            self.spec = replace(self.spec, shape=tuple(named))
        return self

    @property
    def kind(self) -> Kind:
        return self.spec.kind

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def rank(self) -> int:
        return len(self.spec.shape)

    def made_by(self, primitive: Primitive) -> Node | None:
        return self.node if self.node and self.node.primitive is primitive else None

    def _operate(self, name: str, *operands: Any) -> Value:
        return PRIMITIVES[name](*operands)

    def __bool__(self) -> bool:
        raise TypeError("a value has no truth until run time")

    def __repr__(self) -> str:
        return f"<{self.node.primitive.name if self.node else 'input'}: {self.spec}>"


class Origin(NamedTuple):
    """The op that a node was first built for."""

    position: str = ""
    op: str = ""
    is_derivative: bool = False


_NOWHERE = Origin()


class Node:
    """One application of a primitive."""

    __slots__ = ("inputs", "operands", "origin", "params", "primitive", "results", "serial")

    def __init__(self, primitive: Primitive, operands: tuple[Value, ...], params: dict[str, Any]) -> None:
        self.primitive = primitive
        self.operands = operands
        self.params = params
        tuples = [param for _, param in sorted(params.items()) if type(param) is tuple] if params else ()
        self.inputs = (*operands, *[item.value for param in tuples for item in param if type(item) is Size])
        """The operands, and then the run-time extents among the parameters."""
        self.results: tuple[Value, ...] = ()
        self.serial = next(_serials)
        self.origin = _NOWHERE

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def effect(self) -> Effect:
        return self.primitive.effect_of(self.params)

    def reapply(self, *operands: Value) -> Value:
        return self.primitive(*operands, **self.params)


class Scope:
    """The effects of the function or region that is being built."""

    def __init__(self) -> None:
        self.effects: dict[Node, None] = {}
        """The nodes that must run even though nothing uses them."""
        self.pinned: list[Value] = []
        """The results of nodes that have an effect, and so cannot be moved out of it."""

    def add(self, node: Node, must_run: bool) -> None:
        self.pinned += node.results
        if must_run:
            self.effects[node] = None


class Graph:
    """The nodes built so far. Use it as a context to make it the one that primitives build in."""

    def __init__(self) -> None:
        self.applied: dict[Hashable, Node | Value] = {}
        """What each application of a primitive gave, so that an equal one gives the same."""
        self.integers: dict[object, Value] = {}
        """The constants that were made from one, which are quicker to find here."""
        self.scope = Scope()
        self.depth = 0
        """How many regions lie around what is being built."""
        self.derivatives = 0
        """How many derivatives are being taken of it."""
        self.is_quiet = False
        """Whether it repeats code that has run already, so that its ordered effects are left out."""
        self.position = ""
        """The user's line and op, for run-time checks to name."""
        self.origin = _NOWHERE
        """That of the nodes that are being built."""
        self._parameters: dict[tuple[int, int, Spec], Value] = {}

    def __enter__(self) -> Graph:
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    def remember(self, key: Hashable, made: Node | Value) -> Node | Value:
        if len(self.applied) > MAX_PRIMITIVES:
            raise ValueError(f"a function has at most {MAX_PRIMITIVES:,} primitives, its derivatives included")
        self.applied[key] = made
        return made

    def parameters(self, specs: Sequence[Spec]) -> tuple[Value, ...]:
        """For a new region. Those at one depth are the very same values, so equal bodies give the same nodes."""
        return tuple(self._parameters.setdefault((self.depth, n, spec), Value(spec)) for n, spec in enumerate(specs))

    @contextmanager
    def nested(self) -> Iterator[Scope]:
        """Build a region."""
        outer, self.scope = self.scope, Scope()
        self.depth += 1
        try:
            yield self.scope
        finally:
            self.scope, self.depth = outer, self.depth - 1

    @contextmanager
    def quiet(self, is_quiet: bool = True) -> Iterator[None]:
        outer, self.is_quiet = self.is_quiet, is_quiet
        try:
            yield
        finally:
            self.is_quiet = outer

    @contextmanager
    def at(self, position: str) -> Iterator[None]:
        outer, self.position = self.position, position
        yield
        self.position = outer

    @contextmanager
    def building(self, origin: Origin, is_derivative: bool = False) -> Iterator[None]:
        """Build for an op, or for its derivative."""
        outer = self.origin
        self.origin = origin._replace(is_derivative=True) if is_derivative else origin
        try:
            yield
        finally:
            self.origin = outer


_current: ContextVar[Graph] = ContextVar("graph")
current_graph = _current.get


def new_input(spec: Spec) -> Value:
    return Value(spec).name_extents()


PRIMITIVES: dict[str, Primitive] = {}
"""Those of the `prim` dialect, by name."""
MAX_PRIMITIVES = 2_000_000


def expect(condition: bool, expectation: str) -> None:
    if not condition:
        raise TypeError(f"expected {expectation}")


def expect_tensor(*values: Value) -> None:
    expect(all(value.kind is Kind.TENSOR for value in values), "dense tensors")


def may_equal(first: Shape, second: Shape) -> bool:
    """Whether two shapes agree wherever both are static."""
    return len(first) == len(second) and all(
        a == b or isinstance(a, Size) or isinstance(b, Size) for a, b in zip(first, second)
    )


def ancestors(roots: Iterable[Value | Node], after: int = -1, given: Container[object] = frozenset()) -> list[Node]:
    """The nodes that `roots` depend on, oldest first, down to the serial number `after` or to what is `given`."""
    found: set[Node] = set()
    pending = [root if isinstance(root, Node) else root.node for root in roots if root not in given]
    while pending:
        node = pending.pop()
        if node is not None and node.serial > after and node not in found:
            found.add(node)
            pending.extend(value.node for value in node.inputs if value not in given)
    return sorted(found, key=lambda node: node.serial)


Recursion = Generator[Any, Any, _T]


def unwind(recursion: Recursion[_T]) -> _T:
    """Run a recursion that yields its recursive calls, without the Python stack: programs can be very deep."""
    stack: list[Recursion[Any]] = [recursion]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result  # type: ignore[no-any-return]
