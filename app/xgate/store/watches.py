"""A key's watches in Redis. A write succeeds only if nobody else has written since the read."""

from typing import NamedTuple

from xgate.store import keys
from xgate.store.redis import Script, Store

MOST_WATCHES = 100

# A watch's summary differs at each write, so it serves as the version too.
READ = Script("""
return {redis.call('HGET', KEYS[1], ARGV[1]) or '', redis.call('HGET', KEYS[2], ARGV[1]) or ''}
""")

WRITE = Script("""
local summary = redis.call('HGET', KEYS[1], ARGV[1]) or ''
if summary == ARGV[3] then return 1 end
if summary ~= ARGV[2] then return 0 end
if summary == '' and redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[5]) then return -1 end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[4])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
""")

DELETE = Script("""
redis.call('HDEL', KEYS[2], ARGV[1])
return redis.call('HDEL', KEYS[1], ARGV[1])
""")


class TooManyWatches(Exception):
    pass


class Stored(NamedTuple):
    """Both are empty when there is no such watch."""

    summary: bytes
    state: bytes


class WatchStore:
    """Every method raises StoreAway."""

    def __init__(self, store: Store, tenant: str, key: str) -> None:
        self._store = store
        self._names = [keys.watches(tenant, key, part) for part in ("summaries", "states")]

    async def read(self, name: str) -> Stored:
        return Stored(*await self._store.run(READ, self._names, [name]))

    async def write(self, name: str, read: Stored, new: Stored) -> bool:
        """Whether it was written. Raises TooManyWatches."""
        arguments = (name, read.summary, new.summary, new.state, MOST_WATCHES)
        written = await self._store.run(WRITE, self._names, arguments)
        if written < 0:
            raise TooManyWatches
        return bool(written)

    async def delete(self, name: str) -> bool:
        return bool(await self._store.run(DELETE, self._names, [name]))

    async def summaries(self) -> list[bytes]:
        return list(await self._store.command("HVALS", self._names[0]))
