"""status: what this caller can do, and how the sources are. It shows nothing of other tenants."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta

from xgate.config.rates import Bucket
from xgate.config.tenants import Caller
from xgate.config.version import version
from xgate.model.check import Check
from xgate.model.record import Record
from xgate.services.health import check_store
from xgate.services.probes import Probes
from xgate.store.redis import Store
from xgate.telemetry.context import Context
from xgate.tools.dispatcher import TENANT_IN_FLIGHT
from xgate.tools.table import AnyTool, Arguments, Call, Tool

# A feature's part of the result, given the caller and `live`: values for the last fields of
# Status, by name, or {} for a caller without the feature. It raises nothing, even without Redis.
Section = Callable[[Caller, bool], Awaitable[Mapping[str, Any]]]


class GetStatus(Arguments, frozen=True):
    live: Annotated[bool, Meta(description="Test each source now")] = False


class Limit(Record, frozen=True):
    rate: str
    burst: int


class Limits(Record, frozen=True):
    in_flight: int
    deadline_seconds: float
    tenant: Limit | None = None
    key: Limit | None = None


class Status(Record, frozen=True, kw_only=True):
    version: str
    tenant: str
    key: str
    scopes: tuple[str, ...]
    tools: tuple[str, ...]
    limits: Limits
    cache_seconds: dict[str, float]
    search_backend: str
    store: Check
    sources: tuple[Check, ...]
    spend: dict[str, Any] | None = None
    grok: dict[str, Any] | None = None
    x_api: dict[str, Any] | None = None
    account: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


def status_tool(
    others: Sequence[AnyTool],
    probes: Probes,
    store: Store,
    context: Context,
    sections: Sequence[Section] = (),
) -> AnyTool:
    settings = context.settings
    caches = ("tweet", "search", "link", "profile")

    async def sources(caller: Caller, live: bool) -> list[Check]:
        return await probes.run(caller.tenant, live) if caller.setup.keyless else []

    async def status(call: Call, arguments: GetStatus) -> Status:
        caller, live = call.caller, arguments.live
        parts = asyncio.gather(*(section(caller, live) for section in sections))
        checks, redis, extras = await asyncio.gather(
            sources(caller, live), check_store(store), parts
        )
        own_key = caller.setup.keys.get(caller.key)
        return Status(
            version=version(),
            tenant=caller.tenant,
            key=caller.key,
            scopes=tuple(sorted(caller.scopes)),
            tools=(*(tool.name for tool in others if tool.allows(caller)), "status"),
            limits=Limits(
                TENANT_IN_FLIGHT,
                settings.call_deadline,
                _limit(caller.setup.rate, caller.tenant_bucket),
                _limit((own_key.rate if own_key else None) or caller.setup.rate, caller.key_bucket),
            ),
            cache_seconds={name: getattr(settings, f"{name}_cache_ttl") for name in caches},
            search_backend=settings.search_backend,
            store=redis,
            sources=tuple(checks),
            **{name: value for extra in extras for name, value in extra.items()},
        )

    return Tool(
        name="status",
        title="Check the gateway",
        description="Your tools, limits and spend, and each source's health. Use when calls fail.",
        arguments=GetStatus,
        result=Status,
        run=status,
    )


def _limit(rate: str, bucket: Bucket | None) -> Limit | None:
    return Limit(rate, int(bucket.size)) if bucket else None
