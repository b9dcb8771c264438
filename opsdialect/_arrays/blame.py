"""Errors that begin with the line of the user's code that caused them."""

from opsdialect.ir.errors import located
from opsdialect.runtime.users_code import users_position


def at_users_line(error: Exception, context: str = "") -> Exception:
    return located(error, users_position(), context)


class Refusal(TypeError):
    """One of our values is asked for what it cannot give. When this ends a trace, the call that asked is looked up."""

    def __init__(self, problem: str, advice: str, names_the_call: bool = False) -> None:
        super().__init__(f"{users_position()}: {problem}; {advice}")
        self.problem, self.advice, self.names_the_call = problem, advice, names_the_call

    def __reduce__(self) -> tuple[type[TypeError], tuple[object, ...]]:
        return TypeError, self.args
