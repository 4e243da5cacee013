"""Keeps Chrome from repeating a write by itself.

When a connection that was used before closes with no answer, Chrome takes it for a stale one and
sends the request again, even a POST, unseen by the page or by us. It never does so on a new
connection. Only its net-internals page can close the idle ones.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from playwright.async_api import BrowserContext, Error

from xgate.upstream.chrome_tabs import close_tab, open_tab

_SECONDS = 5
# The query is answered from Chrome's memory, and only after the sockets have been closed.
_CLOSE_IDLE = """async () => {
  const { sendWithPromise } = await import("chrome://resources/js/cr.js");
  chrome.send("closeIdleSockets");
  await sendWithPromise("hstsQuery", "localhost");
}"""


@contextlib.asynccontextmanager
async def idle_socket_closer(
    context: BrowserContext,
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Where a policy blocks that page, the closer does nothing and Chrome acts as for a person."""
    tab = await open_tab(context)

    async def close_idle() -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(tab.evaluate(_CLOSE_IDLE), _SECONDS)

    try:
        with contextlib.suppress(Error):
            await tab.goto("chrome://net-internals/#sockets", timeout=_SECONDS * 1000)
        yield close_idle
    finally:
        await close_tab(tab)
