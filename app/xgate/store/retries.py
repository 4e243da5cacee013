"""Writes that must land, even if Redis is away when they are made."""

import asyncio
from collections.abc import Awaitable, Callable

from xgate.model.faults import StoreAway
from xgate.store.redis import PROBE_EVERY
from xgate.telemetry.background import Background

CLOSING_WAIT = 3

Write = Callable[[], Awaitable[object]]


class Retries:
    """Each write must be safe to repeat, since one that timed out may have happened."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._waiting: list[Write] = []
        self._retrying: asyncio.Task[None] | None = None

    async def land(self, write: Write) -> None:
        """Tries once now, and then in the background until Redis takes it."""
        try:
            await write()
        except StoreAway:
            self.later(write)

    def later(self, write: Write) -> None:
        self._waiting.append(write)
        if self._retrying is None or self._retrying.done():
            self._retrying = self._background.start(self._retry())

    async def close(self) -> None:
        """Gives Redis a last moment to come back."""
        if self._retrying is not None:
            await asyncio.wait([self._retrying], timeout=CLOSING_WAIT)

    async def _retry(self) -> None:
        while self._waiting:
            await asyncio.sleep(PROBE_EVERY)
            writes, self._waiting = self._waiting, []
            await asyncio.gather(*map(self.land, writes))
