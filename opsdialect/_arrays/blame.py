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


class Refusal(TypeError):
    """One of our values is asked for what it cannot give. When this ends a trace, the call that asked is looked up."""

    def __init__(self, problem: str, advice: str, names_the_call: bool = False) -> None:
        super().__init__(f"{users_position()}: {problem}; {advice}")
        self.problem, self.advice, self.names_the_call = problem, advice, names_the_call

    def __reduce__(self) -> tuple[type[TypeError], tuple[object, ...]]:
        return TypeError, self.args
