"""FxTwitter as a live source. Its bare 404 proves nothing, so each request gets a second try."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import SourceFailure, SourceSkipped, SourceUnsure
from xgate.model.page import Page
from xgate.model.profile import Profile
from xgate.model.query import Query
from xgate.services.post_sources import LEFT_FOR_SEARCH
from xgate.services.research.live import COULD_NOT, NoSuchAccount
from xgate.sources import fxtwitter
from xgate.sources import fxtwitter_lists as lists
from xgate.store.allowances import Allowances
from xgate.upstream.exchange import Reply, Request
from xgate.upstream.http import FAILURES_BEFORE_REST, REST_SECONDS, Http

T = TypeVar("T")

# Its search can go dark for days while its other routes work, so search rests by itself.
SEARCH = "fxtwitter_search"
KNOWN_HANDLE = "X"


class FxTwitterLive:
    name = fxtwitter.NAME
    shared = True

    def __init__(self, http: Http, allowances: Allowances) -> None:
        self._http = http
        self._allowances = allowances
        self._dark_searches = 0  # in a row

    async def search(
        self, caller: Caller, query: Query, latest: bool, cursor: str | None, size: int
    ) -> Page:
        try:
            text = lists.translate(query)
            if await self._allowances.resting(SEARCH):
                raise SourceSkipped("its search is dark, so it rests")
        except SourceFailure as failure:
            failure.source = self.name
            raise
        request = lists.search_request(text, latest, cursor, size)
        try:
            page = await self._ask(caller, request, lists.parse_search)
        except SourceUnsure:
            # A later page, or a conversation, may fail for its own reasons.
            self._dark_searches += cursor is None and not query.required("conversation_id")
            if self._dark_searches >= FAILURES_BEFORE_REST:
                await self._allowances.rest(SEARCH, REST_SECONDS["down"], "dark")
            raise
        self._dark_searches = 0
        return replace(page, effective=text)

    async def timeline(self, caller: Caller, handle: str, cursor: str | None, size: int) -> Page:
        request = lists.timeline_request(handle, cursor, size)
        page = await self._ask(caller, request, lists.parse_list)
        if cursor is None and not page.posts:
            why = "its timeline was empty, as it can be for an account with posts"
            raise SourceUnsure(why, source=self.name)
        return page

    async def thread(self, caller: Caller, post_id: str) -> Page:
        parse = partial(lists.parse_thread, post_id=post_id)
        return await self._ask(caller, lists.thread_request(post_id), parse, LEFT_FOR_SEARCH)

    async def replies(self, caller: Caller, post_id: str, size: int) -> Page:
        parse = partial(lists.parse_replies, post_id=post_id)
        return await self._ask(caller, lists.replies_request(post_id), parse, LEFT_FOR_SEARCH)

    async def quotes(self, caller: Caller, post_id: str, cursor: str | None, size: int) -> Page:
        request = lists.quotes_request(post_id, cursor, size)
        return await self._ask(caller, request, lists.parse_list, LEFT_FOR_SEARCH)

    async def profile(self, caller: Caller, handle: str) -> Profile:
        try:
            return await self._profile(caller, handle)
        except SourceUnsure:
            if handle.upper() == KNOWN_HANDLE or not await self._finds_accounts(caller):
                raise
        raise NoSuchAccount("it knows no such account", source=self.name)

    async def _finds_accounts(self, caller: Caller) -> bool:
        with contextlib.suppress(*COULD_NOT):
            return bool(await self._profile(caller, KNOWN_HANDLE))
        return False

    async def _profile(self, caller: Caller, handle: str) -> Profile:
        parse = partial(lists.parse_profile, handle=handle)
        return await self._ask(caller, lists.profile_request(handle), parse, LEFT_FOR_SEARCH)

    async def _ask(
        self, caller: Caller, request: Request, parse: Callable[[Reply], T], leave: float = 0
    ) -> T:
        try:
            return await self._http.ask(self.name, caller.tenant, request, parse, leave=leave)
        except SourceUnsure:
            return await self._http.ask(self.name, caller.tenant, request, parse, leave=leave)
