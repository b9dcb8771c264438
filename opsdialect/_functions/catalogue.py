"""The array functions by their public names, for the code below the public modules that needs them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from opsdialect._arrays.array_type import Array
from opsdialect._frontend.dispatch import function_of
from opsdialect._functions import linalg
from opsdialect._functions.arrays import arange, concat, einsum, full, pad, roll, split, stack
from opsdialect._functions.construct import asarray
from opsdialect._functions.elementwise import ALIASES, clip
from opsdialect._functions.factors import slogdet
from opsdialect._functions.solve import solve
from opsdialect.dialects.ops.declare import DECLARATIONS


def _functions_of_ops() -> dict[str, dict[str, Callable[..., Array]]]:
    functions: dict[str, dict[str, Callable[..., Array]]] = {}
    for name, declaration in sorted(DECLARATIONS.items()):
        if declaration.namespace is not None:
            module = f"opsdialect.{declaration.namespace}".rstrip(".")
            functions.setdefault(declaration.namespace, {})[name] = function_of(declaration, module)
    functions[""] |= {alias: functions[""][name] for alias, name in ALIASES.items()}
    return functions


OF_OPS = _functions_of_ops()
"""By namespace, such as "linalg" or "" for the top level, and then by name."""

_WITH_NUMPY_NAMESAKES: list[Any] = [arange, asarray, clip, concat, einsum, full, pad, roll, split, stack]
_WRITTEN_IN_PYTHON: dict[str, dict[str, Any]] = {
    "": {function.__name__: function for function in _WITH_NUMPY_NAMESAKES},
    "linalg": {"slogdet": slogdet, "solve": solve, **{function.__name__: function for function in linalg.OF_NUMPY}},
}

FUNCTIONS = {namespace: functions | _WRITTEN_IN_PYTHON.get(namespace, {}) for namespace, functions in OF_OPS.items()}

od = SimpleNamespace(**FUNCTIONS[""], **{name: SimpleNamespace(**FUNCTIONS[name]) for name in FUNCTIONS if name})
"""The same functions, spelled as a user spells them."""
