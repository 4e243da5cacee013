"""One holder at a time, across replicas. A lease lapses soon after its holder dies."""

import contextlib
import secrets
from collections.abc import AsyncIterator

from xgate.model.faults import StoreAway
from xgate.store.redis import Script, Store
from xgate.telemetry.background import Background

TAKE = Script("""
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
""")

RENEW = Script("""
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
""")

RELEASE = Script("""
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])
""")


class Lease:
    def __init__(self, store: Store, name: str, seconds: float, background: Background) -> None:
        self.name = name
        self.token = secrets.token_hex(8)
        self.milliseconds = int(seconds * 1000)
        self._store = store
        self._background = background

    async def take(self) -> bool:
        """Whether we hold it now. Safe to repeat. Raises StoreAway."""
        return bool(await self._store.run(TAKE, [self.name], [self.token, self.milliseconds]))

    async def renew(self) -> bool:
        """Whether we still hold it. Raises StoreAway."""
        return bool(await self._store.run(RENEW, [self.name], [self.token, self.milliseconds]))

    async def release(self) -> None:
        with contextlib.suppress(StoreAway):  # it lapses by itself
            await self._store.run(RELEASE, [self.name], [self.token])

    @contextlib.asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """Renews a lease that was taken, and releases it when the block ends."""
        renewing = self._background.every(self.milliseconds / 3000, self.renew)
        try:
            yield
        finally:
            renewing.cancel()
            await self.release()
