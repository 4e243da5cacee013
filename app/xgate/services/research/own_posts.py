"""An author's posts in a conversation, by search: a walk down a thread ends at a deleted post."""

import asyncio

from xgate.config.tenants import Caller
from xgate.model.faults import Fault
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.query import Query, Term
from xgate.services.research.in_turn import PATIENCE
from xgate.services.research.live import COULD_NOT, LiveSources
from xgate.telemetry.context import Context

MOST_PAGES = 3
PAGE_SIZE = 100


class OwnPosts:
    """For one reading of one thread."""

    def __init__(self, live: LiveSources, caller: Caller, context: Context) -> None:
        # A paid source finds its threads by this very search, so it is not asked again.
        self._source = next((source for source in live(caller) if source.shared), None)
        self._caller = caller
        self._context = context
        self._begun: dict[tuple[str, str, str | None], asyncio.Task[Page | None]] = {}

    def begin(
        self, first_id: str, author: str, cursor: str | None = None
    ) -> asyncio.Task[Page | None]:
        """Starts a search, once, so that it runs beside other requests."""
        key = (first_id, author.lower(), cursor)
        if key not in self._begun:
            self._begun[key] = self._context.background.start(self._search(*key))
        return self._begun[key]

    async def after(self, last: Post, first_id: str, author: str) -> tuple[list[Post], bool]:
        """Those newer than `last`, oldest first, and whether that is all of them."""
        found: dict[int, Post] = {}
        cursor, ended = None, False
        for _ in range(MOST_PAGES):
            if ended or (page := await self.begin(first_id, author, cursor)) is None:
                break
            found |= {int(post.id): post for post in page.posts}
            reached = int(last.id) in found or bool(page.passed and page.passed < int(last.id))
            ended, cursor = reached or page.cursor in (None, cursor), page.cursor
        return [found[number] for number in sorted(found) if number > int(last.id)], ended

    async def _search(self, first_id: str, author: str, cursor: str | None) -> Page | None:
        if self._source is None:
            return Page()
        query = Query((Term("conversation_id", first_id), Term("from", author)))
        asking = self._source.search(self._caller, query, True, cursor, PAGE_SIZE)
        try:
            return await asyncio.wait_for(asking, self._context.settings.call_deadline * PATIENCE)
        except (*COULD_NOT, Fault, TimeoutError):
            return None
