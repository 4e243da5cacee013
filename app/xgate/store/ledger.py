"""What each tenant has spent, by month.

A reservation is charged in full at once, and settling corrects it to the real cost. So one whose
replica died needs no cleaning up: it has already been counted.

A month is one hash, with the fields `service:NAME`, `key:NAME`, `ticks:TOOL:KEY` and
`calls:TOOL:KEY`. Open reservations are a sorted set, scored by when they lapse.
"""

import asyncio
import contextlib
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from xgate.config.tenants import Caller, Tenant
from xgate.model.faults import BudgetExhausted, Fault, RateLimited, StoreAway
from xgate.model.money import SERVICE_NAMES, SERVICES, Service, dollars, to_ticks, to_usd
from xgate.store import keys
from xgate.store.redis import LUA_NOW, Script, Store
from xgate.store.retries import Retries
from xgate.telemetry.context import Context

MOST_GROK_RUNS = 4  # a run's cost is known only afterwards, so this bounds the overshoot
LAPSE_SECONDS = 8
RENEW_EVERY = 2
KEPT_SECONDS = 400 * 24 * 3600
NO_LIMIT = -1
ADMITTED, TENANT_CAP, KEY_CAP, TOO_MANY = 0, 1, 2, 3

# Amounts reach HINCRBY as the strings they came in, since Lua would write 1e+15.
RESERVE = Script(
    LUA_NOW
    + """
local month, open, void = KEYS[1], KEYS[2], KEYS[3]
local entry, ticks, most_open = ARGV[1], ARGV[5], tonumber(ARGV[8])
if redis.call('ZSCORE', open, entry) or redis.call('EXISTS', void) == 1 then return {0, 0} end

for whose = 1, 2 do
  local used, cap = redis.call('HGET', month, ARGV[1 + whose]) or '0', tonumber(ARGV[5 + whose])
  if cap >= 0 and tonumber(used) + tonumber(ticks) > cap then return {whose, used} end
end
if most_open >= 0 and redis.call('ZCOUNT', open, now, '+inf') >= most_open then return {3, 0} end

for field = 2, 4 do redis.call('HINCRBY', month, ARGV[field], ticks) end
redis.call('EXPIRE', month, ARGV[10])
-- A lapsed entry stays for a week, in case its replica was only cut off and can still settle it.
redis.call('ZREMRANGEBYSCORE', open, '-inf', now - 7 * 86400)
redis.call('ZADD', open, now + tonumber(ARGV[9]), entry)
redis.call('EXPIRE', open, 7 * 86400)
return {0, 0}
"""
)

RENEW = Script(LUA_NOW + "redis.call('ZADD', KEYS[1], 'XX', now + tonumber(ARGV[2]), ARGV[1])")

# The void mark stops a reservation that was given up on, and that Redis has yet to see.
SETTLE = Script("""
if redis.call('ZREM', KEYS[2], ARGV[1]) == 0 then
  redis.call('SET', KEYS[3], 1, 'EX', 3600)
  return
end
for field = 2, 4 do redis.call('HINCRBY', KEYS[1], ARGV[field], ARGV[5]) end
""")

READ = Script(
    LUA_NOW
    + """
local answer = {redis.call('HGETALL', KEYS[1])}
for i = 2, #KEYS do answer[i] = redis.call('ZRANGEBYSCORE', KEYS[i], now, '+inf') end
return answer
"""
)

# Each writer numbers its batches, so that one sent twice counts once.
COUNT = Script("""
if tonumber(redis.call('GET', KEYS[2]) or 0) >= tonumber(ARGV[1]) then return end
redis.call('SET', KEYS[2], ARGV[1], 'EX', 86400)
for i = 3, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1]) end
redis.call('EXPIRE', KEYS[1], ARGV[2])
""")


class _Entry(msgspec.Struct, frozen=True, array_like=True):
    id: str
    month: str
    service: Service
    key: str
    tool: str
    ticks: int

    @property
    def fields(self) -> tuple[str, str, str]:
        return f"service:{self.service}", f"key:{self.key}", f"ticks:{self.tool}:{self.key}"


@dataclass
class Reservation:
    ticks: int  # what it will be settled at: the whole reserve, unless the real cost is set


@dataclass(frozen=True)
class Statement:
    """One tenant's month. What is spent leaves out what is held for calls in flight."""

    spent: Counter[str]
    held: Counter[str]

    def rows(self) -> list[tuple[str, str, int, int]]:
        """Key, tool, calls and ticks."""
        named = (field.split(":", 2) for field, amount in self.spent.items() if amount)
        pairs = sorted({(parts[2], parts[1]) for parts in named if parts[0] in ("calls", "ticks")})
        return [
            (key, tool, self.spent[f"calls:{tool}:{key}"], self.spent[f"ticks:{tool}:{key}"])
            for key, tool in pairs
        ]


def cap_of(tenant: Tenant, service: Service) -> float | None:
    """The dollars a month that the tenant may spend on `service`, if there is a limit."""
    table = tenant.grok if service == "grok" else tenant.x_api
    return table.monthly_usd if table else None


