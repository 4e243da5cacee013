"""xgate's own tabs in a Chrome that its owner may be using too."""

import asyncio
import contextlib

from playwright.async_api import BrowserContext, Error, Page

# Each of our tabs has this in its history, where X cannot see it and a later process can.
BLANK = "about:blank#xgate"
_SECONDS = 5


async def open_tab(context: BrowserContext) -> Page:
    tab = await context.new_page()
    await tab.goto(BLANK)
    return tab


async def close_tab(tab: Page) -> bool:
    """Whether it is gone. Chrome forgets an order to close that meets a navigation."""
    with contextlib.suppress(Error, TimeoutError):
        async with asyncio.timeout(_SECONDS):
            session = await tab.context.new_cdp_session(tab)
            target = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
            closed = asyncio.Event()
            tab.once("close", lambda _: closed.set())
            while not tab.is_closed():
                with contextlib.suppress(Error, TimeoutError):
                    await session.send("Target.closeTarget", {"targetId": target})
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(closed.wait(), 0.25)
    return tab.is_closed()


async def close_leftovers(context: BrowserContext) -> None:
    """Closes other processes' tabs. The caller has the lease, so each is idle or abandoned."""

    async def close_if_ours(tab: Page) -> None:
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                session = await context.new_cdp_session(tab)
                history = await session.send("Page.getNavigationHistory")
                await session.detach()
            if any(entry["url"] == BLANK for entry in history["entries"]):
                await close_tab(tab)

    await asyncio.gather(*map(close_if_ours, context.pages))
