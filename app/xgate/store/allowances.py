"""How much all replicas together may ask of a source: its bucket, fair shares and rests."""

import asyncio
import contextlib
from collections.abc import Callable

from xgate.config.rates import Bucket
from xgate.model.faults import OverShare, RateLimited, SourceResting, StoreAway
from xgate.store import keys
from xgate.store.buckets import LUA_BUCKETS
from xgate.store.redis import Script, Store
from xgate.telemetry.context import Context

STANDBY_PART = 0.25  # of each allowance, for a replica that cannot see what the others use
RESTING, SPENT, OVER_SHARE = 1, 2, 3

# A tenant's share is a bucket of its own: the source's, divided by the tenants that drew lately.
# It is charged on every draw, but binds only while the source's bucket is below half.
DRAW = Script(
    LUA_BUCKETS
    + """
local rest, bucket, active, share = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local size, per_second = tonumber(ARGV[1]), tonumber(ARGV[2])
local kept_back = size * tonumber(ARGV[3])
local tenant, fewest_tenants = ARGV[4], tonumber(ARGV[5])

local resting = redis.call('PTTL', rest)
if resting > 0 then return {1, resting, redis.call('GET', rest)} end

local lately = math.ceil(2 * size / per_second)
redis.call('ZREMRANGEBYSCORE', active, '-inf', math.floor(now) - lately)
redis.call('ZADD', active, math.ceil(now), tenant)
redis.call('EXPIRE', active, lately)

local tokens = level(bucket, size, per_second)
local needed = math.min(size, 1 + kept_back)
if tokens < needed then return {2, milliseconds_until(needed, tokens, per_second)} end

local tenants = math.max(fewest_tenants, redis.call('ZCARD', active))
local usable = size - kept_back
local share_size, share_rate = math.max(1, usable / tenants), per_second / tenants
local share_left = level(share, share_size, share_rate)
if tenants > 1 and share_left < 1 and tokens - kept_back < usable / 2 then
  return {3, milliseconds_until(1, share_left, share_rate)}
end

set_level(bucket, tokens - 1, size, per_second)
set_level(share, math.max(0, share_left - 1), share_size, share_rate)
return {0, 0}
"""
)

REST = Script("""
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end
""")


class Allowances:
    def __init__(
        self, store: Store, standby: Store, tenant_count: Callable[[], int], context: Context
    ) -> None:
        self._store = store
        self._standby = standby
        self._tenant_count = tenant_count
        self._context = context
        self._rests: dict[str, tuple[float, str]] = {}  # until when, and why

    async def draw(
        self, source: str, bucket: Bucket, tenant: str, leave: float = 0, private: bool = False
    ) -> None:
        """Takes one request's token, unless that would dip into the part to `leave` for others.

        Raises SourceResting while the source rests, and RateLimited.
        """
        if rest := self._known_rest(source):
            raise SourceResting(*rest)
        names = [keys.source_state(source, p) for p in ("rest", "bucket", "active", f"of:{tenant}")]
        # With a second tenant in the file, half stays for it even before its first call.
        terms = (leave, tenant, 1 if private else min(2, self._tenant_count()))
        try:
            answer = await self._store.run(DRAW, names, (*bucket, *terms))
        except StoreAway:
            part = Bucket(max(1, bucket.size * STANDBY_PART), bucket.per_second * STANDBY_PART)
            answer = await self._standby.run(DRAW, names, (*part, *terms))

        verdict, seconds = answer[0], answer[1] / 1000
        if verdict == RESTING:
            self._rests[source] = (self._context.now() + seconds, answer[2].decode())
            raise SourceResting(seconds, answer[2].decode())
        if verdict == SPENT:
            self._context.metrics.limited.labels("source").inc()
            raise RateLimited(f"The gateway's allowance for {source} is used up.", seconds)
        if verdict == OVER_SHARE:
            self._context.metrics.limited.labels("share").inc()
            raise OverShare(source, tenant, seconds)

    async def rest(self, source: str, seconds: float, why: str) -> bool:
        """Stops every replica from asking `source`, and says whether that is news to this one."""
        news = self._known_rest(source) is None
        until = self._context.now() + seconds
        self._rests[source] = max(self._rests.get(source, (0, "")), (until, why))
        with contextlib.suppress(StoreAway):
            name = keys.source_state(source, "rest")
            await self._store.run(REST, [name], [why, int(seconds * 1000)])
        return news

    async def resting(self, source: str) -> tuple[float, str] | None:
        """For how many more seconds the source rests, and why."""
        with contextlib.suppress(StoreAway):
            name = keys.source_state(source, "rest")
            left, reason = self._store.command("PTTL", name), self._store.command("GET", name)
            milliseconds, stored = await asyncio.gather(left, reason)
            if stored is not None and milliseconds > 0:
                return milliseconds / 1000, stored.decode()
        return self._known_rest(source)

    def _known_rest(self, source: str) -> tuple[float, str] | None:
        until, why = self._rests.get(source, (0, ""))
        seconds = until - self._context.now()
        return (seconds, why) if seconds > 0 else None
