"""Sign-in's records and limits. All of them expire, and every method may raise StoreAway."""

import math
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote

import msgspec

from xgate.config.rates import Bucket
from xgate.config.tenants import digest_of
from xgate.model.faults import RateLimited
from xgate.model.grant import Grant, Person
from xgate.store import keys
from xgate.store.buckets import LUA_BUCKETS
from xgate.store.redis import LUA_NOW, Script, Store

T = TypeVar("T")

# Takes ARGV[1] tokens from every bucket or from none; ARGV[2] lists their sizes and rates.
# Answers the milliseconds to wait, or 0.
DRAW = Script(
    LUA_BUCKETS
    + """
local cost, buckets, levels, wait = tonumber(ARGV[1]), cjson.decode(ARGV[2]), {}, 0
for i, bucket in ipairs(buckets) do
  levels[i] = level(KEYS[i], bucket[1], bucket[2])
  wait = math.max(wait, milliseconds_until(cost, levels[i], bucket[2]))
end
if wait > 0 then return wait end
for i, bucket in ipairs(buckets) do
  set_level(KEYS[i], math.min(bucket[1], levels[i] - cost), bucket[1], bucket[2])
end
return 0
"""
)

# Lists ARGV[1] for ARGV[2] seconds, and drops those whose time is up.
LIST_FOR = Script(
    LUA_NOW
    + """
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, math.floor(now))
redis.call('ZADD', KEYS[1], math.ceil(now + ARGV[2]), ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
)


class Records(Generic[T]):
    """Records of one kind. Only a digest of each name is stored, since most names are secrets."""

    def __init__(self, store: Store, kind: str, shape: type[T]) -> None:
        self._store = store
        self._kind = kind
        self._decode = msgspec.json.Decoder(shape).decode

    async def put(self, name: str, record: T, seconds: float) -> None:
        await self._set(name, record, seconds)

    async def put_first(self, name: str, record: T, seconds: float) -> bool:
        """False, and nothing is written, if the name is taken."""
        return await self._set(name, record, seconds, "NX")

    async def get(self, name: str) -> T | None:
        stored = await self._store.command("GET", self._key(name))
        return None if stored is None else self._decode(stored)

    async def keep(self, name: str, seconds: float) -> None:
        """Changes when a record expires. One that was deleted meanwhile stays deleted."""
        await self._store.command("EXPIRE", self._key(name), math.ceil(seconds))

    async def delete(self, name: str) -> bool:
        """True for only one of those who delete a record."""
        return bool(await self._store.command("DEL", self._key(name)))

    async def _set(self, name: str, record: T, seconds: float, *options: str) -> bool:
        key, value, life = self._key(name), msgspec.json.encode(record), math.ceil(seconds)
        return await self._store.command("SET", key, value, "EX", life, *options) is not None

    def _key(self, name: str) -> str:
        return keys.sign_in(self._kind, digest_of(name.encode()))


class Limit(NamedTuple):
    what: str  # plural, as in "Too many registrations."
    each: Bucket
    overall: Bucket | None = None


class Attempts:
    """Limits, over all replicas, on what can be done without a key."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def take(self, limit: Limit, who: str) -> None:
        """Raises RateLimited."""
        if wait := await self._draw(limit, who, 1):
            raise RateLimited(f"Too many {limit.what}.", wait / 1000)

    async def give_back(self, limit: Limit, who: str) -> None:
        await self._draw(limit, who, -1)

    async def _draw(self, limit: Limit, who: str, cost: int) -> int:
        kind = f"limit:{limit.what.replace(' ', '-')}"
        buckets = {keys.sign_in(kind, keys.fingerprint(who)): limit.each}
        if limit.overall:
            buckets[keys.sign_in(kind, "all")] = limit.overall
        sizes = msgspec.json.encode(list(buckets.values()))
        return int(await self._store.run(DRAW, list(buckets), [cost, sizes]))


async def list_company_grant(store: Store, grant: Grant, person: Person, seconds: int) -> None:
    entry = f"{grant.id} {person.name}"
    await store.run(LIST_FOR, [keys.company_grants(grant.tenant)], [entry, seconds])


async def company_grants(store: Store, tenant: str, person: str | None = None) -> list[str]:
    """The IDs to mark as revoked for a tenant or one of its people, who have no key to mark."""
    listed = await store.command("ZRANGE", keys.company_grants(tenant), 0, -1)
    entries = (entry.decode().partition(" ") for entry in listed)
    return [grant_id for grant_id, _, name in entries if person is None or _names(person, name)]


def _names(typed: str, name: str) -> bool:
    """In any letter case, and with or without the name's escapes and its #SUBJECT."""
    spellings = (name, name.rpartition("#")[0] or name)
    return unquote(typed).lower() in (unquote(spelling).lower() for spelling in spellings)
