"""The error for memory that cannot be had. It names the size, and the line of the user's call."""

from opsdialect.runtime.users_code import users_position

_EXACT_BELOW = 2**53  # compiled code works out a size in floating point, where it cannot wrap


def locate(error: MemoryError) -> MemoryError:
    prefix = f"{users_position()}: "
    return MemoryError(prefix + str(error).removeprefix(prefix))


def bytes_text(size: float) -> str:
    return f"{int(size):,} bytes" if size < _EXACT_BELOW else f"about {size:.3g} bytes"


def no_room_for(size: float) -> Exception:
    return locate(MemoryError(f"there is not enough memory for an array of {bytes_text(size)}"))


def located(error: MemoryError) -> Exception:
    """NumPy's and the device's own errors give the size. Python's has no words at all."""
    return locate(error if str(error) else MemoryError("there is not enough memory"))
