"""Visits to X as a tenant's account: one at a time over all replicas, at a measured pace.

What X says about the account on any visit (signed out, limited, locked) is acted on here.
"""

import asyncio
import contextlib
import importlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from xgate.config.tenants import Account
from xgate.model.account import OPERATOR, AuditEntry, SignedOut
from xgate.model.faults import (
    Fault,
    InvalidArgument,
    LoginRequired,
    NotFound,
    RateLimited,
    SourceBlocked,
    SourceFailure,
    SourceThrottled,
    StoreAway,
    Unavailable,
    no_source_could,
)
from xgate.sources.xweb.graphql import NAME
from xgate.sources.xweb.proof import SendingLimit
from xgate.store import keys
from xgate.store.account import SIGNED_IN, SIGNED_OUT, UNCLEAR, AccountState, Use, chrome_of
from xgate.store.leases import Lease
from xgate.store.redis import Store
from xgate.store.retries import Retries
from xgate.telemetry.context import Context

if TYPE_CHECKING:
    from xgate.sources.xweb.page import XPage
    from xgate.upstream.browser import Browser

READ_WINDOW, WRITE_WINDOW = 15 * 60, 3600
LEASE_SECONDS = 10
QUEUE_PART = 0.5  # of the call's deadline may go on waiting for the browser
NEEDS_EXTRA = (
    "This gateway was installed without Playwright, which the account needs. The operator must "
    "install the extra xgate[account]: `uv sync --extra account`, or `pip install '.[account]'`."
)


def stopped(tenant: str, reason: str) -> LoginRequired:
    return LoginRequired(
        f"The account is stopped, because {reason}. Do not try again. Its owner must look at it "
        f"in Chrome (`xgate account login {tenant}`), then run `xgate account resume {tenant}`."
    )


def signed_out(tenant: str, reason: str) -> LoginRequired:
    return LoginRequired(
        f"The account is signed out: {reason}. Its owner must run `xgate account login {tenant}`."
    )


