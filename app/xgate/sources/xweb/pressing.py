"""Doing one write on X's page, with its own controls.

Two things keep a press on the wanted post. Controls are sought only in that post's own article.
And every write request of the tab passes a gate, which lets the approved one out, once.
"""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import CDPSession, Error, Request, Route

from xgate.model.account import Write
from xgate.model.faults import NotFound, SourceChanged, SourceFailure
from xgate.sources.xweb.page import Call, XPage
from xgate.sources.xweb.proof import WRITE_OPERATIONS, Verdict, already, is_request_for, judge
from xgate.sources.xweb.scrolling import Scroller
from xgate.sources.xweb.views import Target, view_of
from xgate.upstream.chrome_sockets import idle_socket_closer

# The test ID of each action's button, and the one that it has once the action is done.
_BUTTONS = {
    "like": ("like", "unlike"),
    "unlike": ("unlike", "like"),
    "repost": ("retweet", "unretweet"),
    "unrepost": ("unretweet", "retweet"),
    "bookmark": ("bookmark", "removeBookmark"),
    "unbookmark": ("removeBookmark", "bookmark"),
}
_MENU_ITEMS = {
    "repost": '[data-testid="retweetConfirm"], [data-testid="repostConfirm"]',
    "unrepost": '[data-testid="unretweetConfirm"], [data-testid="unrepostConfirm"]',
}
_COMPOSER = '[data-testid="tweetTextarea_0"]'
_SUBMIT = ':is([data-testid="tweetButtonInline"], [data-testid="tweetButton"])'
_SUBMIT_READY = """submit => [...document.querySelectorAll(submit)].some(button =>
  button.checkVisibility() && !button.matches('[aria-disabled="true"], :disabled')
  && getComputedStyle(button).pointerEvents !== "none")"""
_WRITE_URL = re.compile(f"/graphql/.*/(?:{'|'.join(sorted(WRITE_OPERATIONS))})(?:[?]|$)")
_TO_APPEAR = 5  # seconds for a control to be drawn or enabled

# The first of `names` among the post's own buttons, pressed in the same step if asked, so that
# the page cannot redraw in between. A quoted post is a link card or an article inside the article.
_OWN_BUTTON = """([id, names, press]) => {
  const owner = element => element.parentElement.closest('article, div[role="link"]');
  const own = (article, selector) =>
    [...article.querySelectorAll(selector)].filter(element => owner(element) === article);
  const isWanted = article => {
    const ids = own(article, 'a[href*="/status/"]:has(time)')
      .map(link => link.pathname.match(/\\/status\\/(\\d+)/)?.[1]);
    return article.tabIndex === -1 && article.hasAttribute("tabindex")
      ? ids.at(-1) === id
      : ids.length > 0 && ids.every(found => found === id);
  };
  const article = [...document.querySelectorAll('article[data-testid="tweet"]')]
    .find(article => !owner(article) && isWanted(article));
  for (const name of article ? names : []) {
    const [button] = own(article, `[data-testid="${name}"]`);
    if (button && press) button.click();
    if (button) return name;
  }
  return article && !names.length ? "article" : null;
}"""


