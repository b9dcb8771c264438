"""How the commands report a mistake: `file:line:column: error: ...` above the source line, or else `error: ...`."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from opsdialect.ir.errors import USER_ERRORS, ConvergenceError
from opsdialect.runtime.cuda.driver import DeviceError

_WIDEST_EXCERPT = 160
_INTERRUPTED = 130


class Diagnostics:
    """The messages of one command, and the source text that their positions refer to."""

    def __init__(self) -> None:
        self._name = ""
        self._lines: list[str] = []

    def refer_to(self, name: str, text: str) -> None:
        self._name, self._lines = name, text.split("\n")

    def render(self, error: Exception) -> str:
        message = _message(error)
        found = re.fullmatch(rf"{re.escape(self._name)}:(\d+):(\d+): (.*)", message, re.DOTALL)
        if found is None or int(found[1]) > len(self._lines):
            return f"error: {message}"
        line, column = int(found[1]), int(found[2])
        return f"{self._name}:{line}:{column}: error: {found[3]}\n{_excerpt(self._lines[line - 1], column)}"

    @contextmanager
    def exit_on_error(self) -> Iterator[None]:
        try:
            yield
            sys.stdout.flush()
        except BrokenPipeError:  # a reader such as `head` has seen enough; Python would flush again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
        except KeyboardInterrupt:
            raise SystemExit(_INTERRUPTED) from None
        except Exception as error:
            print(self.render(error), file=sys.stderr)
            raise SystemExit(1) from None


def refuse_usage(message: str) -> NoReturn:
    """Stands in for `ArgumentParser.error`, which has a format and an exit status of its own."""
    raise ValueError(f"{message}; see --help")


def with_a_message(error: Exception) -> Exception:
    """Python's own MemoryError has none."""
    return MemoryError("out of memory") if isinstance(error, MemoryError) and not str(error) else error


def _message(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, (*USER_ERRORS, DeviceError, ConvergenceError)):
        return str(with_a_message(error))
    return f"internal compiler error ({type(error).__name__}: {error})"


def _excerpt(line: str, column: int) -> str:
    """The line, or of a long one the part around the column, and a caret."""
    start = max(0, column - _WIDEST_EXCERPT // 2) if len(line) > _WIDEST_EXCERPT else 0
    shown = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", " ", line[start : start + _WIDEST_EXCERPT])
    indent = re.sub(r"[^\t]", " ", shown[: column - 1 - start])
    return f"{shown.rstrip()}\n{indent}^"