class Visits:
    def __init__(self, store: Store, context: Context) -> None:
        self._store, self._context = store, context
        self._browsers: dict[str, tuple[Account, Browser]] = {}
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unsaved_stops: dict[str, str] = {}  # by Chrome, like the queues
        self._retries = Retries(context.background)
        self._loaded = False

    def state(self, tenant: str, account: Account) -> AccountState:
        return AccountState(self._store, tenant, account)

    def moment(self) -> datetime:
        return datetime.fromtimestamp(int(self._context.now()), UTC)

    async def require_tools(self) -> str:
        """X's address. Raises Unavailable if this installation could not visit it."""
        if not self._loaded:
            try:  # in a thread, since it would stall every other call
                await asyncio.to_thread(importlib.import_module, "playwright.async_api")
            except ImportError:
                raise Unavailable(NEEDS_EXTRA) from None
            self._loaded = True
        if self._context.settings.x_url is None:
            raise Unavailable("The account cannot be used while XGATE_X_URL is off.")
        return self._context.settings.x_url

    @contextlib.asynccontextmanager
    async def alone(self, account: Account) -> AsyncIterator[None]:
        """Holds the account's lease. Without Redis nobody may, as a stop could not be seen."""
        await self.require_tools()
        chrome, background = chrome_of(account), self._context.background
        lease = Lease(self._store, keys.account(chrome, "lease"), LEASE_SECONDS, background)
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(self._context.settings.call_deadline * QUEUE_PART):
                    await held.enter_async_context(self._queues[chrome])
                    while not await lease.take():
                        await asyncio.sleep(0.05)
            except TimeoutError:
                raise RateLimited("The account's browser is busy with other calls.", 5) from None
            await held.enter_async_context(lease.kept())
            yield

    async def pace(self, tenant: str, account: Account, use: Use, new_page: bool = True) -> None:
        """Counts one load or scroll, and waits out the gap between loads."""
        state = self.state(tenant, account)
        if reason := self._unsaved_stops.get(state.chrome):
            raise stopped(tenant, reason)
        settings = self._context.settings
        most, window = {
            "read": (settings.account_reads, READ_WINDOW),
            "write": (settings.account_writes, WRITE_WINDOW),
        }[use]
        gap = settings.account_gap if new_page else 0
        turn = await state.take_turn(use, most, window, gap)
        if turn.verdict == "stopped":
            raise stopped(tenant, turn.reason)
        if turn.verdict == "resting":
            raise RateLimited(f"The account is resting, because {turn.reason}.", turn.seconds)
        if turn.verdict == "spent":
            self._context.metrics.limited.labels("source").inc()
            pace = f"{most} {use}s in {window // 60} minutes"
            raise RateLimited(f"The account has reached its pace of {pace}.", turn.seconds)
        await asyncio.sleep(turn.seconds)

    @contextlib.asynccontextmanager
    async def page(self, tenant: str, account: Account, use: Use) -> AsyncIterator["XPage"]:
        """A tab for one visit, inside `alone`. A SourceFailure leaves the block as a Fault."""
        address, settings = await self.require_tools(), self._context.settings
        from xgate.sources.xweb.page import XPage

        await self.pace(tenant, account, use)
        browser, page = await self.browser(tenant, account), None
        try:
            async with browser.tab(reuse=use == "read") as tab:
                yield (page := XPage(tab, address, settings.timeout, self._context.now))
        except SourceFailure as failure:
            raise await self.heed(tenant, account, failure) from None
        except (NotFound, InvalidArgument):  # X's own answer to the account
            await self.went_well(tenant, account)
            raise
        except Unavailable as fault:
            if page is None:
                await self.remember(tenant, account, fault.message)
            raise
        finally:
            if page and (trouble := page.unheeded()):
                await self.heed(tenant, account, trouble)

    async def remember(self, tenant: str, account: Account, ending: str) -> None:
        """Keeps how a visit ended, for `status`."""
        with contextlib.suppress(StoreAway):
            await self.state(tenant, account).visited(ending)

    async def went_well(self, tenant: str, account: Account) -> None:
        self._context.metrics.source_requests.labels(NAME, "ok").inc()
        await self.remember(tenant, account, SIGNED_IN)

    async def heed(self, tenant: str, account: Account, failure: SourceFailure) -> Fault:
        """Acts on what `failure` says about the account, and words it for the caller."""
        self._context.metrics.source_requests.labels(NAME, failure.kind).inc()
        state, reason = self.state(tenant, account), str(failure)
        match failure:
            case SignedOut():
                await self.remember(tenant, account, SIGNED_OUT)
                return signed_out(tenant, reason)
            case SourceBlocked():
                await self._stop(tenant, state, reason)
                return stopped(tenant, reason)
            case SourceThrottled():
                seconds = failure.retry_after or READ_WINDOW
                use: Use = "write" if isinstance(failure, SendingLimit) else "read"
                await self.surely(lambda: state.rest(use, seconds, reason))
                await self.remember(tenant, account, SIGNED_IN if use == "write" else UNCLEAR)
                return RateLimited(f"The account is resting, because {reason}.", seconds)
        await self.remember(tenant, account, f"{reason}.")
        failure.source = "the account's browser"
        return no_source_could("use X as the account", [failure])

    async def resume(self, tenant: str, account: Account) -> str | None:
        """Why the account had been stopped, or None if it had not."""
        entry = AuditEntry(at=self.moment(), tenant=tenant, event="resumed", by=OPERATOR)
        return await self.state(tenant, account).resume(entry)

    async def surely(self, save: Callable[[], Awaitable[None]]) -> None:
        """Saves now or, if Redis is away, as soon as it is back. The caller does not wait."""
        await asyncio.shield(self._context.background.start(self._retries.land(save)))

    async def browser(self, tenant: str, account: Account) -> "Browser":
        from xgate.upstream.browser import Browser

        if known := self._browsers.get(tenant):
            if known[0] == account:
                return known[1]
            await known[1].close()  # the tenants file has changed
        settings = self._context.settings
        browser = Browser(account, settings.chrome_bin, settings.timeout)
        self._browsers[tenant] = account, browser
        return browser

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for _, browser in self._browsers.values()))

    async def _stop(self, tenant: str, state: AccountState, reason: str) -> None:
        entry = AuditEntry(at=self.moment(), tenant=tenant, event="stopped", reason=reason)

        async def save() -> None:
            await state.stop(entry)
            self._unsaved_stops.pop(state.chrome, None)

        self._context.log.error("account_stopped", tenant=tenant, reason=reason)
        self._unsaved_stops[state.chrome] = reason
        await self.surely(save)
