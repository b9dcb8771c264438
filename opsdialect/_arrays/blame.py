"""Errors that begin with the line of the user's code that caused them."""

from opsdialect.ir.errors import located
from opsdialect.runtime.users_code import users_position


def at_users_line(error: Exception, context: str = "") -> Exception:
    return located(error, users_position(), context)
