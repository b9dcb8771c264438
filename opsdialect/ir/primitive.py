"""What a primitive must say of itself. Passes ask it, and keep no lists of their own.

A primitive is the one instance of a subclass, or is made by a family such as `Elementwise`. A rule that is abstract
here has no default, so a primitive that lacks it cannot be made.
"""

from __future__ import annotations

import abc
import enum
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from opsdialect.ir.graph import PRIMITIVES, Extent, Node, Recursion, Shape, Spec, Value, current_graph

if TYPE_CHECKING:
    from opsdialect.ir.regions import Region

Tangents = Sequence[Value | None]
"""A tangent or a cotangent for each of some values. None is an exact zero."""
Body = Callable[..., Sequence[Value]]
"""A function that builds a region: from its parameters to its results."""
Specs = Spec | Sequence[Spec]


class Indexing(enum.Enum):
    """Which elements of the operands an element of the result comes from."""

    ALIGNED = enum.auto()
    """Those at its own index, if any."""
    VIEW = enum.auto()
    """One element of the first operand, at another index."""
    FOLD = enum.auto()
    """Many of the first operand's, combined."""
    ALIAS = enum.auto()
    """The one at its own place in memory, under another shape."""
    WHOLE = enum.auto()
    """Any of them, so the operands must be complete and in memory."""


class Effect(enum.IntEnum):
    """What running a primitive does besides giving results. Each includes those before it."""

    NONE = 0
    MAY_FAIL = 1
    """It stays in the loop or branch where it was built. Without results it runs for that alone."""
    ORDERED = 2
    """The user sees it. It runs once each time that the program reaches it, in the program's order."""


class Growth(enum.Enum):
    """Whether a result is larger than what it comes from. Such a one is computed where it is read, and not stored."""

    NONE = enum.auto()
    GROWS = enum.auto()
    INHERITED = enum.auto()
    """If its operands are."""


class Lowering(enum.Enum):
    """How a primitive becomes machine code."""

    EXPANDED = enum.auto()
    """`prim-simplify` replaces it by what its `expand` gives."""
    FUSED = enum.auto()
    """It is part of a `kernel.map`."""
    ROUTINE = enum.auto()
    """It has loops of its own, in `lowering/routines`."""
    FLOW = enum.auto()
    """It is a loop or a branch of the host program."""
    BOOKKEEPING = enum.auto()
    """The host program does it, on extents and addresses."""
    PLAN = enum.auto()
    """The runtime works it out from patterns, once, and keeps it with them."""
    NATIVE_CALL = enum.auto()
    """A task calls a library's routine by its address, without Python."""
    HOST_CALL = enum.auto()
    """The host program calls a Python function."""


class Autodiff(Protocol):
    """What the rule of a primitive with regions may ask of autodiff."""

    is_transposing: bool
    """Whether what is being differentiated is the linear function of `transposed`."""

    def forward(
        self,
        region: Region,
        arguments: Sequence[Value],
        tangents: Mapping[int, Value],
        captured: Mapping[Value, Value],
    ) -> tuple[list[Value], list[Value]]:
        """A region's results and their tangents, given those of some arguments, by position, and of some captures."""

    def moved(self, function: Body, point: Sequence[Value], tangents: Sequence[Value]) -> Tangents:
        """The tangents of a function's results. Unlike those of `forward`, reverse mode can transpose them."""

    def backward(
        self,
        region: Region,
        arguments: Sequence[Value],
        positions: Sequence[int],
        captures: Mapping[Value, Value],
        cotangents: Tangents,
    ) -> list[Value]:
        """The cotangents of some arguments and then of some captures, given those of a region's results.

        `captures` gives, for each that is wanted, the value to take for it.
        """

    def pull_back_at(self, function: Body, point: Sequence[Value], cotangents: Tangents) -> Tangents:
        """The cotangents of a function's arguments, given those of its results."""

    def transposed(self, linear: Callable[..., Tangents], likes: Sequence[Value], cotangents: Tangents) -> Tangents:
        """The transpose, at `cotangents`, of a user's linear function of values like `likes`."""

    def readers_of(self, value: Value) -> Sequence[Node | None]:
        """The nodes through which a value reaches what is being differentiated. None stands for a result itself."""

    def run_rule(self, region: Region, *arguments: Value) -> list[Value]:
        """The results of a user's rule. Unlike all else that autodiff builds, it is no repetition, so it may print."""

    def replace_afterwards(self, primitive: Primitive, region: int) -> None:
        """In the finished derivative, let one of its regions stand for each such node that depends on a variable."""


