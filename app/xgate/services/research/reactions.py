"""The replies to a post and the posts that quote it. Only a live source has these."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, SourceFailure
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.query import Query, Term
from xgate.services.posts import Posts
from xgate.services.research.in_turn import NoneCould, first_answer, reasons
from xgate.services.research.live import LiveSource, LiveSources
from xgate.telemetry.context import Context

PAGE_ROWS = 20  # what a page holds, however many were asked for
SPARE_PAGES = 6  # for rows that are known already, or that answer another post

Ask = Callable[[LiveSource, str | None], Awaitable[Page]]


class Responses:
    """What has been gathered so far, which is kept if time runs out."""

    def __init__(self, what: str, wanted: int) -> None:
        self.what = what
        self.wanted = wanted
        self.posts: dict[str, Post] = {}
        self.notes: list[str] = []
        self.failed = False  # another try might find more
        self.short = False  # some that were asked for are missing

    @property
    def full(self) -> bool:
        return len(self.posts) >= self.wanted

    def add(self, posts: Iterable[Post]) -> None:
        self.posts |= {post.id: post for post in posts if not post.unavailable}

    def chosen(self) -> tuple[Post, ...]:
        """Those that the source ranked first, oldest first, so a reply follows its parent."""
        best = list(self.posts.values())[: self.wanted]
        return tuple(sorted(best, key=lambda post: int(post.id)))

    def fail(self, why: str) -> None:
        self.failed = True
        which = "More" if self.posts else "The"
        self.notes.append(f"{which} {self.what} could not be read{why}. There may be some.")

    def close(self, more: bool, counted: int) -> None:
        """`counted` is how many the post itself says there are."""
        got = len(self.posts)
        if more or got > self.wanted:
            self.short = not self.full
            self.notes.append(f"There may be more {self.what} than these.")
        elif got < counted:
            # X also counts those that are hidden or protected, so a few are often missing.
            self.short = 2 * got < min(counted, self.wanted)
            self.notes.append(
                f"The post counts {counted} {self.what}, but X gave {got}. The rest may be "
                "hidden, deleted or missing from its search."
            )


class Reactions:
    def __init__(self, live: LiveSources, posts: Posts, context: Context) -> None:
        self._live = live
        self._posts = posts
        self._context = context

    async def replies(
        self, caller: Caller, post: Post, thread: list[Post], found: Responses
    ) -> None:
        if not found.wanted:
            return
        in_thread = {row.id for row in thread}
        follow_ups = sum(bool(row.reply_to and row.reply_to.id == post.id) for row in thread)
        counted = ((post.metrics and post.metrics.replies) or 0) - follow_ups
        try:
            source, page = await self._first(
                caller, lambda s, _: s.replies(caller, post.id, found.wanted)
            )
            found.add(row for row in page.posts if row.id not in in_thread)
            found.notes += page.notes
            # A paid source's answer came from a search, so another would only cost more.
            settled = len(found.posts) >= counted or not source.shared
            if found.full or (page.cursor is None and settled):
                found.close(page.cursor is not None, counted)
                return
        except (NoneCould, Fault):
            pass

        # A conversation is named by its first post, and holds the replies to all of them.
        query = Query((Term("conversation_id", thread[0].id),))
        pool: list[Post] = []

        def take(page: Page) -> None:
            pool.extend(page.posts)
            under = {post.id, *found.posts}
            for row in sorted(pool, key=lambda row: int(row.id)):
                if row.reply_to and (row.reply_to.id in under or post is thread[0]):
                    under.add(row.id)
            found.add(row for row in pool if row.id in under and row.id not in in_thread)

        await self._gather(
            caller,
            lambda s, cursor: s.search(caller, query, True, cursor, found.wanted),
            take,
            found,
            counted,
        )
        # Below a gap the first post is unknown, so the search may have been for the wrong one.
        if thread[0].unavailable and not (found.full or found.failed):
            found.fail(" (the conversation's first post is unknown)")

    async def quotes(self, caller: Caller, post: Post, found: Responses) -> None:
        if not found.wanted:
            return
        await self._gather(
            caller,
            lambda source, cursor: source.quotes(caller, post.id, cursor, found.wanted),
            lambda page: found.add(page.posts),
            found,
            (post.metrics and post.metrics.quotes) or 0,
        )
        # FxTwitter's answer for "none" can be the same as for a failure. The count settles it.
        if found.failed and not found.posts and post.metrics and post.metrics.quotes == 0:
            found.failed, found.notes = False, []

    async def _gather(
        self, caller: Caller, ask: Ask, take: Callable[[Page], None], found: Responses, counted: int
    ) -> None:
        try:
            source, page = await self._first(caller, ask)
            cursor = None
            for pages_left in range(found.wanted // PAGE_ROWS + SPARE_PAGES - 1, -1, -1):
                take(page)
                found.notes += [note for note in page.notes if note not in found.notes]
                more = page.cursor not in (None, cursor)
                if found.full or not more or not pages_left:
                    return found.close(more, counted)
                page = await self._read(source, ask, cursor := page.cursor)
        except NoneCould as none:
            found.fail(reasons(none.failures))
        except SourceFailure as failure:
            found.fail(reasons([failure]))
        except Fault as fault:
            found.fail(f" ({fault.code})")

    async def _first(self, caller: Caller, ask: Ask) -> tuple[LiveSource, Page]:
        async def attempt(source: LiveSource) -> tuple[LiveSource, Page]:
            return source, await self._read(source, ask, None)

        attempts = (partial(attempt, source) for source in self._live(caller))
        return (await first_answer(attempts, self._context))[0]

    async def _read(self, source: LiveSource, ask: Ask, cursor: str | None) -> Page:
        page = await ask(source, cursor)
        if source.shared:
            await self._posts.remember(page.posts)
        return page
