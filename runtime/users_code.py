"""Where the user's code called this package. Errors and warnings name that line."""

import sys
from types import FrameType

_NOT_THE_USERS = ("opsdialect.", "numpy.", "scipy.", "torch.", "contextlib", "functools")
"""This package's modules, and those through which a user's line may reach it."""


def is_the_users(frame: FrameType) -> bool:
    return not frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS)


def users_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and not is_the_users(frame):
        frame = frame.f_back
    return frame


def users_line() -> tuple[str, int]:
    frame = users_frame()
    return frame.f_code.co_filename, frame.f_lineno


def users_position() -> str:
    return "{}:{}".format(*users_line())
