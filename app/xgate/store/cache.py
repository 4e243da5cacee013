"""A bounded memory cache before Redis, with one fetch per missing name across all replicas."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import msgspec
from cachetools import FIFOCache

from xgate.model.faults import OverShare, StoreAway
from xgate.store import keys
from xgate.store.leases import Lease
from xgate.store.redis import Script, Store
from xgate.telemetry.context import Context

T = TypeVar("T")

MEMORY_SECONDS = 3  # how long another replica's change can go unseen
# Of JSON. The objects take up to four times that, since one emoji widens a whole string.
MEMORY_BYTES = 2 * 2**20
LEASE_SECONDS = 2
FIRST_POLL, SLOWEST_POLL = 0.01, 0.05

# Answers {entry, state}: the entry will do, the lease to fetch it is ours, or another has it.
FOUND, LEASED, TAKEN = 0, 1, 2
READ_OR_LEASE = Script("""
local stored = redis.call('HMGET', KEYS[1], 'entry', 'until', 'rank')
if stored[1] and tonumber(stored[2]) > tonumber(ARGV[1])
    and tonumber(stored[3]) >= tonumber(ARGV[2]) then
  return {stored[1], 0}
end
return {stored[1] or '', redis.call('SET', KEYS[2], ARGV[3], 'NX', 'PX', ARGV[4]) and 1 or 2}
""")

WRITE = Script("""
local stored = redis.call('HMGET', KEYS[1], 'until', 'rank')
if stored[1] and tonumber(stored[1]) > tonumber(ARGV[1])
    and tonumber(stored[2]) > tonumber(ARGV[3]) then
  return 0
