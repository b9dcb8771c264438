"""Equal steps of a host program are built once, kernels and all, and then copied. An unrolled loop is mostly those."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, current_scope


def opaque(x: Scalar) -> Scalar:
    """A constant as a value like any other, so that a kernel takes it as an argument."""
    return Scalar(x.dtype, x.here())


def _mapped(x: Any, change: Callable[[Handle], Any], scalar: Callable[..., Any], whole: Callable[..., Any]) -> Any:
    """Go through buffers, elements, and containers of those, down to their handles."""
    if isinstance(x, Handle):
        return change(x)
    if isinstance(x, Scalar):
        return scalar(x.dtype, x.handle and change(x.handle), x.known)
    if isinstance(x, list | tuple):
        return whole(x, [_mapped(item, change, scalar, whole) for item in x])
    if is_dataclass(x):
        return whole(x, [_mapped(getattr(x, field.name), change, scalar, whole) for field in fields(x)])
    return x


def _rebuilt(like: Any, parts: list[Any]) -> Any:
    return type(like)(parts) if type(like) in (list, tuple) else type(like)(*parts)


class _Template(NamedTuple):
    scope: Scope
    inputs: list[Handle]
    results: Any


class Templates:
    def __init__(self) -> None:
        self._made: dict[Hashable, _Template] = {}

    def build(self, key: Hashable, inputs: Sequence[Any], build: Callable[[], Any]) -> Any:
        """`build()`, which must depend on nothing but the inputs and the key."""
        numbers: dict[Handle, int] = {}
        outline = _mapped(
            inputs,
            lambda handle: numbers.setdefault(handle, len(numbers) + 1),
            lambda dtype, number, known: (dtype, number, repr(known)),
            lambda like, parts: (type(like), *parts),
        )
        if (template := self._made.get((key, outline))) is None:
            with Scope(Block()) as scope:
                template = self._made[key, outline] = _Template(scope, list(numbers), build())
        given = dict(zip(template.inputs, numbers))
        values: dict[SSAValue, SSAValue] = {
            argument: given[captured].here().ssa
            for argument, captured in zip(template.scope.block.args, template.scope.captures)
        }
        current_scope().block.add_ops([op.clone(values) for op in template.scope.block.ops])

        def moved(handle: Handle) -> Handle:
            if handle not in given:
                given[handle] = Handle(values[handle.ssa])
            return given[handle]

        return _mapped(template.results, moved, Scalar, _rebuilt)
