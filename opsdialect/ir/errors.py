"""The exceptions that report a mistake in a program, and those that compiled code can raise."""

from typing import Any

from numpy.linalg import LinAlgError

USER_ERRORS = (TypeError, ValueError, IndexError, OverflowError, ZeroDivisionError, MemoryError)
"""The exceptions that report a mistake in a program or its input."""
MACHINE_ERRORS = (MemoryError, OSError, ImportError)
"""These say nothing of the text that was being read, so they are never reported as a mistake in it."""


class ConvergenceError(RuntimeError):
    """An iterative solve stopped short of its tolerance."""

    __module__ = "opsdialect"

    def __init__(self, message: str, residual: float = float("nan"), steps: int = 0, x: Any = None) -> None:
        super().__init__(message)
        self.residual = residual
        """`norm(b - A @ x) / norm(b)` when it stopped."""
        self.steps = steps
        self.x = x
        """The last iterate."""


ERRORS: dict[str, type[Exception]] = {error.__name__: error for error in (*USER_ERRORS, LinAlgError, ConvergenceError)}


def failure(name: str, where: str, message: str, *details: Any) -> Exception:
    """The exception of a failed check. Each `{}` in the message stands for one of the details."""
    for detail in details:
        message = message.replace("{}", f"{detail:.3g}" if isinstance(detail, float) else str(detail), 1)
    text = f"{where}: {message}" if where else message
    return ERRORS[name](text, *details) if name == ConvergenceError.__name__ else ERRORS[name](text)


def located(error: Exception, position: str, context: str = "") -> Exception:
    """An error of the same built-in kind, whose message begins with the position and the context."""
    kind = next((kind for kind in (LinAlgError, *USER_ERRORS) if isinstance(error, kind)), ValueError)
    return kind(": ".join(part for part in (position, context, str(error).removeprefix(f"{position}: ")) if part))