end
redis.call('HSET', KEYS[1], 'until', ARGV[2], 'rank', ARGV[3], 'entry', ARGV[4])
return redis.call('PEXPIRE', KEYS[1], ARGV[5])
""")


class Entry(msgspec.Struct, Generic[T], frozen=True):
    value: T
    at: float  # when it was fetched
    ttl: float  # for how long it is fresh
    rank: int = 0  # a fresh entry is never replaced by one of lower rank
    keep: float = 0  # for how long it is kept, if longer than `ttl`, as the last known copy

    def serves(self, now: float, rank: int) -> bool:
        return now < self.at + self.ttl and self.rank >= rank


# Given the last known entry, if there is one, fetches the next. What it raises is not cached.
Load = Callable[[Entry[T] | None], Awaitable[Entry[T]]]


class _Held(msgspec.Struct, Generic[T]):
    entry: Entry[T]
    size: int
    recheck_at: float


class Cache(Generic[T]):
    """Values of one type. Anything private needs a name from `keys.private_name`.

    With the embedded store, or while Redis is away, memory alone holds the entries.
    """

    def __init__(
        self,
        name: str,
        kind: type[T],
        store: Store,
        context: Context,
        memory_bytes: int = MEMORY_BYTES,
    ) -> None:
        self._name = name
        self._store = store
        self._now = context.now
        self._background = context.background
        self._decoder = msgspec.json.Decoder(Entry[kind])  # type: ignore[valid-type]
        # Small entries count as an equal part of the whole, which bounds their number too.
        self._least_size = memory_bytes // context.settings.cache_max_entries
        self._memory: FIFOCache[str, _Held[T]] = FIFOCache(memory_bytes, lambda held: held.size)
        self._flights: dict[tuple[str, int], asyncio.Task[Entry[T]]] = {}
        self._reads = {
            tier: context.metrics.cache_reads.labels(name, tier)
            for tier in ("memory", "redis", "joined", "miss")
        }

    def peek(
        self, name: str, rank: int = 0, usable: Callable[[T], bool] | None = None
    ) -> Entry[T] | None:
        """A fresh entry of at least this rank, if memory has one."""
        held = self._memory.get(name)
        if held is None or (usable is not None and not usable(held.entry.value)):
            return None
        now = self._now()
        if not held.entry.serves(now, rank) or (now > held.recheck_at and self._shared):
            return None
        self._reads["memory"].inc()
        return held.entry

    async def fetch(
        self, name: str, load: Load[T], tenant: str, *, rank: int = 0, fresh: bool = False
    ) -> Entry[T]:
        """The entry from memory, from Redis, or from one `load` that all who ask now share."""
        if fresh:
            return await self._load(name, load, await self.last_known(name))
        while (entry := self.peek(name, rank)) is None:
            flight = self._flights.get((name, rank))
            if flight is None:
                flight = self._background.start(self._fly(name, load, rank))
                self._flights[name, rank] = flight
            else:
                self._reads["joined"].inc()
            try:
                return await asyncio.shield(flight)  # one caller leaving must not end it for all
            except OverShare as refusal:
                if refusal.tenant == tenant:
                    raise
        return entry

    async def last_known(self, name: str) -> Entry[T] | None:
        """The entry that is still kept, fresh or not."""
        stored = None
        if self._shared:
            with contextlib.suppress(StoreAway):
                stored = await self._store.command("HGET", keys.cached(self._name, name), "entry")
        return self._newest(name, stored)

    async def put(self, name: str, entry: Entry[T]) -> None:
        now = self._now()
        encoded = msgspec.json.encode(entry)
        held = self._memory.get(name)
        if held is None or not held.entry.serves(now, entry.rank + 1):
            self._hold(name, entry, len(encoded))
        if self._shared:
            milliseconds = max(1, int((entry.at + max(entry.ttl, entry.keep) - now) * 1000))
            with contextlib.suppress(StoreAway):
                await self._store.run(
                    WRITE,
                    [keys.cached(self._name, name)],
                    [now, entry.at + entry.ttl, entry.rank, encoded, milliseconds],
                )

    @property
    def _shared(self) -> bool:
        return self._store.durable and not self._store.away

    async def _fly(self, name: str, load: Load[T], rank: int) -> Entry[T]:
        try:
            if self._shared:
                with contextlib.suppress(_Unshared):
                    return await self._read_or_load(name, load, rank)
            return self.peek(name, rank) or await self._load(name, load, self._newest(name, None))
        finally:
            del self._flights[name, rank]

    async def _read_or_load(self, name: str, load: Load[T], rank: int) -> Entry[T]:
        lease_name = keys.cache_lease(self._name, name)
        lease = Lease(self._store, lease_name, LEASE_SECONDS, self._background)
        names = [keys.cached(self._name, name), lease_name]
        pause, tier = FIRST_POLL, "redis"
        while True:
            now = self._now()
            try:
                stored, state = await self._store.run(
                    READ_OR_LEASE, names, [now, rank, lease.token, lease.milliseconds]
                )
            except StoreAway:
                raise _Unshared from None
            known = self._newest(name, stored)
            if known is not None and known.serves(now, rank):
                self._reads[tier].inc()
                if state == LEASED:  # Redis lost, or never got, what memory has
                    await asyncio.gather(self.put(name, known), lease.release())
                return known
            if state != TAKEN:
                async with lease.kept():
                    return await self._load(name, load, known)
            await asyncio.sleep(pause)
            pause, tier = min(pause * 2, SLOWEST_POLL), "joined"

    async def _load(self, name: str, load: Load[T], known: Entry[T] | None) -> Entry[T]:
        self._reads["miss"].inc()
        entry = await load(known)
        await self.put(name, entry)
        return entry

    def _newest(self, name: str, stored: bytes | None) -> Entry[T] | None:
        """The newer of Redis's entry and memory's, if it is still to be kept."""
        held = self._memory.get(name)
        entry = held.entry if held else None
        if stored:
            shared: Entry[T] = self._decoder.decode(stored)
            if entry is None or shared.at >= entry.at:
                entry = shared
                self._hold(name, entry, len(stored))
        if entry is None or self._now() >= entry.at + max(entry.ttl, entry.keep):
            return None
        return entry

    def _hold(self, name: str, entry: Entry[T], size: int) -> None:
        size = min(max(size, self._least_size), int(self._memory.maxsize))
        self._memory[name] = _Held(entry, size, self._now() + MEMORY_SECONDS)


class _Unshared(Exception):
    """Redis went away during a read, so this replica fetches for itself."""
