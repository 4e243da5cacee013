"""The browser runner: one account's Chrome, kept warm, and lent out one tab at a time.

It needs Playwright, so nothing imports this module until an account is used.
"""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator, Coroutine
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Dialog, Error, Page, async_playwright

from xgate.config.tenants import Account
from xgate.model.faults import SourceDown, Unavailable
from xgate.upstream.chrome_profile import FLAGS, Profile, can_sandbox, find_chrome
from xgate.upstream.chrome_tabs import BLANK, close_leftovers, close_tab, open_tab

IDLE_SECONDS = 180
USES_PER_TAB = 20  # Playwright remembers a tab's requests until it is closed
_TIDY_SECONDS = 5


class Browser:
    def __init__(self, account: Account, chrome_bin: str | None, timeout: float) -> None:
        self._cdp_url, self._chrome_bin, self._timeout = account.cdp_url, chrome_bin, timeout
        self._profile = Profile(account.profile_dir) if account.profile_dir else None
        self._lock = asyncio.Lock()  # held from lending a tab until it has been tidied
        self._undo = contextlib.AsyncExitStack()
        self._context: BrowserContext | None = None
        self._tab: Page | None = None
        self._uses = 0
        self._last_used = 0.0
        self._chores: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def tab(self, reuse: bool = True) -> AsyncIterator[Page]:
        """A blank tab. Opening one takes longer than all else we do, so reads reuse it."""
        await self._lock.acquire()
        try:
            yield await self._blank_tab()
        except Error:
            reuse = False
            raise SourceDown("Chrome broke off") from None
        finally:
            # The caller has its answer, and need not wait for this.
            self._start(self._tidy(reuse))

    async def close(self) -> None:
        """Let go of Chrome. One that we attached to keeps running, without our tab."""
        async with self._lock:
            await self._disconnect()
        for chore in self._chores:
            chore.cancel()

    def _start(self, chore: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _blank_tab(self) -> Page:
        if self._tab is not None and not self._tab.is_closed():
            return self._tab
        if self._context is not None:
            with contextlib.suppress(Error, TimeoutError):
                return await self._new_tab(self._context)
            await self._disconnect()  # Chrome was restarted, or hangs
        try:
            self._context = await self._connect()
            self._start(self._close_when_idle(self._context))
            return await self._new_tab(self._context)
        except BaseException as error:
            await self._disconnect()
            if isinstance(error, Error | OSError | ValueError):
                raise self._unreachable() from None
            raise

    async def _new_tab(self, context: BrowserContext) -> Page:
        self._tab = await asyncio.wait_for(open_tab(context), self._timeout)
        self._tab.on("dialog", _leave_page)
        self._uses = 0
        return self._tab

    async def _connect(self) -> BrowserContext:
        chromium = (await self._undo.enter_async_context(async_playwright())).chromium
        if self._profile is None:
            browser = await chromium.connect_over_cdp(
                await _by_address(self._cdp_url or ""), timeout=self._timeout * 1000
            )
            context = browser.contexts[0]
            # Without a listener, Playwright would dismiss the dialogs of the owner's own tabs.
            context.on("dialog", lambda _: None)
            await close_leftovers(context)
            return context
        chrome = find_chrome(self._chrome_bin)
        await self._profile.take()
        self._undo.callback(self._profile.release)
        # Playwright talks to it over a pipe, so there is no debugging port to protect.
        context = await chromium.launch_persistent_context(
            self._profile.directory,
            executable_path=chrome,
            args=FLAGS,
            ignore_default_args=["--use-mock-keychain"],  # on macOS it would erase the login
            chromium_sandbox=can_sandbox(),
            handle_sigint=False,  # a write in flight ends first, and then we close it
            handle_sigterm=False,
        )
        self._undo.push_async_callback(context.close)
        return context

    def _unreachable(self) -> Unavailable:
        if self._profile:
            return Unavailable(
                "The account's Chrome did not start. The operator must close any other Chrome on "
                "its profile_dir, and check that this system allows Chrome's sandbox."
            )
        return Unavailable(
            "The account's Chrome does not answer at its cdp_url. The operator must start it with "
            "--remote-debugging-port and a --user-data-dir of its own."
        )

    async def _tidy(self, reuse: bool) -> None:
        """Leave X's page, which would go on polling."""
        try:
            self._uses += 1
            self._last_used = time.monotonic()
            if self._tab is not None and reuse and self._uses < USES_PER_TAB:
                with contextlib.suppress(Error, TimeoutError):
                    await asyncio.wait_for(self._tab.goto(BLANK), _TIDY_SECONDS)
                    return
            await self._close_tab()
            if self._context is not None:
                with contextlib.suppress(Error, TimeoutError):
                    await self._new_tab(self._context)
        finally:
            self._lock.release()

    async def _close_tab(self) -> None:
        tab, self._tab = self._tab, None
        if tab is not None:
            await close_tab(tab)

    async def _disconnect(self) -> None:
        await self._close_tab()
        self._context = None
        with contextlib.suppress(Error):
            await self._undo.aclose()

    async def _close_when_idle(self, context: BrowserContext) -> None:
        while self._context is context:
            await asyncio.sleep(0.25 if self._profile else 5)
            async with self._lock:
                idle = time.monotonic() - self._last_used > IDLE_SECONDS
                wanted = self._profile is not None and self._profile.wanted
                if self._context is context and (idle or wanted):
                    await self._disconnect()


async def _leave_page(dialog: Dialog) -> None:
    with contextlib.suppress(Error):
        await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())


async def _by_address(url: str) -> str:
    """Chrome refuses any Host but localhost or an IP address, so a service's name is looked up."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "ws") or parts.hostname == "localhost" or parts.username:
        return url
    found = await asyncio.get_running_loop().getaddrinfo(
        parts.hostname, parts.port or 80, type=socket.SOCK_STREAM
    )
    host, port = map(str, min(found)[4][:2])  # IPv4 first: Chrome listens there
    return parts._replace(netloc=f"[{host}]:{port}" if ":" in host else f"{host}:{port}").geturl()
