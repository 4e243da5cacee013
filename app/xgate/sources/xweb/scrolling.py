"""The pages of one timeline, as X's page fetches them while it is scrolled."""

import asyncio
import contextlib

from playwright.async_api import Error

from xgate.model.faults import (
    InvalidArgument,
    NotFound,
    SourceDown,
    SourceThrottled,
    Unavailable,
)
from xgate.sources.reading import as_id, at
from xgate.sources.xweb.graphql import NO_SUCH_POST, Answer, account_trouble, failure_in
from xgate.sources.xweb.page import Call, XPage
from xgate.sources.xweb.timeline import Timeline, parse_timeline
from xgate.sources.xweb.views import HOME_TABS, View

_SCROLL = "window.scrollTo(0, document.documentElement.scrollHeight)"
_SCROLL_EVERY = 0.1  # the page draws a reply some time after it arrives
_TO_REACT = 3  # seconds for the page to ask for more, or to ask again after a lost reply
_QUERY_REFUSED = 214
_NO_TAB = (
    "X's home page opened on its other timeline, and xgate found no tab to switch with. Trying "
    "again will not help until the owner chooses this timeline in the account's Chrome."
)


class Scroller:
    """Reads `view` from a page that has been opened on its path."""

    def __init__(self, page: XPage, view: View) -> None:
        self._page, self._view = page, view
        self._user_id: str | None = None
        self._switched_tab = False

    async def first(self) -> Timeline:
        call = await self._page.until(self._next_call(), self._page.timeout)
        if call is None:
            raise self._page.why_silent()
        return await self._timeline(call)

    async def more(self) -> Timeline | None:
        """The next page, or None if scrolling makes X's page ask for none."""
        scrolling = asyncio.create_task(self._keep_scrolling())
        try:
            call = await self._page.until(self._next_call(), min(_TO_REACT, self._page.timeout))
        finally:
            scrolling.cancel()
        return call and await self._timeline(call)

    async def _timeline(self, call: Call) -> Timeline:
        answer = await self._page.until(self._answer(call), self._page.timeout)
        if answer is None:
            raise SourceDown("X did not answer its own page")
        timeline = parse_timeline(answer.data)
        # Errors beside rows are warnings. Without rows they must not pass for an empty feed.
        if timeline is None or (answer.errors and not timeline.rows):
            raise self._why_no_timeline(answer)
        if timeline.capped:
            raise SourceThrottled("the account has reached X's daily limit on reading", 3600)
        return timeline

    def _why_no_timeline(self, answer: Answer) -> Exception:
        if trouble := account_trouble(answer, self._page.now()):
            return trouble
        if NO_SUCH_POST in answer.codes and "focalTweetId" in self._view.variables:
            return NotFound("X has no such post, or does not show it to this account.")
        if _QUERY_REFUSED in answer.codes and "rawQuery" in self._view.variables:
            return InvalidArgument("X refused this query. Make it shorter or simpler.")
        return failure_in(answer, self._page.now())

    async def _answer(self, call: Call) -> Answer | None:
        """A redirect cancels a request, and the next document makes it again."""
        while (answer := await call.answer()) is None:
            again = await self._page.until(self._next_call(), _TO_REACT)
            if again is None:
                return None
            call = again
        return answer

    async def _next_call(self) -> Call:
        while True:
            call = await self._page.calls.get()
            operation, variables = call.operation, call.variables
            if self._view.is_carried_by(operation, variables):
                if self._user_id in (None, variables.get("userId")):
                    return call
            elif operation == "UserByScreenName":
                if f"/{variables.get('screen_name')}".lower() == self._view.path.lower():
                    await self._learn_user(call)
            elif operation in HOME_TABS and self._view.path == "/home":
                await self._switch_tab()

    async def _learn_user(self, call: Call) -> None:
        answer = await call.answer()
        if answer is None:
            return
        user = at(answer.data, "user", "result")
        self._user_id = as_id(at(user, "rest_id"))
        if self._user_id:
            protected = at(user, "privacy", "protected") or at(user, "legacy", "protected")
            follows = at(user, "relationship_perspectives", "following")
            # Only the account's own profile comes without a word on following.
            if protected is True and follows is False:
                raise NotFound("That account is protected, and this account does not follow it.")
        elif at(user, "__typename") == "UserUnavailable":
            state = "suspended" if at(user, "reason") == "Suspended" else "unavailable"
            raise NotFound(f"That account is {state}.")
        elif answer.reply.status == 200 and answer.empty:
            raise NotFound("X has no account with that handle.")
        else:
            raise failure_in(answer, self._page.now())

    async def _switch_tab(self) -> None:
        """Home opens on whichever tab was used last. Tabs are chosen by place, in any language."""
        if self._switched_tab:
            return
        self._switched_tab = True
        tab = self._page.tab.locator('[role="tab"]').nth(HOME_TABS.index(self._view.operations[0]))
        try:
            await tab.evaluate("tab => tab.click()", timeout=self._page.timeout * 500)
        except Error:
            raise Unavailable(_NO_TAB) from None

    async def _keep_scrolling(self) -> None:
        while True:
            with contextlib.suppress(Error):
                await self._page.tab.evaluate(_SCROLL)
            await asyncio.sleep(_SCROLL_EVERY)
