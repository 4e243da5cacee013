"""Waits for leases that other replicas hold. One poll serves every waiter on this replica."""

import asyncio

from xgate.model.faults import StoreAway
from xgate.store.redis import Store
from xgate.telemetry.background import Background

POLL_EVERY = 0.1


class LeaseWatch:
    def __init__(self, store: Store, background: Background) -> None:
        self._store = store
        self._background = background
        self._waiters: dict[asyncio.Future[None], tuple[str, bytes]] = {}  # lease and holder
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, name: str, holder: str, seconds: float) -> None:
        """Returns once `holder` has lost the lease, or Redis is away, or `seconds` have passed."""
        lost = asyncio.get_running_loop().create_future()
        self._waiters[lost] = name, holder.encode()
        if self._polling is None or self._polling.done():
            self._polling = self._background.start(self._poll())
        try:
            await asyncio.wait([lost], timeout=seconds)
        finally:
            self._waiters.pop(lost, None)

    async def _poll(self) -> None:
        while waiters := dict(self._waiters):
            try:
                holders = await self._store.command("MGET", *(name for name, _ in waiters.values()))
            except StoreAway:
                holders = [None] * len(waiters)
            for (lost, (_, awaited)), holder in zip(waiters.items(), holders, strict=True):
                if holder != awaited and self._waiters.pop(lost, None):
                    lost.set_result(None)
            await asyncio.sleep(POLL_EVERY)
