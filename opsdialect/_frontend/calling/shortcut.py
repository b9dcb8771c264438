"""The quick way into code that is compiled already.

Flattening the arguments and looking up their signature takes longer than many kernels run. So for a signature that
is called again, a straight-line Python function is generated: it takes the arguments apart, makes the few checks that
the native bridge does not, and puts the results together. It returns `MISS` for anything unexpected. All that comes
from the user reaches it as a named constant, never as text.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import Argument, as_argument, as_host_array, is_number
from opsdialect._arrays.device_array import is_on_gpu
from opsdialect._arrays.sparse_array import SparseArray, adopt, is_scipy
from opsdialect._frontend import trees
from opsdialect._frontend.attributes import attributes_of, with_attributes
from opsdialect._frontend.calling.executable import Executable
from opsdialect._frontend.staleness.watching import GONE, Watch
from opsdialect.ir import dtypes
from opsdialect.runtime.patterns.pattern import Pattern, frozen

MISS = object()

Shortcut = Callable[[tuple[Any, ...]], Any]


def always_miss(args: tuple[Any, ...]) -> Any:
    return MISS


class _Source:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"__name__": __name__}  # by this, errors know the code as ours
        self.arrays: list[str] = []
        """The expressions for what the native call takes."""
        self._numbers = itertools.count()

    def constant(self, value: Any) -> str:
        name = f"c{next(self._numbers)}"
        self.names[name] = value
        return name

    def variable(self, expression: str) -> str:
        name = f"v{next(self._numbers)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def miss_if(self, condition: str) -> None:
        self.lines.append(f"if {condition}: return {self.constant(MISS)}")

    def begin(self, count: int, watch: Watch) -> list[str]:
        """Look at the arrays around the function, and give names to its `count` arguments."""
        names = [f"a{position}" for position in range(count)]
        outer, self.lines = self.lines, [f"[{', '.join(names)}] = args"]
        for comparison, probes in (("is not", watch.places), ("!=", watch.contents)):
            for read, expected in probes:
                self.miss_if(f"{self.constant(read)}() {comparison} {self.constant(expected)}")
        handler = f"except {self.constant(GONE)}: return {self.constant(MISS)}"  # or there are other arguments
        self.lines = [*outer, "try:", *(f"    {line}" for line in self.lines), handler]
        return names

    def take_apart(self, name: str, structure: trees.Structure) -> Iterator[str]:
        if structure is None:
            yield name
            return
        kind, keys, children = structure
        if kind is trees.Static:
            differs = f"{self.constant(kind)}({name}) != {self.constant(keys[0])}"
            is_text = type(keys[0].value) is str  # so the very same object cannot have changed
            self.miss_if(f"{name} is not {self.constant(keys[0].value)} and {differs}" if is_text else differs)
            return
        self.miss_if(f"type({name}) is not {self.constant(kind)}")
        if trees.has_attributes(kind):
            name = self.variable(f"{self.constant(attributes_of)}({name})")
        if issubclass(kind, dict) or trees.has_attributes(kind):
            self.miss_if(f"tuple({name}) != {self.constant(keys)}")
        elif issubclass(kind, trees.Container):
            name = self.variable(f"{name}._children()")
        elif kind is not type(None):
            self.miss_if(f"len({name}) != {len(children)}")
        for key, child in zip(keys or range(len(children)), children):
            yield from self.take_apart(self.variable(f"{name}[{self.constant(key)}]"), child)

    def take_leaf(self, name: str, given: Any, argument: Argument) -> str:
        """Add a leaf's arrays. Gives the name of the argument that it stands for."""
        if type(given) is not np.ndarray:
            self.miss_if(f"type({name}) is not {self.constant(type(given))}")
        if hasattr(given, "requires_grad"):  # a tensor of PyTorch's, which the long way refuses once that is set
            self.miss_if(f"{name}.requires_grad")
        if isinstance(argument, SparseArray):
            if is_scipy(given):
                name = self.variable(f"{self.constant(as_argument)}({name})")
            self.miss_if(f"{name}._format != {self.constant(argument.format)}")
            if not is_scipy(given):
                self.miss_if(f"{name}._storage != {self.constant(argument._storage)}")
            self.arrays += [f"{name}._pattern.header", f"{name}._values"]
        elif is_number(given):
            if type(given) is int:
                limits = np.iinfo(dtypes.of_number(given))
                self.miss_if(f"not {2**63 if limits.min == 0 else limits.min} <= {name} <= {limits.max}")
            self.arrays.append(f"{self.constant(np.array)}({name})")
        elif type(given) is np.ndarray:
            self.arrays.append(name)
        elif isinstance(given, np.generic | np.matrix):
            self.arrays.append(f"{self.constant(np.asarray)}({name})")
        else:  # other libraries have one class for the arrays of all devices
            self.miss_if(f"{self.constant(is_on_gpu)}({name})")
            self.arrays.append(f"{self.constant(as_host_array)}({name})")
        return name

    def put_together(self, structure: trees.Structure, leaves: Iterator[str]) -> str:
        if structure is None:
            return next(leaves)
        kind, keys, children = structure
        items = [self.put_together(child, leaves) for child in children]
        if kind is trees.Static:
            return self.constant(keys[0].value)
        if issubclass(kind, dict):
            items = [f"({self.constant(key)}, {item})" for key, item in zip(keys, items)]
        listed = f"({''.join(f'{item}, ' for item in items)})"
        if kind is tuple or kind is type(None):
            return listed if kind is tuple else "None"
        if trees.has_attributes(kind):
            return f"{self.constant(with_attributes)}({self.constant(kind)}, {self.constant(keys)}, {listed})"
        if issubclass(kind, trees.Container):
            return f"{self.constant(kind._of_children)}({listed})"
        return f"{self.constant(kind)}({'*' * hasattr(kind, '_fields')}{listed})"


