"""Admits calls: the revocation marks and the tenant's and key's buckets, in one script run."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterable

import msgspec
from cachetools import TTLCache

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, RateLimited, StoreAway, Unauthorized
from xgate.store import keys
from xgate.store.batching import Batcher
from xgate.store.buckets import LUA_BUCKETS
from xgate.store.redis import Script, Store
from xgate.telemetry.context import Context

REVOKED_SECONDS = 24 * 3600
REVOKED = -1

# ARGV[1] lists {calls, marks, buckets} for each caller; KEYS has each caller's marks, then their
# buckets. Answers {calls admitted, which bucket ran out, milliseconds to wait} for each.
ADMIT = Script(
    LUA_BUCKETS
    + """
local answers, used = {}, 0
for _, caller in ipairs(cjson.decode(ARGV[1])) do
  local admitted, marks, buckets = caller[1], caller[2], caller[3]
  local empty, wait, levels = 0, 0, {}
  for i = 1, marks do
    if redis.call('EXISTS', KEYS[used + i]) == 1 then admitted = -1 end
  end
  used = used + marks
  if admitted > 0 then
    for i, bucket in ipairs(buckets) do
      levels[i] = level(KEYS[used + i], bucket[1], bucket[2])
      admitted = math.min(admitted, math.floor(levels[i]))
    end
    for i, bucket in ipairs(buckets) do
      local left = levels[i] - admitted
      if admitted > 0 then set_level(KEYS[used + i], left, bucket[1], bucket[2]) end
      local next_token = milliseconds_until(1, left, bucket[2])
      if next_token > wait then empty, wait = i, next_token end
    end
  end
  used = used + #buckets
  answers[#answers + 1] = {admitted, empty, wait}
end
return answers
"""
)


class Admission:
    """While Redis is away the same script runs on `standby`, so each replica limits alone."""

    def __init__(self, store: Store, standby: Store, context: Context) -> None:
        self._store = store
        self._standby = standby
        self._limited = context.metrics.limited
        self._batcher: Batcher[tuple[Caller, int], None] = Batcher(self._decide, context.background)
        # Remembered here too, so that an outage cannot bring a revoked key back.
        self._revoked: TTLCache[tuple[str, ...], bool] = TTLCache(
            10_000, REVOKED_SECONDS, context.now
        )

    def admit(self, caller: Caller) -> Awaitable[None]:
        """Takes one token. Raises RateLimited, or Unauthorized for a revoked caller."""
        return self._batcher.ask((caller, 1))

    def confirm(self, caller: Caller) -> Awaitable[None]:
        """Takes no token. Raises Unauthorized for a revoked caller."""
        return self._batcher.ask((caller, 0))

    async def _decide(self, requests: list[tuple[Caller, int]]) -> list[Fault | None]:
        counts = Counter(requests)
        names: list[str] = []
        asked = []
        for (caller, cost), count in counts.items():
            names += map(keys.revoked, caller.credentials)
            buckets = []
            if caller.tenant_bucket:
                names.append(keys.tenant_bucket(caller.tenant))
                buckets.append(caller.tenant_bucket)
            if caller.key_bucket:
                names.append(keys.key_bucket(caller.tenant, caller.key))
                buckets.append(caller.key_bucket)
            asked.append((cost * count, len(caller.credentials), buckets))

        arguments = [msgspec.json.encode(asked)]
        try:
            answers = await self._store.run(ADMIT, names, arguments)
        except StoreAway:
            answers = await self._standby.run(ADMIT, names, arguments)
            for (caller, _), answer in zip(counts, answers, strict=True):
                # A grant's first credential is its key, which may have been seen revoked alone.
                if caller.credentials in self._revoked or caller.credentials[:1] in self._revoked:
                    answer[0] = REVOKED

        answer_to = dict(zip(counts, answers, strict=True))
        verdicts: list[Fault | None] = []
        for request in requests:
            answer = answer_to[request]
            if answer[0] >= request[1]:
                answer[0] -= request[1]
                verdicts.append(None)
            else:
                verdicts.append(self._refusal(request[0], *answer))
        return verdicts

    def _refusal(self, caller: Caller, admitted: int, empty: int, wait: int) -> Fault:
        if admitted == REVOKED:
            self._revoked[caller.credentials] = True
            return Unauthorized("This key or sign-in has been revoked. Ask the gateway's operator.")
        whose = "tenant" if empty == 1 else "key"
        self._limited.labels(whose).inc()
        return RateLimited(f"This {whose} is over its call limit.", wait / 1000)


async def mark_revoked(store: Store, digests: Iterable[str]) -> None:
    """Shuts these credentials out on every replica at once. Raises StoreAway."""
    marks = [store.command("SET", keys.revoked(d), 1, "EX", REVOKED_SECONDS) for d in digests]
    await asyncio.gather(*marks)
