"""One tenant's approvals. Each change of state and its audit entry are one atomic step.

An approval goes from pending to approved or denied, and from approved to used, which is final.
"""

import asyncio
import secrets

import msgspec

from xgate.model.account import Approval, AuditEntry, Request
from xgate.store import keys
from xgate.store.account import LUA_AUDIT, encode
from xgate.store.redis import Argument, Script, Store

LIFETIME = 15 * 60  # to be approved, and again to be used
MOST_WAITING = 16  # per key, so that one agent cannot bury the others' requests
DOUBT_LASTS = 24 * 3600

# Every script gets these. `doubt` exists while a write like this one may or may not have happened.
_START = (
    LUA_AUDIT
    + """
local approval, log, waiting, doubt = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local entry = ARGV[1]
local state = redis.call('HGET', approval, 'state')
"""
)

ASK = Script(
    _START
    + f"""
local id, request, asker, slot = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local prefix = string.sub(approval, 1, -#id - 1)
local all, own = redis.call('HGETALL', waiting), 0
for i = 1, #all, 2 do
  local other = redis.call('HGET', prefix .. all[i + 1], 'state')
  if other ~= 'pending' and other ~= 'approved' then
    redis.call('HDEL', waiting, all[i])
  elseif all[i] == slot then
    return all[i + 1]
  elseif string.sub(all[i], 1, #asker) == asker then
    own = own + 1
  end
end
if own >= {MOST_WAITING} then return false end
redis.call('HSET', approval, 'state', 'pending', 'request', request,
  'doubted', redis.call('EXISTS', doubt))
redis.call('EXPIRE', approval, {LIFETIME})
redis.call('HSET', waiting, slot, id)
redis.call('EXPIRE', waiting, {2 * LIFETIME})
audit(log, entry)
return id
"""
)

# An approval that has not been used can still be taken back.
DECIDE = Script(
    _START
    + f"""
if state == 'pending' or (state == 'approved' and ARGV[2] == 'denied') then
  redis.call('HSET', approval, 'state', ARGV[2])
  redis.call('EXPIRE', approval, {LIFETIME})
  audit(log, entry)
end
"""
)

SPEND = Script(
    _START
    + f"""
if state ~= 'approved' then return 0 end
redis.call('HSET', approval, 'state', 'used')
redis.call('EXPIRE', approval, {DOUBT_LASTS})
redis.call('SET', doubt, 1, 'EX', {DOUBT_LASTS})
audit(log, entry)
return 1
"""
)

SETTLE = Script(
    _START
    + """
if state and redis.call('HSETNX', approval, 'outcome', ARGV[2]) == 0 then return end
if ARGV[2] ~= 'unknown' then redis.call('DEL', doubt) end
audit(log, entry)
"""
)

# Logged once an approval, so that repeating it cannot push other entries out of the log.
MISUSED = Script(
    _START
    + "if state and redis.call('HSETNX', approval, 'misused', 1) == 1 then audit(log, entry) end"
)


def new_id() -> str:
    return secrets.token_hex(12)


class ApprovalStore:
    """Every method raises StoreAway."""

    def __init__(self, store: Store, tenant: str) -> None:
        self._store, self._tenant = store, tenant

    async def ask(self, request: Request, entry: AuditEntry) -> str | None:
        """Its ID, or that of the same request if one is waiting. None if the key has too many."""
        asker = f"{keys.fingerprint(request.key)}:"
        terms = (request.id, encode(request), asker, asker + _fingerprint(request))
        found = await self._run(ASK, request, entry, *terms)
        return found.decode() if isinstance(found, bytes) else None

    async def decide(self, request: Request, entry: AuditEntry) -> None:
        await self._run(DECIDE, request, entry, entry.event)

    async def spend(self, request: Request, intent: AuditEntry) -> bool:
        """True for one caller only, ever."""
        return bool(await self._run(SPEND, request, intent))

    async def settle(self, request: Request, outcome: AuditEntry) -> None:
        """Safe to repeat."""
        await self._run(SETTLE, request, outcome, outcome.event)

    async def misused(self, request: Request, entry: AuditEntry) -> None:
        await self._run(MISUSED, request, entry)

    async def get(self, approval_id: str) -> Approval | None:
        name = keys.account(self._tenant, f"approval:{approval_id}")
        (request, state, outcome, doubted), seconds = await asyncio.gather(
            self._store.command("HMGET", name, "request", "state", "outcome", "doubted"),
            self._store.command("TTL", name),
        )
        if request is None:
            return None
        return Approval(
            request=msgspec.json.decode(request, type=Request),
            state=state.decode(),
            outcome=outcome and outcome.decode(),
            doubted=doubted == b"1",
            seconds_left=max(0, seconds),
        )

    async def waiting(self) -> list[Approval]:
        """Those that are pending, or approved and not yet used."""
        ids = await self._store.command("HVALS", keys.account(self._tenant, "approvals"))
        found = await asyncio.gather(*(self.get(approval_id.decode()) for approval_id in ids))
        return [each for each in found if each and each.state in ("pending", "approved")]

    async def _run(
        self, script: Script, request: Request, entry: AuditEntry, *terms: Argument
    ) -> object:
        parts = (f"approval:{request.id}", "audit", "approvals", f"doubt:{_fingerprint(request)}")
        names = [keys.account(self._tenant, part) for part in parts]
        return await self._store.run(script, names, [encode(entry), *terms])


def _fingerprint(request: Request) -> str:
    return keys.fingerprint(encode(request.write).decode())