def month_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m}"


class Ledger:
    def __init__(self, store: Store, retries: Retries, context: Context) -> None:
        self._store = store
        self._retries = retries
        self._context = context
        self.spend_counter = context.metrics.counter(
            "spend_usd", "Dollars that this replica has settled.", "tenant service"
        )

    @contextlib.asynccontextmanager
    async def reserved(
        self, caller: Caller, service: Service, tool: str, ticks: int
    ) -> AsyncIterator[Reservation]:
        """Holds `ticks` for the block, and settles when it ends.

        Raises BudgetExhausted, RateLimited or StoreAway, and then nothing is spent.
        """
        if self._store.away:
            raise StoreAway
        month = month_of(self._context.now())
        entry = _Entry(secrets.token_hex(8), month, service, caller.key, tool, ticks)
        encoded = msgspec.json.encode(entry)
        open_name = keys.reservations(caller.tenant, service)
        names = [keys.usage(caller.tenant, month), open_name, keys.void(caller.tenant, entry.id)]
        reservation = Reservation(0)

        async def settle() -> None:
            await self._store.run(
                SETTLE, names, [encoded, *entry.fields, reservation.ticks - ticks]
            )

        caps = [_cap(cap_of(caller.setup, service)), _cap(caller.monthly_usd)]
        most_open = MOST_GROK_RUNS if service == "grok" else NO_LIMIT
        terms = [ticks, *caps, most_open, LAPSE_SECONDS, KEPT_SECONDS]
        try:
            verdict, used = await self._store.run(RESERVE, names, [encoded, *entry.fields, *terms])
        except (StoreAway, asyncio.CancelledError):
            self._retries.later(settle)  # it may have been made all the same
            raise
        if verdict != ADMITTED:
            raise _refusal(verdict, service, int(used), ticks, caps)

        reservation.ticks = ticks
        renewing = self._context.background.every(
            RENEW_EVERY, lambda: self._store.run(RENEW, [open_name], [encoded, LAPSE_SECONDS])
        )
        try:
            yield reservation
        finally:
            renewing.cancel()
            self.spend_counter.labels(caller.tenant, service).inc(to_usd(reservation.ticks))
            await self._retries.land(settle)

    async def count_calls(
        self, tenant: str, month: str, writer: str, batch: int, calls: Mapping[tuple[str, str], int]
    ) -> None:
        """Adds calls, by key and tool. Safe to repeat until the writer sends its next batch."""
        names = [keys.usage(tenant, month), keys.usage_writer(tenant, month, writer)]
        counts: list[str | int] = []
        for (key, tool), count in calls.items():
            counts += [f"calls:{tool}:{key}", count]
        await self._store.run(COUNT, names, [batch, KEPT_SECONDS, *counts])

    async def statement(self, tenant: str, month: str) -> Statement:
        names = [keys.usage(tenant, month), *(keys.reservations(tenant, s) for s in SERVICES)]
        flat, *open_sets = await self._store.run(READ, names)
        spent = Counter({f.decode(): int(n) for f, n in zip(flat[::2], flat[1::2], strict=True)})
        held: Counter[str] = Counter()
        for encoded in (member for members in open_sets for member in members):
            entry = msgspec.json.decode(encoded, type=_Entry)
            if entry.month == month:
                held.update(dict.fromkeys(entry.fields, entry.ticks))
        spent.subtract(held)
        return Statement(spent, held)

    async def tenants_with_usage(self, month: str) -> list[str]:
        """Tenants that have since been removed are among them."""
        pattern = keys.usage("*", month)
        before, after = pattern.split("*")
        found: set[str] = set()
        cursor = b"0"
        while True:
            cursor, names = await self._store.command(
                "SCAN", cursor, "MATCH", pattern, "COUNT", 5000
            )
            found.update(name.decode().removeprefix(before).removesuffix(after) for name in names)
            if int(cursor) == 0:
                return sorted(found)


def _cap(usd: float | None) -> int:
    return NO_LIMIT if usd is None else to_ticks(usd)


def _refusal(verdict: int, service: Service, used: int, ticks: int, caps: list[int]) -> Fault:
    if verdict == TOO_MANY:
        return RateLimited(f"This tenant has {MOST_GROK_RUNS} Grok runs in flight already.", 10)
    whose = f"tenant's {SERVICE_NAMES[service]}" if verdict == TENANT_CAP else "key's"
    if ticks > (cap := caps[verdict - 1]):
        lower = " or lower reserve_usd" if service == "grok" else ""
        return BudgetExhausted(
            f"This {whose} cap is {dollars(cap)} a month, less than the {dollars(ticks)} that this "
            f"call must hold. Waiting will not help: the operator must raise the cap{lower}."
        )
    return BudgetExhausted(
        f"This {whose} cap is {dollars(cap)} a month. {dollars(used)} is spent or "
        f"held by calls in flight, and this call must hold {dollars(ticks)}. The cap renews on "
        "the 1st (UTC), or the gateway's operator can raise it."
    )
