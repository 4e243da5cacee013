"""Work that no caller waits for."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from xgate.model.faults import Fault, SourceFailure
from xgate.telemetry.logs import Log

T = TypeVar("T")


class Background:
    """Owns loose tasks: keeps them alive, logs their crashes and ends them at shutdown."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def every(self, seconds: float, chore: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Repeats `chore` until the task is cancelled. A failure does not stop it."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await chore()
                except Exception as error:
                    self._report(error)

        return self.start(repeat())

    async def close(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._report(error)

    def _report(self, error: BaseException) -> None:
        if not isinstance(error, Fault | SourceFailure):  # those are counted where they arise
            self._log.error("background_error", exc_info=error)
