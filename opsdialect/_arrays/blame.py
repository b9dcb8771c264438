"""Errors that begin with the line of the user's code that caused them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from opsdialect.ir.errors import USER_ERRORS, located
from opsdialect.runtime.users_code import users_position


def at_users_line(error: Exception, context: str = "") -> Exception:
    return located(error, users_position(), context)


@contextmanager
def blaming_the_user(name: str) -> Iterator[None]:
    """Forms raise bare errors, which get the user's line here."""
    try:
        yield
    except USER_ERRORS as error:
        if re.match(r".*:\d+: ", str(error)):
            raise
        raise at_users_line(error, name) from error