class Batch(Protocol):
    """What a batching rule may ask of `vmap`. The batch is the first axis."""

    @property
    def length(self) -> Extent: ...

    def varies(self, x: Value) -> bool:
        """Whether `x` differs among the members."""

    def of(self, x: Value) -> Value:
        """`x` for all the members."""

    def map(self, function: Body, values: Sequence[Value]) -> list[Value]:
        """The results of a function of one member, for values that are batched already."""

    def member_by_member(self, node: Node) -> Sequence[Value]:
        """The node's results, from a native loop over the batch."""


Shadows = Sequence[Value | None]
"""What the search for a Jacobian's pattern has in place of some values.

For a tangent that is a *label* for each element: an integer that names the set of unknowns which reach it. For an index
or a pattern it is the value itself. None stands for other numbers, and for an index that the unknowns may change.
"""


class Sparsity(Protocol):
    """What a `dependence` rule may ask of that search. Most rules are one of its last five methods."""

    def shadow(self, x: Value) -> Value | None:
        """That of an input of the node."""

    def labels(self, x: Value) -> Value:
        """Those of a floating operand. If it is no tangent they are zero, which names the empty set."""

    def shape(self, shape: Shape) -> Shape:
        """A shape of the node's, for building with labels."""

    def union(self, *labels: Value) -> Value:
        """Element by element."""

    def collected(self, labels: Value, targets: Value, shape: Shape) -> Value:
        """The union, for each element of `shape`, of the labels whose target is its row-major position."""

    def through(self, region: Region, arguments: Shadows) -> Shadows:
        """The shadows of a region's results."""

    def closure(self, step: Callable[..., Sequence[Value]], initial: Sequence[Value]) -> Sequence[Value]:
        """The union of the labels after any number of steps."""

    def same(self, node: Node) -> None:
        """The result is the first operand."""

    def scaled(self, node: Node) -> None:
        """An element is a combination of the operands' at its own index."""

    def moved(self, node: Node) -> None:
        """An element is one of an operand's, or zero. So the primitive itself can move the labels."""

    def reduced(self, node: Node, keep: Sequence[int]) -> None:
        """An element is a sum over all the other axes."""

    def mixed(self, node: Node, stack: Sequence[int]) -> None:
        """An element may depend on all that agree with it on these axes, which operands and results have in common."""


class Sample(NamedTuple):
    """A request for some elements of a value."""

    at: Mapping[int, Value]
    """A vector of indices for each of some axes."""
    free: Sequence[int]
    """The other axes."""
    shape: Shape
    """That of the answer: the indices' common axis, and then the free ones."""


