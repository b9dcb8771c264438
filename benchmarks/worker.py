"""A process of its own for calls that may crash or never end."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self, TypeVar

from benchmarks.measure import describe

Result = TypeVar("Result")


class CallFailed(Exception):
    """The call raised, crashed or ran out of time."""


def _serve(connection: Connection) -> None:
    connection.send(None)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((function(*arguments), None))
        except Exception as error:
            connection.send((None, describe(error)))


class Worker:
    """The process starts at the first call, and again after a crash or a call that ran out of time."""

    def __init__(self, limit_seconds: float) -> None:
        self._limit_seconds = limit_seconds
        self._running: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        process, connection = self._running or self._start()
        try:
            connection.send((function, arguments))
            if not connection.poll(self._limit_seconds):
                self._stop()
                raise CallFailed(f"no result in {self._limit_seconds:g} s")
            result: Result
            result, problem = connection.recv()
        except (EOFError, ConnectionError):
            self._stop()
            raise CallFailed(f"the process ended with status {process.exitcode}") from None
        if problem:
            raise CallFailed(problem)
        return result

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        near, far = context.Pipe()
        process = context.Process(target=_serve, args=(far,))
        process.start()
        far.close()
        self._running = process, near
        near.recv()  # starting Python does not count against the limit
        return self._running

    def _stop(self) -> None:
        if self._running:
            process, connection = self._running
            process.kill()
            process.join()
            connection.close()
            self._running = None
