"""One tab on x.com, watched: the GraphQL calls that it makes, and signs of trouble.

The page makes its own requests. xgate only listens, and never reads a cookie.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qs, urlsplit

import msgspec
from playwright.async_api import Error, Frame, Page, Request, Response

from xgate.model.account import SignedOut
from xgate.model.clock import Clock
from xgate.model.faults import SourceBlocked, SourceChanged, SourceDown, SourceFailure
from xgate.sources.reading import Json, at
from xgate.sources.xweb.graphql import Answer, account_trouble, answer_in
from xgate.sources.xweb.timeline import parse_timeline
from xgate.sources.xweb.views import HOME_TABS
from xgate.upstream.chrome_tabs import close_tab
from xgate.upstream.exchange import Reply

T = TypeVar("T")

LOGIN_PATH = "/i/flow/login"
NAVIGATION = (
    '[data-testid="SideNav_AccountSwitcher_Button"], [data-testid="AppTabBar_Profile_Link"]'
)

_SIGNED_OUT_PATH = re.compile(r"/?|/login|/i/flow/(?:login|signup)/?|/i/jf/onboarding/.*")
_LOCKED_PATH = re.compile(r"/account/(?:access|locked|suspended|login_challenge)\b.*")
_PAUSE_PER_BYTE = 0.005 / 2**20
_LOOK_EVERY = 0.5
_TO_HEAR = 2  # seconds for a call that may never be made, or whose answer is not needed
_LOOK = """signedIn => {
  const has = selector => document.querySelector(selector) !== null;
  if (has(signedIn)) return "signed_in";
  if (has('#challenge-form, iframe[src*="arkoselabs"]')
      || document.title.startsWith("Just a moment")) return "challenge";
  if (has('[data-testid="loginButton"], [data-testid="login"]')) return "signed_out";
  return document.readyState === "complete" ? "unclear" : "loading";
}"""


class Call(NamedTuple):
    """A GraphQL request that the page made."""

    operation: str
    variables: Json
    answering: asyncio.Task[Answer | None]

    async def answer(self) -> Answer | None:
        """X's whole answer, or None if it was cancelled or lost."""
        return await asyncio.shield(self.answering)


