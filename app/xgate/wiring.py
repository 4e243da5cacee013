"""Builds the object graph, once. No other module holds global state."""

import contextlib
import os
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TextIO

from xgate.config.errors import ConfigError
from xgate.config.settings import Settings
from xgate.config.tenants import Caller
from xgate.model.clock import Clock
from xgate.model.faults import Unauthorized
from xgate.services.account.parts import Accounts
from xgate.services.directory import Directory
from xgate.services.health import Checkup, Doctor
from xgate.services.links import Links
from xgate.services.paid.citations import Citations
from xgate.services.paid.credentials import local_tenant
from xgate.services.paid.grok import GrokSearch
from xgate.services.paid.health import PaidHealth
from xgate.services.paid.parts import Paid
from xgate.services.post_sources import PostSources
from xgate.services.posts import Posts
from xgate.services.requirements import check_tenants
from xgate.services.research.parts import Research
from xgate.services.sign_in.company_health import check_company
from xgate.store.admission import Admission
from xgate.store.allowances import Allowances
from xgate.store.redis import Store
from xgate.telemetry.background import Background
from xgate.telemetry.context import Context
from xgate.telemetry.logs import open_log
from xgate.telemetry.metrics import Metrics
from xgate.tools.account import account_tools
from xgate.tools.dispatcher import Dispatcher
from xgate.tools.grok import grok_tools
from xgate.tools.posts import post_tools
from xgate.tools.research import research_tools
from xgate.tools.status import Section, status_tool
from xgate.upstream.http import Http

if TYPE_CHECKING:
    from starlette.types import ASGIApp


@dataclass(frozen=True)
class Core:
    """What every feature is built on."""

    context: Context
    state: Store  # never evicted
    cache: Store  # holds only what can be fetched again
    standby: Store  # embedded; keeps the limits while `state` is away
    directory: Directory
    admission: Admission
    allowances: Allowances
    http: Http


@dataclass(frozen=True)
class Gateway:
    core: Core
    dispatcher: Dispatcher
    doctor: Doctor
    accounts: Accounts

    def shell_caller(self) -> Caller:
        """Who `xgate stdio` and `xgate call` act as."""
        key = self.core.context.settings.key
        if key is None and self.core.directory.path is not None:
            raise Unauthorized(f"Set XGATE_KEY to a key that {self.core.directory.path} lists.")
        return self.core.directory.identify(key.get_secret_value().encode() if key else None)


@contextlib.asynccontextmanager
async def open_context(
    settings: Settings, now: Clock = time.time, log_stream: TextIO | None = None
) -> AsyncIterator[Context]:
    metrics = Metrics()
    with open_log(log_stream or sys.stderr, settings.log_level, metrics.logs_dropped) as log:
        background = Background(log)
        try:
            yield Context(settings, now, log, metrics, background)
        finally:
            await background.close()


@contextlib.asynccontextmanager
async def open_store(name: str, url: str | None, context: Context) -> AsyncIterator[Store]:
    store = Store(name, url, context)
    if url is not None:
        try:
            store.open()
        except (ValueError, TypeError):
            variable = "XGATE_CACHE_REDIS_URL" if name == "cache" else "XGATE_REDIS_URL"
            raise ConfigError(f"{variable} is invalid: see docs/settings.md for its form") from None
    try:
        yield store
    finally:
        await context.background.close()  # whatever is still running may need the store
        await store.close()


@contextlib.asynccontextmanager
async def open_core(context: Context) -> AsyncIterator[Core]:
    settings = context.settings
    directory = Directory(local_tenant(settings), partial(check_tenants, settings), context)
    async with contextlib.AsyncExitStack() as stack:
        state = await stack.enter_async_context(open_store("state", settings.redis_url, context))
        cache = state
        if settings.cache_redis_url not in (None, settings.redis_url):
            opening = open_store("cache", settings.cache_redis_url, context)
            cache = await stack.enter_async_context(opening)
        standby = await stack.enter_async_context(open_store("standby", None, context))
        allowances = Allowances(state, standby, lambda: len(directory.tenants.by_name), context)
        http = Http(allowances, context)
        stack.push_async_callback(http.close)
        stack.push_async_callback(context.background.close)
        admission = Admission(state, standby, context)
        yield Core(context, state, cache, standby, directory, admission, allowances, http)


@contextlib.asynccontextmanager
async def open_gateway(
    settings: Settings, now: Clock = time.time, log_stream: TextIO | None = None
) -> AsyncIterator[Gateway]:
    async with contextlib.AsyncExitStack() as stack:
        context = await stack.enter_async_context(open_context(settings, now, log_stream))
        core = await stack.enter_async_context(open_core(context))

        paid = Paid(core.state, core.cache, core.http, core.directory, dict(os.environ), context)
        stack.push_async_callback(paid.close)

        links = Links(core.http, core.cache, context)
        posts = Posts(PostSources(core.http, context), links, core.cache, context, paid.x_api_posts)
        research = Research(
            core.state,
            core.cache,
            core.http,
            core.allowances,
            posts,
            links,
            paid.x_api_live,
            context,
        )
        tools = post_tools(posts) + research_tools(research)
        tools += grok_tools(GrokSearch(paid.grok_runs, Citations(posts), context), now)

        accounts = Accounts(core.directory, core.admission, core.state, context)
        stack.push_async_callback(accounts.close)
        tools += account_tools(accounts.feeds, accounts.writes, links)

        # What features add to `status`, and to `xgate doctor`.
        paid_health = PaidHealth(paid, core.http, core.allowances, core.directory, settings)
        sections: list[Section] = [paid_health.section, accounts.login.status]
        checkups: list[Checkup] = [paid_health.checkup, accounts.login.checkup]
        checkups.append(partial(check_company, core.directory, core.http, context))
        tools = [*tools, status_tool(tools, research.probes, core.state, context, sections)]
        doctor = Doctor(core.directory, (core.state, core.cache), research.probes, checkups)

        dispatcher = Dispatcher(tools, core.admission, context, paid.usage.count)
        yield Gateway(core, dispatcher, doctor, accounts)


@contextlib.asynccontextmanager
async def open_http_app(gateway: Gateway, address: str) -> AsyncIterator["ASGIApp"]:
    """`address` is where a browser on this machine finds it."""
    # Imported here because the MCP SDK is slow to import, and most commands do not need it.
    from starlette.routing import BaseRoute

    from xgate.services.sign_in.grants import Grants
    from xgate.transports.approval_page import approval_routes
    from xgate.transports.guard import Guard
    from xgate.transports.home import home_route
    from xgate.transports.http import HttpApp
    from xgate.transports.mcp_http import McpEndpoint
    from xgate.transports.pages import Pages
    from xgate.transports.sign_in.routes import sign_in_routes

    core, context = gateway.core, gateway.core.context
    # What a short-lived command loads on first use, a server loads now, while no call waits.
    core.state.open()
    core.standby.open()
    core.http.open()
    for store in {core.state, core.cache}:
        store.keep_checking()

    pages = Pages()
    routes: list[BaseRoute] = [home_route(context.settings, pages)]
    routes += approval_routes(gateway.accounts.approvals, pages)
    gateway.accounts.writes.serve_approvals_at(address)

    grants = None
    if public_url := context.settings.public_url:
        grants = Grants(public_url, core.state, core.directory, core.admission, context)
        routes += sign_in_routes(grants, core.state, core.http, pages, context)

    mcp = McpEndpoint(gateway.dispatcher, core.admission)
    async with mcp.running():
        guard = Guard(core.directory, context.settings, grants)
        yield HttpApp(guard, gateway.dispatcher, mcp, routes, context)
