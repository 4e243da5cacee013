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
from xgate.sources.xweb.graphql import Answer, answer_in, is_challenge, throttled
from xgate.upstream.exchange import Reply

T = TypeVar("T")

LOGIN_PATH = "/i/flow/login"
SIGNED_IN = '[data-testid="SideNav_AccountSwitcher_Button"], [data-testid="AppTabBar_Profile_Link"]'

_SIGNED_OUT_PATH = re.compile(r"/?|/login|/i/flow/(?:login|signup)/?|/i/jf/onboarding/.*")
_LOCKED_PATH = re.compile(r"/account/(?:access|locked|suspended|login_challenge)\b.*")
_PAUSE_PER_BYTE = 0.005 / 2**20
_LOOK_EVERY = 0.5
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
    request: Request

    async def answer(self) -> Answer | None:
        """X's whole answer, or None if it was cancelled or lost."""
        try:
            response = await self.request.response()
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
        return answer


class XPage:
    def __init__(self, tab: Page, address: str, timeout: float, now: Clock) -> None:
        self.tab, self.timeout, self.now = tab, timeout, now
        self.calls: asyncio.Queue[Call] = asyncio.Queue()  # in the order they were made
        self._address = address.rstrip("/")
        self._site = urlsplit(self._address)
        self._trouble: asyncio.Future[SourceFailure] = asyncio.get_running_loop().create_future()
        self._last_look = "loading"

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
                raise self._trouble.result()
            return task.result() if task.done() else None
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()  # seen, so asyncio does not log it

    def why_silent(self) -> SourceFailure:
        """Why a page that loaded never did what was expected of it."""
        if self._last_look == "signed_in":
            return SourceChanged("X's page gave no reply that xgate recognises")
        if self._last_look == "loading":
            return SourceDown("X's page did not finish loading")
        return SignedOut("X's page shows no signed-in account")

    def call_in(self, request: Request) -> Call | None:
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
        return Call(operation, variables if isinstance(variables, dict) else {}, request)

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
        reply = Reply(status, b"", response.headers)
        if is_challenge(reply) or status == 403:
            self._report(SourceBlocked("X answered with a challenge or a block page"))
        elif status == 429:
            self._report(throttled(reply, self.now()))
        elif status == 401:
            self._report(SignedOut("X no longer accepts its login"))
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
        self._report(SourceDown("Chrome closed the tab"))

    async def _keep_looking(self) -> None:
        """Some trouble shows only in what the page draws."""
        while True:
            await asyncio.sleep(min(_LOOK_EVERY, self.timeout / 4))
            with contextlib.suppress(Error):  # the page is between two documents
                self._last_look = await self.tab.evaluate(_LOOK, SIGNED_IN)
            if self._last_look == "challenge":
                self._report(SourceBlocked("X answered with a challenge"))
            elif self._last_look == "signed_out":
                self._report(SignedOut("X's page offers to log in"))


async def check_signed_in(page: XPage) -> None:
    """Returns if X draws the signed-in navigation. Cookies prove nothing: X may revoke them."""
    async with page.opened("/home"):
        marker = page.tab.wait_for_selector(SIGNED_IN, state="attached", timeout=0)
        if not await page.until(marker, page.timeout):
            raise page.why_silent()