class XPage:
    def __init__(self, tab: Page, address: str, timeout: float, now: Clock) -> None:
        self.tab, self.timeout, self.now = tab, timeout, now
        self.calls: asyncio.Queue[Call] = asyncio.Queue()  # in the order they were made
        self._address = address.rstrip("/")
        self._site = urlsplit(self._address)
        self._trouble: asyncio.Future[SourceFailure] = asyncio.get_running_loop().create_future()
        self._raised = self._closing = False
        self._last_look = "loading"
        self._made: dict[Request, Call] = {}

    @contextlib.asynccontextmanager
    async def opened(self, path: str) -> AsyncIterator[None]:
        """Go to `path`, and listen until the block ends."""
        tab = self.tab
        tab.on("request", self._on_request)
        tab.on("response", self._on_response)
        tab.on("framenavigated", self._on_navigated)
        tab.on("close", self._on_closed)
        looking = asyncio.create_task(self._keep_looking())
        try:
            await self._go(path)
            yield
        finally:
            looking.cancel()
            for call in self._made.values():
                call.answering.cancel()
            tab.remove_listener("request", self._on_request)
            tab.remove_listener("response", self._on_response)
            tab.remove_listener("framenavigated", self._on_navigated)
            tab.remove_listener("close", self._on_closed)

    async def until(self, work: Awaitable[T], seconds: float) -> T | None:
        """What `work` gives, or None once `seconds` pass. Raises as soon as trouble shows."""
        task = asyncio.ensure_future(work)
        either: list[asyncio.Future[T] | asyncio.Future[SourceFailure]] = [task, self._trouble]
        try:
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if self._trouble.done():
                self._raised = True
                raise self._trouble.result()
            return task.result() if task.done() else None
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()  # seen, so asyncio does not log it

    def unheeded(self) -> SourceFailure | None:
        """Trouble that showed while nothing waited in `until`. It is given once."""
        if self._raised or not self._trouble.done():
            return None
        self._raised = True
        return self._trouble.result()

    async def hear_home(self) -> None:
        """X draws Home even for a locked account or a revoked login. Its timeline tells."""

        async def timeline() -> Call:
            while (call := await self.calls.get()).operation not in HOME_TABS:
                pass
            return call

        if call := await self.until(timeline(), _TO_HEAR):
            answer = await self.until(call.answer(), self.timeout)
            if answer is None:
                raise SourceDown("X did not answer its own page")
            if not parse_timeline(answer.data) and (trouble := account_trouble(answer, self.now())):
                raise trouble

    async def hear_out(self) -> None:
        """Waits for the answers to the calls so far, since any of them may tell of trouble."""
        if answers := [call.answering for call in self._made.values()]:
            await self.until(asyncio.wait(answers), _TO_HEAR)

    async def close(self) -> bool:
        """Whether the tab is gone. That we closed it is no trouble."""
        self._closing = True
        return await close_tab(self.tab)

    def why_silent(self) -> SourceFailure:
        """Why a page that loaded never did what was expected of it."""
        if self._last_look == "signed_in":
            return SourceChanged("X's page gave no reply that xgate recognises")
        if self._last_look == "loading":
            return SourceDown("X's page did not finish loading")
        return SignedOut("X's page shows no signed-in account")

    def call_in(self, request: Request) -> Call | None:
        if request in self._made:
            return self._made[request]
        url = urlsplit(request.url)
        ours = url.netloc in (self._site.netloc, f"api.{self._site.netloc}")
        if not ours or "/graphql/" not in url.path:
            return None
        try:
            if request.method == "POST":
                variables = at(msgspec.json.decode(request.post_data_buffer or b""), "variables")
            else:
                variables = parse_qs(url.query).get("variables", [""])[0]
            if isinstance(variables, str):
                variables = msgspec.json.decode(variables)
        except (msgspec.DecodeError, RecursionError):
            variables = None
        # The query ID before the name changes with each of X's releases.
        operation = url.path.rpartition("/")[2]
        answering = asyncio.create_task(self._answer_to(request))
        call = Call(operation, variables if isinstance(variables, dict) else {}, answering)
        return self._made.setdefault(request, call)

    async def _answer_to(self, request: Request) -> Answer | None:
        try:
            response = await request.response()
            if response is None:
                return None
            reply = Reply(response.status, await response.body(), response.headers)
        except Error:
            return None
        # Receiving and decoding a megabyte each hold up the event loop for some 8 ms. A call needs
        # several turns of the loop, so only a real pause keeps it from waiting for both.
        pause = len(reply.body) * _PAUSE_PER_BYTE
        await asyncio.sleep(pause)
        answer = answer_in(reply)
        await asyncio.sleep(pause)
        # X limits each operation apart, so a limit matters only to whoever needs this answer.
        trouble = None if any(answer.data.values()) else account_trouble(answer, self.now())
        if isinstance(trouble, SourceBlocked | SignedOut):
            self._report(trouble)
        return answer

    async def _go(self, path: str) -> None:
        # Just after a login, the first navigation may be cut off by one of X's own.
        for last_try in (False, True):
            try:
                going = self.tab.goto(self._address + path, wait_until="commit", timeout=0)
                if await self.until(going, self.timeout):
                    return
                raise SourceDown("X's page did not load in time")
            except Error as error:
                if last_try or "net::" in error.message.replace("net::ERR_ABORTED", ""):
                    raise SourceDown("Chrome could not load X's page") from None

    def _report(self, trouble: SourceFailure) -> None:
        if not self._trouble.done():
            self._trouble.set_result(trouble)

    def _on_request(self, request: Request) -> None:
        if call := self.call_in(request):
            # Signed out, X still shows some pages, but with a guest's choice of posts.
            headers = request.headers
            if "x-guest-token" in headers and "x-twitter-auth-type" not in headers:
                self._report(SignedOut("X treats it as a guest"))
            self.calls.put_nowait(call)

    def _on_response(self, response: Response) -> None:
        request, status = response.request, response.status
        if not request.is_navigation_request() or request.frame != self.tab.main_frame:
            return
        page = answer_in(Reply(status, b"<html>", response.headers))
        if trouble := account_trouble(page, self.now()):
            self._report(trouble)
        elif status >= 400:
            self._report(SourceDown(f"X's page answered HTTP {status}"))

    def _on_navigated(self, frame: Frame) -> None:
        url = urlsplit(frame.url)
        if frame != self.tab.main_frame or url.netloc != self._site.netloc:
            return
        path = url.path.removeprefix(self._site.path)
        if _LOCKED_PATH.fullmatch(path):
            self._report(SourceBlocked("X has locked the account"))
        elif _SIGNED_OUT_PATH.fullmatch(path):
            self._report(SignedOut("X sent it to the login page"))

    def _on_closed(self, _: Page) -> None:
        if not self._closing:
            self._report(SourceDown("Chrome closed the tab"))

    async def _keep_looking(self) -> None:
        """Some trouble shows only in what the page draws."""
        while True:
            await asyncio.sleep(min(_LOOK_EVERY, self.timeout / 4))
            with contextlib.suppress(Error):  # the page is between two documents
                self._last_look = await self.tab.evaluate(_LOOK, NAVIGATION)
            if self._last_look == "challenge":
                self._report(SourceBlocked("X answered with a challenge"))
            elif self._last_look == "signed_out":
                self._report(SignedOut("X's page offers to log in"))


async def check_signed_in(page: XPage) -> None:
    """Returns if X draws and serves Home. Cookies prove nothing: X may revoke them."""
    async with page.opened("/home"):
        marker = page.tab.wait_for_selector(NAVIGATION, state="attached", timeout=0)
        if not await page.until(marker, page.timeout):
            raise page.why_silent()
        await page.hear_home()
        await page.hear_out()