class Primitive(abc.ABC):
    """An op of the `prim` dialect, with its rules. Calling it applies it in the current graph."""

    dialect = "prim"
    indexing: Indexing
    lowering: Lowering
    effect = Effect.NONE
    growth = Growth.NONE
    cost = 0
    """In a kernel, roughly the instructions that one element takes."""
    is_algorithm = False
    """Whether it is `EXPANDED` into a program of its own, and not only into its operands and regions."""
    only_moves = False
    """Whether each element of the result is one of a floating operand's, or zero, and the others say which."""
    aliases: int | None = None
    """The operand in whose memory the result lies."""
    overwrites: int | None = None
    """The operand of which the first result is a changed copy. Its lowering is handed memory to change."""

    def __init__(self, name: str = "") -> None:
        self.name = name or re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower()
        if self.dialect == "prim":
            PRIMITIVES[self.name] = self

    # Types and identities

    @abc.abstractmethod
    def infer(self, *operands: Any, **params: Any) -> Specs:
        """The results' types. It raises on operands that the primitive does not take."""

    def simplify(self, *operands: Any, **params: Any) -> Value | None:
        """An equal and simpler value, if there is one."""
        return None

    def expand(self, *operands: Any, **params: Any) -> Sequence[Value]:
        """If its lowering is `EXPANDED`: the same in other primitives. Regions come as bodies, in `regions`."""
        raise NotImplementedError(f"{self!r} has no expansion")

    # Derivatives and batching

    @abc.abstractmethod
    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | Tangents | None:
        """The results' tangents, built from primitives that are linear in the operands' and have a transpose."""

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        """The cotangent of an operand in which the primitive is linear."""
        raise TypeError(f"{self!r} is not linear, so it has no transpose")

    @abc.abstractmethod
    def batch(self, node: Node, batch: Batch) -> Value | Sequence[Value]:
        """The results for all the members of a batch, in which at least one operand varies."""

    # Elements

    def dependence(self, node: Node, sparsity: Sparsity) -> Value | Shadows | None:
        """If tangents pass through it: the results' labels, unless a method of `sparsity` has set them."""
        return on_everything(self, node, sparsity)

    def conjugates(self, node: Node) -> bool:
        """Whether it takes the conjugate of a complex operand, and so may be linear over the real numbers alone."""
        return False

    def indexing_of(self, node: Node) -> Indexing:
        return self.indexing

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None] | None:
        """Some elements of the result, without the rest. It yields `(operand, indices)` to get some of an operand's."""
        return None

    def keeps_order(self, node: Node) -> bool:
        """Whether the result is the first operand's elements in their order, so that one memory serves both."""
        return False

    def repeats(self, node: Node) -> bool:
        """Whether the result has axes along which it only repeats the first operand."""
        return False

    # Costs and effects

    def cost_of(self, node: Node) -> int:
        return self.cost

    def growth_of(self, node: Node) -> Growth:
        """Its `growth`, if that is enough to matter to a loop which could otherwise compute the result beforehand."""
        return self.growth

    def is_free(self, node: Node) -> bool:
        """Whether a kernel gets the result for nothing, from its indices or by reading elsewhere."""
        return False

    def effect_of(self, params: Mapping[str, Any]) -> Effect:
        return self.effect

    def overwritten(self, count: int, params: Mapping[str, Any]) -> Sequence[int]:
        """Which of its `count` own operands it would rather have to keep and change than to read."""
        return () if self.overwrites is None else (self.overwrites,)

    @property
    def allocates(self) -> bool:
        """Whether, outside a `kernel.map`, its results are new buffers that the host program must free."""
        if self.lowering is Lowering.HOST_CALL:
            return self.overwrites is not None
        return self.lowering in (Lowering.ROUTINE, Lowering.FLOW, Lowering.NATIVE_CALL)

    # Applying it

    def __call__(self, *operands: Any, **params: Any) -> Value:
        return self.apply(operands, params)[0]

    def apply(self, operands: Sequence[Value], params: dict[str, Any]) -> tuple[Value, ...]:
        graph, effect = current_graph(), self.effect_of(params)
        if effect is Effect.ORDERED:  # two of them are never one
            node = self._create(operands, params, self.infer(*operands, **params))
            if not (graph.is_quiet and self.effect is Effect.ORDERED):  # a region holds only what is still to run
                graph.scope.add(node, must_run=True)
            return node.results
        key = (self, *(operand.serial for operand in operands), *params.items())
        found = graph.applied.get(key)
        if found is None:
            specs, simpler = self.infer(*operands, **params), self.simplify(*operands, **params)
            found = graph.remember(key, self._create(operands, params, specs) if simpler is None else simpler)
        if isinstance(found, Value):
            return (found,)
        if effect:
            graph.scope.add(found, must_run=not found.results)
        return found.results

    def _create(self, operands: Sequence[Value], params: dict[str, Any], specs: Specs) -> Node:
        node = Node(self, tuple(operands), params)
        node.origin = current_graph().origin
        node.results = tuple(Value(spec, node) for spec in ([specs] if isinstance(specs, Spec) else specs))
        for result in node.results:
            result.name_extents()
        return node

    def __repr__(self) -> str:
        return f"{self.dialect}.{self.name}"


# The statements that stand for a rule in a class's body, as in `jvp = zero_derivative`.


def zero_derivative(self: Primitive, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
    return None


def no_derivative(self: Primitive, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
    """For a primitive that only arises after autodiff."""
    raise TypeError(f"{self!r} has no derivative")


def on_everything(self: Primitive, node: Node, sparsity: Sparsity) -> Value | Shadows | None:
    sparsity.mixed(node, ())
    return None


def as_first_operand(self: Primitive, node: Node, sparsity: Sparsity) -> Value | Shadows | None:
    sparsity.same(node)
    return None


def moves_elements(self: Primitive, node: Node, sparsity: Sparsity) -> Value | Shadows | None:
    sparsity.moved(node)
    return None


def member_by_member(self: Primitive, node: Node, batch: Batch) -> Sequence[Value]:
    return batch.member_by_member(node)


def all_members_at_once(self: Primitive, node: Node, batch: Batch) -> Sequence[Value]:
    """For a primitive to which a further first axis of every operand makes no difference."""
    return self.apply([batch.of(operand) for operand in node.operands], node.params)
