"""`debug.print`. All of the text that does not depend on arrays is filled in when it is traced."""

import builtins
import re
import string
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.argument_types import Tree
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.callbacks import as_users_value
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend import trees
from opsdialect._frontend.calling.flattening import as_arguments
from opsdialect._frontend.tracing.trace import current_trace
from opsdialect._frontend.tracing.traced import is_array

_OPEN, _CLOSE = uuid.uuid4().hex, uuid.uuid4().hex
"""They stand for the braces of the fields that are left, while the user's own braces are doubled."""


class _Field:
    """Stands for an array while the text is formatted, and leaves a field that says what was asked of it."""

    def __init__(self, name: str, has_axes: bool = False) -> None:
        self._name, self._has_axes = name, has_axes

    def __getattr__(self, attribute: str) -> "_Field":
        return _Field(f"{self._name}.{attribute}")

    def __getitem__(self, key: object) -> "_Field":
        return _Field(f"{self._name}[{key}]")

    def __format__(self, spec: str) -> str:
        if spec and self._has_axes:  # NumPy would refuse it only when the program runs, and name no line
            raise TypeError(f"the format {spec!r} is for one number, but its value is an array; write {{}} for that")
        return f"{_OPEN}{self._name}{':' * bool(spec)}{spec}{_CLOSE}"

    def __repr__(self) -> str:
        return f"{_OPEN}{self._name}!r{_CLOSE}"


class _Formatter(string.Formatter):
    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "._" in field_name:
            raise ValueError(f"the field {field_name} names a private attribute")
        return super().get_field(field_name, args, kwargs)

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion and isinstance(value, _Field):
            return _Field(f"{value._name}!{conversion}")
        return super().convert_field(value, conversion)


def print(text: str, /, *values: Tree, **named: Tree) -> None:
    """Print `text.format(*values, **named)` each time that the program comes here, with NumPy's and SciPy's values.

    Prints keep their order, in loops and under derivatives too. What reverse mode computes again is not printed again.
    """
    arrays: list[Any] = []

    def field_for(leaf: object) -> object:
        if not is_array(leaf):
            return leaf
        arrays.append(leaf)
        return _Field(str(len(arrays) - 1), has_axes=bool(getattr(leaf, "ndim", 0)))

    if not isinstance(text, str):
        raise at_users_line(
            TypeError(f'expected a string such as "x = {{}}" first, got {type(text).__name__}'), "debug.print"
        )
    try:
        filled = _Formatter().vformat(text, *trees.map_leaves(field_for, (values, named)))
    except LookupError as error:
        raise at_users_line(ValueError(f"the text {text!r} names a value that is not given"), "debug.print") from error
    except (TypeError, ValueError) as error:
        raise at_users_line(error, "debug.print") from None
    left = re.sub("[{}]", r"\g<0>\g<0>", filled).replace(_OPEN, "{").replace(_CLOSE, "}")
    if trace := current_trace():
        trace.print(arrays, left)
    else:
        given = (x if isinstance(x, SparseArray) else np.asarray(x) for x in as_arguments(arrays, "debug.print"))
        builtins.print(left.format(*map(as_users_value, given)))
