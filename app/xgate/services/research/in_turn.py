"""Asks sources one after another until one answers."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from xgate.model.faults import Fault, SourceFailure, no_source_could
from xgate.services.research.live import COULD_NOT, Failure
from xgate.telemetry.context import Context

T = TypeVar("T")
Attempt = Callable[[], Coroutine[Any, Any, T]]

PATIENCE = 0.1  # of the call's deadline; after that much silence, the next source is asked too


class NoneCould(Exception):
    def __init__(self, failures: list[Failure]) -> None:
        self.failures = failures

    def fault(self, what: str) -> Fault:
        return no_source_could(what, self.failures)


async def first_answer(attempts: Iterable[Attempt[T]], context: Context) -> tuple[T, list[Failure]]:
    """The first answer, and why the sources before it gave none. Raises NoneCould.

    A request that loses the race runs on, so that a hung source times out and rests.
    """
    waiting = list(attempts)
    running: list[asyncio.Task[T]] = []
    failures: list[Failure] = []
    while waiting or running:
        if waiting:
            running.append(context.background.start(waiting.pop(0)()))
        patience = context.settings.call_deadline * PATIENCE if waiting else None
        await asyncio.wait(running, timeout=patience, return_when="FIRST_COMPLETED")
        for task in [task for task in running if task.done()]:
            running.remove(task)
            try:
                return task.result(), failures
            except COULD_NOT as failure:
                failures.append(failure)
    raise NoneCould(failures)


def reasons(failures: Iterable[Failure]) -> str:
    """Why sources failed, in brackets, for a note. Empty if there is nothing to say."""
    told = (f"{f.source}: {f}" if isinstance(f, SourceFailure) else str(f) for f in failures)
    text = "; ".join(dict.fromkeys(told))
    return f" ({text})" if text else ""