def shortcut(
    executable: Executable, args: tuple[Any, ...], captured: Sequence[Any], results: trees.Structure, watch: Watch
) -> Shortcut:
    """The shortcut for calls whose arguments are like `args`."""
    source, leaves = _Source(), trees.flatten(args)[0]
    nested = zip(source.begin(len(args), watch), args)
    names = [leaf for name, x in nested for leaf in source.take_apart(name, trees.flatten(x)[1])]
    names += map(source.constant, captured)
    patterns: dict[Pattern, str] = {}
    for position, (name, given, spec) in enumerate(zip(names, (*leaves, *captured), executable.arguments)):
        argument = as_argument(given)
        name = source.take_leaf(name, given, argument)
        if isinstance(argument, SparseArray):
            own = f"{name}._pattern"
            if all(isinstance(extent, int) and extent >= 0 for extent in spec.shape):
                source.miss_if(f"{own}._shape != {source.constant(argument.pattern.shape)}")
            if position < len(leaves) and (first := patterns.setdefault(argument.pattern, own)) != own:
                source.miss_if(f"{own} is not {first}")
    if len(patterns) > 1:
        source.miss_if(f"len({{{', '.join(patterns.values())}}}) != {len(patterns)}")

    outputs = source.variable(f"{source.constant(executable.program.call)}({', '.join(source.arrays)})")
    source.miss_if(f"{outputs} is None")
    flat = (f"{outputs}[{position}]" for position in itertools.count())
    make, find, freeze = map(source.constant, (adopt, Pattern.at, frozen))
    values = (
        f"{make}({find}({next(flat)}), {freeze}({next(flat)}), {source.constant(spec.layout.format)})"
        if spec.layout
        else next(flat)
        for spec in executable.results
    )
    source.lines.append(f"return {source.put_together(results, values)}")
    text = "def call(args):\n" + "".join(f"    {line}\n" for line in source.lines)
    exec(compile(text, f"{__file__}:generated", "exec"), source.names)
    made: Shortcut = source.names.pop("call")
    return made
