"""What all replicas share about one account: its pace, its rests, its stop and its audit log."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

import msgspec

from xgate.model.account import AuditEntry
from xgate.store import keys
from xgate.store.allowances import REST
from xgate.store.redis import LUA_NOW, Script, Store

Use = Literal["read", "write"]

LOGIN_REMEMBERED = 300

# For scripts that change something and log it in one step.
LUA_AUDIT = """
local function audit(log, entry)
  redis.call('XADD', log, 'MAXLEN', '~', 100000, '*', 'entry', entry)
end
"""

# A rolling window, not a bucket: X counts what an account did lately, whatever came before.
PACE = Script(
    LUA_NOW
    + """
local stop, window, gap = KEYS[1], KEYS[2], KEYS[3]
local most, seconds, gap_ms = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])

local reason = redis.call('GET', stop)
if reason then return {'stopped', 0, reason} end
for i = 4, #KEYS do
  local left = redis.call('PTTL', KEYS[i])
  if left > 0 then return {'resting', left, redis.call('GET', KEYS[i])} end
end

redis.call('ZREMRANGEBYSCORE', window, '-inf', now - seconds)
if redis.call('ZCARD', window) >= most then
  local oldest = redis.call('ZRANGE', window, -most, -most, 'WITHSCORES')[2]
  return {'spent', math.ceil((oldest + seconds - now) * 1000), ''}
end
redis.call('ZADD', window, now, ARGV[4])
redis.call('EXPIRE', window, seconds)

if gap_ms == 0 then return {'go', 0, ''} end
local wait = math.max(0, redis.call('PTTL', gap))
redis.call('SET', gap, 1, 'PX', math.min(wait, gap_ms) + gap_ms)
return {'go', wait, ''}
"""
)

STOP = Script(
    LUA_AUDIT + "if redis.call('SET', KEYS[1], ARGV[1], 'NX') then audit(KEYS[2], ARGV[2]) end"
)

RESUME = Script(
    LUA_AUDIT
    + """
local reason = redis.call('GET', KEYS[1])
if reason then
  redis.call('DEL', KEYS[1], KEYS[3])
  audit(KEYS[2], ARGV[1])
end
return reason
"""
)

encode = msgspec.json.encode


class Turn(NamedTuple):
    verdict: str  # go, spent, resting or stopped
    seconds: float  # to wait
    reason: str


class Known(NamedTuple):
    stopped: str | None  # why
    resting: str | None  # why
    writes_resting: str | None
    signed_in: bool | None  # as last seen, a few minutes ago at most


class AccountState:
    """The audit log is `tenant`'s, and all else `keeper`'s. Every method raises StoreAway."""

    def __init__(self, store: Store, tenant: str, keeper: str) -> None:
        self._store, self._tenant, self._keeper = store, tenant, keeper

    async def take_turn(self, use: Use, most: int, window: int, gap: float) -> Turn:
        """Counts one request to X, unless `most` were made in the last `window` seconds."""
        rests = ("rest:read", "rest:write") if use == "write" else ("rest:read",)
        names = self._names("stop", f"pace:{use}", "gap", *rests)
        terms = (most, window, int(gap * 1000), secrets.token_hex(8))
        verdict, milliseconds, reason = await self._store.run(PACE, names, terms)
        return Turn(verdict.decode(), milliseconds / 1000, reason.decode())

    async def rest(self, use: Use, seconds: float, why: str) -> None:
        """A rest from reading is one from writing too, since a write reads its page."""
        await self._store.run(REST, self._names(f"rest:{use}"), [why, max(1, int(seconds * 1000))])

    async def stop(self, entry: AuditEntry) -> None:
        await self._store.run(
            STOP, self._names("stop", "audit"), [entry.reason or "", encode(entry)]
        )

    async def resume(self, entry: AuditEntry) -> str | None:
        """Why the account had been stopped, or None if it had not."""
        names = self._names("stop", "audit", "login")
        reason = await self._store.run(RESUME, names, [encode(entry)])
        return reason.decode() if reason else None

    async def saw_login(self, signed_in: bool) -> None:
        await self._store.command(
            "SET", *self._names("login"), int(signed_in), "EX", LOGIN_REMEMBERED
        )

    async def known(self) -> Known:
        names = self._names("stop", "rest:read", "rest:write", "login")
        values = await asyncio.gather(*(self._store.command("GET", name) for name in names))
        stop, rest, write_rest, login = (value and value.decode() for value in values)
        return Known(stop, rest, write_rest, None if login is None else login == "1")

    async def audit_log(self) -> AsyncIterator[AuditEntry]:
        """Newest first."""
        (log,), end = self._names("audit"), b"+"
        while page := await self._store.command("XREVRANGE", log, end, "-", "COUNT", 500):
            for _, (_, entry) in page:
                yield msgspec.json.decode(entry, type=AuditEntry)
            end = b"(" + page[-1][0]

    def _names(self, *parts: str) -> list[str]:
        return [
            keys.account(self._tenant if part == "audit" else self._keeper, part) for part in parts
        ]
