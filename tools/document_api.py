"""Write the public modules' type stubs, and the lists of functions that end docs/api.md.

The functions of ops are made at import, so editors and type checkers know them only from the stubs. The
modules of `od.scipy` spell out their names, and need none.
"""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import opsdialect as od
import opsdialect.typing
from opsdialect._forms.registry import forms_of
from opsdialect._functions.elementwise import ALIASES
from opsdialect.dialects.ops.declare import DECLARATIONS, Declaration, Operand

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/api.md"
MODULES = [od, od.debug, od.fft, od.linalg, od.nn, od.random, od.sparse, od.tree]
LIST_BEGINS = "<!-- tools/document_api.py writes what follows. -->\n"
COMPILED_BEGINS = """# What compiles

<!-- tools/document_api.py writes this page. -->

These names of `opsdialect.numpy` and `opsdialect.scipy` take traced values. An unsupported option raises an error.
[Coming from NumPy and SciPy](from-numpy-and-scipy.md) has the rules.
"""
BY_NAME = {
    "dtype": "DTypeLike",
    **dict.fromkeys(("shape", "reps"), "Shape"),
    **dict.fromkeys(("M", "N", "num", "num_classes"), "Integer"),
    "tensordot.axes": "Integer | Sequence[Axes]",
}
"""The types of the attributes for which a declaration's annotation does not tell."""


def declarations_in(module: ModuleType) -> list[Declaration]:
    namespace = module.__name__.partition(".")[2]
    return [DECLARATIONS[name] for name in sorted(DECLARATIONS) if DECLARATIONS[name].namespace == namespace]


class Verbatim(str):
    """An annotation that prints without quotes."""

    __repr__ = str.__str__


def public_type(declaration: Declaration, parameter: inspect.Parameter) -> str:
    """What a user may pass. The declaration's own annotation says what that has become in the compiler."""
    if parameter.kind is parameter.POSITIONAL_ONLY or parameter.annotation is Operand:
        return "ArrayLike"
    own = inspect.formatannotation(parameter.annotation)
    written = BY_NAME.get(f"{declaration.name}.{parameter.name}") or BY_NAME.get(parameter.name)
    if not written:
        written = re.sub(r"\bint\b", "Integer", own.replace("int | tuple[int, ...]", "Axes")).removesuffix(" | None")
    if "Any" in written:
        raise TypeError(f"{declaration.name}: annotate `{parameter.name}`, or give it a type in BY_NAME")
    return f"{written} | None" if parameter.default is None or own.endswith(" | None") else written


def definition(declaration: Declaration) -> str:
    parameters = [
        p.replace(annotation=Verbatim(public_type(declaration, p))) for p in declaration.signature.parameters.values()
    ]
    results = ["Array"] * len(typing.get_args(declaration.signature.return_annotation))
    returned = f"tuple[{', '.join(results)}]" if results else "Array"
    signature = inspect.Signature(parameters, return_annotation=Verbatim(returned))
    return f"def {declaration.name}{signature}:\n{docstring(declaration.body, '    ')}"


def docstring(documented: object, indent: str = "") -> str:
    text = inspect.getdoc(documented).replace("\\", "\\\\")
    return textwrap.indent(f'"""{text}\n"""' if "\n" in text else f'"""{text}"""', indent)


def public_imports(module: ModuleType) -> Iterator[str]:
    for statement in ast.parse(inspect.getsource(module)).body:
        if isinstance(statement, ast.ImportFrom):
            names = [alias for alias in statement.names if (alias.asname or alias.name) in module.__all__]
            yield from (f"from {statement.module} import {ast.unparse(alias)}" for alias in names)


def through_ruff(text: str, path: Path, *command: str) -> str:
    arguments = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", path]
    return subprocess.run(arguments, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def stub(module: ModuleType, path: Path) -> str:
    declarations, aliases = declarations_in(module), ALIASES if module is od else {}
    lines = [
        "# tools/document_api.py writes this file from the module and the declarations of its ops.",
        docstring(module),
        "from collections.abc import Sequence",
        f"from opsdialect.typing import {', '.join(opsdialect.typing.__all__)}",
        *public_imports(module),
        f"__all__ = {sorted(module.__all__)}",
        *(["__version__: str"] if module is od else []),
        *map(definition, declarations),
        *(f"{alias} = {name}" for alias, name in aliases.items()),
    ]
    return through_ruff(
        through_ruff("\n".join(lines), path, "check", "--select=F401,I,RUF022", "--fix"), path, "format"
    )


def page() -> str:
    lists = {module: [op.name for op in declarations_in(module)] for module in MODULES}
    items = [
        f"- **`{module.__name__.replace('opsdialect', 'od')}`:** {', '.join(f'`{name}`' for name in names)}"
        for module, names in lists.items()
        if names
    ]
    items.append("- **Other names in `od`:** " + ", ".join(f"`{alias}` ({name})" for alias, name in ALIASES.items()))
    written = PAGE.read_text(encoding="utf-8").partition(LIST_BEGINS)[0]
    return written + LIST_BEGINS + "".join("\n" + textwrap.fill(x, 120, subsequent_indent="  ") for x in items) + "\n"


def compiled_names() -> str:
    """The page of the compiled forms, by the module or the object that holds them."""
    holders: dict[str, list[str]] = {}
    for full in sorted({**forms_of("numpy"), **forms_of("scipy")}):
        module = next(prefix for prefix in prefixes_of(full) if inspect.ismodule(pkgutil.resolve_name(prefix)))
        holders.setdefault(module, []).append(f"`{full.removeprefix(f'{module}.')}`")
    sections = (f"## `{name}`\n\n{textwrap.fill(', '.join(holders[name]), 120)}\n" for name in sorted(holders))
    return "\n".join([COMPILED_BEGINS, *sections])


def prefixes_of(name: str) -> list[str]:
    """Longest first."""
    return [name.rsplit(".", count)[0] for count in range(1, name.count(".") + 1)]


def files() -> dict[Path, str]:
    paths = {module: ROOT / "opsdialect" / f"{Path(module.__file__).stem}.pyi" for module in MODULES}
    return {path: stub(module, path) for module, path in paths.items()} | {
        PAGE: page(),
        ROOT / "docs/compiled.md": compiled_names(),
    }


def main() -> None:
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
