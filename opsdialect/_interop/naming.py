"""Giving functions and classes the names by which `help`, messages and pickles know them."""

from types import FunctionType
from typing import Any

from opsdialect._functions.catalogue import OF_OPS


def claim(module: dict[str, Any]) -> None:
    """Have what a module lists in `__all__` go by its name there, so that no pickle depends on where it is defined."""
    for name in module["__all__"]:
        if not getattr(named := module[name], "__module__", "opsdialect").startswith("opsdialect"):
            continue
        if callable(named):
            named.__module__, named.__name__, named.__qualname__ = module["__name__"], name, name
        for key in vars(named) if isinstance(named, type) else ():
            if isinstance(method := getattr(named, key, None), FunctionType) and method.__name__ == key:
                method.__module__, method.__qualname__ = module["__name__"], f"{name}.{key}"


def publish(module: dict[str, Any]) -> list[str]:
    """Claim a public module's names, and define the functions of its ops among its globals. Gives their names."""
    claim(module)
    functions = OF_OPS.get(module["__name__"].partition(".")[2], {})
    module.update(functions)
    return list(functions)
