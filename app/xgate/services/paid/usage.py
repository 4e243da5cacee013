"""Who called what, and how each tenant stands against its caps."""

import asyncio
import contextlib
import itertools
import secrets
from collections import Counter, defaultdict
from contextvars import ContextVar

from xgate.config.tenants import Caller, Tenant
from xgate.model.faults import StoreAway
from xgate.model.money import SERVICES, Service, to_usd
from xgate.model.record import Record
from xgate.services.directory import Directory
from xgate.store.ledger import Ledger, cap_of, month_of
from xgate.telemetry.context import Context

FLUSH_EVERY = 1
FLUSH_AT_ONCE = 50  # tenants; a thousand in one trip would hold every call up
GAUGES_EVERY = 5


class Budget(Record, frozen=True, kw_only=True):
    spent_usd: float
    held_usd: float  # for calls in flight
    monthly_usd: float | None = None


class Spend(Record, frozen=True, kw_only=True):
    month: str
    grok: Budget | None = None
    x_api: Budget | None = None
    key: Budget  # the caller's own, over both services


class Usage:
    """Calls are counted in memory and flushed in the background, so no call waits for Redis."""

    def __init__(self, ledger: Ledger, directory: Directory, context: Context) -> None:
        self._ledger = ledger
        self._directory = directory
        self._now = context.now
        # The tool being served, for spending that happens deep inside a read.
        self.tool: ContextVar[str] = ContextVar("tool", default="other")
        self._counting = context.settings.redis_url is not None  # else nothing could read them
        self._calls: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        self._unsent: dict[tuple[str, str], Counter[tuple[str, str]]] = {}  # by tenant and month
        self._writer, self._batch = secrets.token_hex(8), 0
        self._flushing = asyncio.Lock()

        labels = "tenant service"
        self._spent = context.metrics.gauge("budget_spent_usd", "Dollars spent this month.", labels)
        self._cap = context.metrics.gauge("budget_cap_usd", "This month's cap, in dollars.", labels)
        context.background.every(FLUSH_EVERY, self.flush)
        context.background.every(GAUGES_EVERY, self.refresh_gauges)

    def count(self, caller: Caller, tool: str) -> None:
        if self._counting:
            self._calls[caller.tenant, caller.key, tool] += 1
        if caller.setup.x_api is not None:
            self.tool.set(tool)

    async def flush(self) -> None:
        async with self._flushing:
            month = month_of(self._now())
            with contextlib.suppress(StoreAway):
                await self._send()  # a batch that failed goes again, under its own number
                calls, self._calls = self._calls, defaultdict(int)
                self._batch += 1
                for (tenant, key, tool), count in calls.items():
                    self._unsent.setdefault((tenant, month), Counter())[key, tool] = count
                await self._send()

    async def spend(self, caller: Caller) -> Spend | None:
        """None for a tenant with nothing to pay for. Raises StoreAway."""
        services = _paid_services(caller.setup)
        if not services:
            return None
        month = month_of(self._now())
        statement = await self._ledger.statement(caller.tenant, month)

        def budget(field: str, cap: float | None) -> Budget:
            spent, held = to_usd(statement.spent[field]), to_usd(statement.held[field])
            return Budget(spent_usd=spent, held_usd=held, monthly_usd=cap)

        budgets = {s: budget(f"service:{s}", cap_of(caller.setup, s)) for s in services}
        own = budget(f"key:{caller.key}", caller.monthly_usd)
        return Spend(month=month, grok=budgets.get("grok"), x_api=budgets.get("x_api"), key=own)

    async def refresh_gauges(self) -> None:
        tenants = {n: t for n, t in self._directory.tenants.by_name.items() if _paid_services(t)}
        month = month_of(self._now())
        statements = await asyncio.gather(*(self._ledger.statement(n, month) for n in tenants))
        self._spent.clear()
        self._cap.clear()
        for (name, tenant), statement in zip(tenants.items(), statements, strict=True):
            for service in _paid_services(tenant):
                self._ledger.spend_counter.labels(name, service)  # so the first spend is a rise
                self._spent.labels(name, service).set(to_usd(statement.spent[f"service:{service}"]))
                if (cap := cap_of(tenant, service)) is not None:
                    self._cap.labels(name, service).set(cap)

    async def _send(self) -> None:
        while some := list(itertools.islice(self._unsent.items(), FLUSH_AT_ONCE)):
            await asyncio.gather(
                *(
                    self._ledger.count_calls(tenant, month, self._writer, self._batch, calls)
                    for (tenant, month), calls in some
                )
            )
            for sent, _ in some:
                del self._unsent[sent]


def _paid_services(tenant: Tenant) -> list[Service]:
    return [service for service in SERVICES if getattr(tenant, service) is not None]