class Writer:
    """One write in a tab of its own, which must be closed afterwards."""

    def __init__(self, page: XPage, write: Write) -> None:
        self._page, self._write = page, write
        self._gate_open = False
        self._slipped_by = False  # since the press, the page sent something that passes no gate
        # The request that the gate let out, or None if the page first tried another write.
        self._sent: asyncio.Future[Call | None] = asyncio.get_running_loop().create_future()

    async def run(self, commit: Callable[[], Awaitable[None]]) -> Verdict:
        """Calls `commit` just before the press. An exception means that nothing was sent."""
        tab, target = self._page.tab, self._write.target
        session = await tab.context.new_cdp_session(tab)
        # Requests that X's service worker handles would go around the gate.
        await session.send("Network.enable")
        await session.send("Network.setBypassServiceWorker", {"bypass": True})
        path = view_of(Target("thread", target)).path if target else "/home"
        async with contextlib.AsyncExitStack() as stack:
            close_idle = await stack.enter_async_context(idle_socket_closer(tab.context))
            await tab.route(_WRITE_URL, lambda route: self._gate(route, close_idle))
            await stack.enter_async_context(self._page.opened(path))
            verdict = await self._prepare()
            if verdict is None:
                await self._page.hear_out()
                await commit()
                verdict = await self._press_and_listen(session)
            trouble = self._page.unheeded()
            return verdict._replace(trouble=verdict.trouble or trouble)

    def _on_request(self, request: Request) -> None:
        self._slipped_by |= request.method != "GET" and not _WRITE_URL.search(request.url)

    async def _gate(self, route: Route, close_idle: Callable[[], Awaitable[None]]) -> None:
        first = self._gate_open and not self._sent.done()
        call = self._page.call_in(route.request) if first else None
        approved = call and is_request_for(self._write, call.operation, call.variables)
        if first:
            self._sent.set_result(call if approved else None)
        if first and approved:
            await close_idle()
        with contextlib.suppress(Error):  # the tab has closed
            await (route.continue_() if first and approved else route.abort())

    async def _prepare(self) -> Verdict | None:
        """Everything short of the press. A verdict means that there is nothing to press."""
        write = self._write
        if write.target:
            buttons = _BUTTONS.get(write.action, ())
            try:
                found = await self._find_on_post(write.target, buttons)
            except NotFound as missing:
                return Verdict("refused", f"{missing} Nothing was pressed.")
            if found is None:
                return Verdict("refused", "X's page does not offer this on that post.")
            if buttons and found == buttons[1]:
                return already(write)
        return await self._type(write.text) if write.text else None

    async def _find_on_post(self, post_id: str, buttons: tuple[str, ...]) -> object:
        page = self._page
        finding = asyncio.create_task(
            page.tab.wait_for_function(
                _OWN_BUTTON, arg=[post_id, list(buttons), False], polling=50, timeout=0
            )
        )
        # X's answer about the post says sooner, and better, why it will never be drawn.
        loading = asyncio.create_task(Scroller(page, view_of(Target("thread", post_id))).first())
        try:
            await asyncio.wait([finding, loading], return_when=asyncio.FIRST_COMPLETED)
            if not finding.done():
                with contextlib.suppress(SourceChanged):
                    loading.result()
            found = await page.until(finding, min(_TO_APPEAR, page.timeout))
            return found and await found.json_value()
        finally:
            finding.cancel()
            loading.cancel()
            await asyncio.gather(finding, loading, return_exceptions=True)

    async def _type(self, text: str) -> Verdict | None:
        page, tab = self._page, self._page.tab
        patience = min(_TO_APPEAR, page.timeout) if self._write.target else page.timeout
        composer = await page.until(tab.wait_for_selector(_COMPOSER, timeout=0), patience)
        if composer is None:
            if self._write.target:
                return Verdict("refused", "X does not let this account reply to that post.")
            raise page.why_silent()
        if not self._write.target:
            await page.hear_home()
        await composer.click(timeout=_TO_APPEAR * 1000)  # or the text is lost
        await tab.keyboard.press("ControlOrMeta+A")  # over any draft
        # In one piece: typed key by key, a line end would pick from the @name suggestions.
        await tab.keyboard.insert_text(text)
        if not await self._submit_ready():
            return Verdict("refused", "X's composer does not accept this text. It may be too long.")
        return None

    async def _submit_ready(self) -> bool:
        page = self._page
        ready = page.tab.wait_for_function(_SUBMIT_READY, arg=_SUBMIT, polling=50, timeout=0)
        return await page.until(ready, min(_TO_APPEAR, page.timeout)) is not None

    async def _press_and_listen(self, session: CDPSession) -> Verdict:
        page, trouble = self._page, None
        page.tab.on("request", self._on_request)
        self._gate_open = True
        try:
            if await self._press():
                # The button flips before the request leaves, and leaving now would cancel it.
                await page.until(asyncio.shield(self._sent), page.timeout)
        except (Error, SourceFailure) as error:
            trouble = error if isinstance(error, SourceFailure) else None
        finally:
            self._gate_open = False
        try:
            async with asyncio.timeout(page.timeout):
                verdict = await (self._verdict() if self._sent.done() else self._unsent(session))
        except TimeoutError:
            verdict = Verdict("unknown", "X did not answer in time.")
        except Error:
            verdict = Verdict("unknown", "The page broke off after the press.")
        return verdict._replace(trouble=verdict.trouble or trouble)

    async def _unsent(self, session: CDPSession) -> Verdict:
        """The gate let nothing out. That is a refusal once the page can send nothing more."""
        # Or it could send a last request as it closes, when the gate is gone.
        await session.send("Emulation.setScriptExecutionDisabled", {"value": True})
        if await self._page.close() and not self._slipped_by:
            return Verdict("refused", "X's page did not act on the press. Nothing was sent.")
        return Verdict("unknown", "X's page made no request that xgate knows as this write.")

    async def _verdict(self) -> Verdict:
        call = self._sent.result()
        if call is None:
            return Verdict(
                "refused",
                "X's page tried to send another text, target or attachment than was approved. "
                "That request was stopped, and nothing was sent.",
            )
        answer = await call.answer()
        if answer is None:
            return Verdict("unknown", "The request left, but X's answer was lost.")
        return judge(self._write, answer, self._page.now())

    async def _press(self) -> bool:
        """False if a control was missing, so that no request is to be expected."""
        tab, write = self._page.tab, self._write
        if write.text:
            submit = tab.locator(f"{_SUBMIT}:visible").first
            try:
                await submit.click(trial=True, timeout=1000)
            except Error:  # suggestions for a closing @name or #tag lie over the button
                if not await self._submit_ready():
                    return False
                await submit.evaluate("button => button.click()", timeout=_TO_APPEAR * 1000)
            else:
                await submit.click(timeout=_TO_APPEAR * 1000)
            return True
        # These buttons ignore the mouse events of the debugging protocol.
        if not await tab.evaluate(_OWN_BUTTON, [write.target, [_BUTTONS[write.action][0]], True]):
            return False
        if menu_item := _MENU_ITEMS.get(write.action):
            drawn = asyncio.create_task(tab.wait_for_selector(menu_item, timeout=0))
            try:
                either: list[asyncio.Future[Any]] = [drawn, self._sent]
                await asyncio.wait(either, timeout=_TO_APPEAR, return_when=asyncio.FIRST_COMPLETED)
                if not (drawn.done() and (item := drawn.result())):
                    return False
                await item.evaluate("item => item.click()")
            finally:
                drawn.cancel()
        return True
