"""What all replicas share about one account: its pace, its rests, its stop and its audit log."""

import asyncio
import os
import re
import secrets
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from xgate.config.tenants import Account
from xgate.model.account import AuditEntry
from xgate.store import keys
from xgate.store.allowances import REST
from xgate.store.redis import LUA_NOW, Script, Store

Use = Literal["read", "write"]

# How the last visit ended. Any other value says why it failed.
SIGNED_IN, SIGNED_OUT, UNCLEAR = "signed in", "signed out", ""
VISIT_REMEMBERED = 300

_THIS_HOST = re.compile(r"^(?:localhost\.?|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])(?=:|$)")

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
    last_visit: str | None  # a few minutes ago at most


def chrome_of(account: Account) -> str:
    """One name for a Chrome, however it is spelled. To X, all who use it are one account."""
    if account.profile_dir:
        place = os.path.normcase(os.path.realpath(os.path.expanduser(account.profile_dir)))
    else:
        url = urlsplit((account.cdp_url or "").strip())
        host = _THIS_HOST.sub("localhost", url.netloc.rpartition("@")[2].lower())
        host = re.sub(r"\.?(?::(?:80|443))?$|\.(?=:)", "", host)
        # Behind a proxy, the rest of the address may choose between Chromes.
        path = re.sub(r"/(?:devtools/browser|json/version)\b.*", "", url.path).rstrip("/")
        place = f"{host}{path}?{url.query}"
    return f"chrome:{keys.fingerprint(place)}"  # no tenant's name has a colon


async def audit_log(store: Store, tenant: str) -> AsyncIterator[AuditEntry]:
    """Newest first."""
    log, end = keys.account(tenant, "audit"), b"+"
    while page := await store.command("XREVRANGE", log, end, "-", "COUNT", 500):
        for _, (_, entry) in page:
            yield msgspec.json.decode(entry, type=AuditEntry)
        end = b"(" + page[-1][0]


class AccountState:
    """The audit log is the tenant's, and all else the Chrome's. Every method raises StoreAway."""

    def __init__(self, store: Store, tenant: str, account: Account) -> None:
        self._store, self._tenant, self.chrome = store, tenant, chrome_of(account)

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
        names = self._names("stop", "audit", "visit")
        reason = await self._store.run(RESUME, names, [encode(entry)])
        return reason.decode() if reason else None

    async def visited(self, ending: str) -> None:
        await self._store.command("SET", *self._names("visit"), ending, "EX", VISIT_REMEMBERED)

    async def known(self) -> Known:
        names = self._names("stop", "rest:read", "rest:write", "visit")
        values = await asyncio.gather(*(self._store.command("GET", name) for name in names))
        return Known(*(value.decode() if value else None for value in values))

    def _names(self, *parts: str) -> list[str]:
        return [
            keys.account(self._tenant if part == "audit" else self.chrome, part) for part in parts
        ]
