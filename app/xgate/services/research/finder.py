"""Gets one batch of a search or a timeline from the best source that answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice

import msgspec
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import SourceFailure, SourceSkipped, SourceUnsure, Unavailable
from xgate.model.matching import is_stub
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.query import Query
from xgate.model.reference import created_at_of
from xgate.services.posts import Posts
from xgate.services.research.in_turn import Attempt, NoneCould, first_answer, reasons
from xgate.services.research.live import COULD_NOT, Failure, LiveSource, LiveSources
from xgate.services.research.sifting import Sifted, hydrate, sift
from xgate.sources import brave, brave_api, ddg, exa, parallel, web_index
from xgate.sources.web_index import Index, Search
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

INDEXES = (parallel.INDEX, exa.INDEX, brave_api.INDEX, ddg.INDEX, brave.INDEX)
HYDRATION_PART = 0.15  # of the call's deadline

OLD_REPOSTS = (
    "Reposts of older posts were left out, though they may be recent: X does not say when a "
    "repost was made. To see them, use freshness=any."
)
NEEDS_LIVE = (
    "Only X's live search can answer this query, and it is turned off on this gateway. "
    "Add words or from:name, which a web index can look for."
)


@dataclass(frozen=True, slots=True)
class Listing:
    """A list of posts that someone wants."""

    query: Query
    latest: bool  # newest first; otherwise in the source's order of relevance
    timeline: str | None = None  # the handle, if a timeline would serve better than a search
    hydrate: bool = True
    broaden: bool = True
    stubs: bool = True  # hits that could not be read are kept


class Position(msgspec.Struct, frozen=True):
    """Where a source's list goes on."""

    backend: str
    cursor: str | None = None
    since: datetime | None = None  # kept, since a cursor holds only for the very same query
    timeline: bool = False


class Batch(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    posts: tuple[Post, ...]  # those that match
    backend: str
    live: bool
    effective: str
    next: Position | None = None
    reach: int | None = None  # see Page for these two
    passed: int | None = None
    partial: bool = False  # rows, or the posts behind them, could not be read
    notes: tuple[str, ...] = ()


class NothingIndexed(SourceUnsure):
    """An index answered, and has no post that matches. Another may."""

    def __init__(self, index: Index, batch: Batch, had_hits: bool) -> None:
        super().__init__("it has no match", source=index.name)
        self.index, self.batch, self.had_hits = index, batch, had_hits


class Finder:
    def __init__(self, live: LiveSources, http: Http, posts: Posts, context: Context) -> None:
        self._live = live
        self._http = http
        self._posts = posts
        self._context = context

    async def first(self, caller: Caller, listing: Listing, size: int) -> Batch:
        """Raises Unavailable or RateLimited when no source could look."""
        try:
            batch, failures = await first_answer(self._ways(caller, listing, size), self._context)
        except NoneCould as none:
            empty = [failure for failure in none.failures if isinstance(failure, NothingIndexed)]
            if not empty:
                live = any(self._http.is_on(source.name) for source in self._live_for(caller))
                if not live and web_index.translate(listing.query) is None:
                    raise Unavailable(NEEDS_LIVE) from None
                raise none.fault("search X") from None
            best = max(empty, key=lambda one: (one.batch.next is not None, one.had_hits))
            batch = best.batch if best.had_hits else await self._broader(caller, listing, best)
            failures = none.failures
        return batch if batch.live else replace(batch, notes=(_not_live(failures), *batch.notes))

    async def more(self, caller: Caller, listing: Listing, at: Position, size: int) -> Batch:
        """The batch at a position. Raises one of COULD_NOT, or Unavailable."""
        for source in self._live_for(caller):
            if source.name == at.backend:
                return await self._from_live(source, caller, listing, at, size)
        for index in self._indexes_for(caller):
            if index.name == at.backend:
                try:
                    return await self._from_index(index, caller, listing, at)
                except NothingIndexed as nothing:
                    return nothing.batch
        raise Unavailable("The source of this list is no longer in use. Start again at page 1.")

    def _ways(self, caller: Caller, listing: Listing, size: int) -> Iterator[Attempt[Batch]]:
        since = listing.query.since
        for source in self._live_for(caller):
            for timeline in (True, False) if listing.timeline else (False,):
                start = Position(source.name, None, since, timeline)
                yield partial(self._from_live, source, caller, listing, start, size)
        for index in self._indexes_for(caller):
            start = Position(index.name, None, since)
            yield partial(self._from_index, index, caller, listing, start)

    def _live_for(self, caller: Caller) -> Sequence[LiveSource]:
        chosen, sources = self._context.settings.search_backend, self._live(caller)
        if chosen == "auto" or not caller.setup.keyless:
            return sources
        return [source for source in sources if source.name == chosen]

    def _indexes_for(self, caller: Caller) -> list[Index]:
        settings = self._context.settings
        if not caller.setup.keyless:
            return []
        if settings.search_backend != "auto":
            return [index for index in INDEXES if index.name == settings.search_backend]
        usable = (i for i in INDEXES if settings.brave_api_key or i is not brave_api.INDEX)
        return [index for index in usable if self._http.is_on(index.source)]

    async def _from_live(
        self, source: LiveSource, caller: Caller, listing: Listing, at: Position, size: int
    ) -> Batch:
        query = Query(listing.query.clauses, at.since, listing.query.until)
        if at.timeline and listing.timeline:
            page = await source.timeline(caller, listing.timeline, at.cursor, size)
            # It also carries other people's posts, as the context of replies.
            rows = [post for post in page.posts if _put_there_by(post, listing.timeline)]
            page = replace(page, posts=tuple(rows))
            found = sift(Query((), query.since, query.until), rows, live=True)
            if query.since and _has_undated_repost(rows, query.since):
                found.notes.append(OLD_REPOSTS)
        else:
            page = await source.search(caller, query, listing.latest, at.cursor, size)
            found = sift(query, page.posts, live=True)
            if listing.timeline:
                found.notes.append("The timeline could not be read, so these come from a search.")
        if source.shared:
            await self._posts.remember(page.posts)

        reached = page.passed and created_at_of(str(page.passed))
        past_the_dates = listing.latest and query.since and reached and reached < query.since
        ended = past_the_dates or page.cursor in (None, at.cursor)
        return Batch(
            posts=tuple(found.posts),
            backend=source.name,
            live=True,
            effective=page.effective or str(query),
            next=None if ended else replace(at, cursor=page.cursor),
            reach=page.reach,
            passed=page.passed,
            partial=page.partial,
            notes=(*page.notes, *found.notes),
        )

    async def _from_index(
        self, index: Index, caller: Caller, listing: Listing, at: Position, text: str | None = None
    ) -> Batch:
        query = Query(listing.query.clauses, at.since, listing.query.until)
        text = text or web_index.translate(query)
        page = await self._ask_index(index, caller, text, query.since, at.cursor)

        read = Sifted(list(page.posts), [])
        if listing.hydrate:
            seconds = self._context.settings.call_deadline * HYDRATION_PART
            read = await hydrate(self._posts, caller, query, page.posts, seconds)
        rows = [post for post in read.posts if listing.stubs or not is_stub(post)]
        found = sift(query, rows, live=False, hydrated=listing.hydrate)
        if len(rows) < len(read.posts):
            found.notes.append("Some hits could not be read, and were left out for now.")
        if listing.latest and found.posts:
            found.notes.append("These are the index's best matches, newest first. Newer may exist.")
        batch = Batch(
            posts=tuple(found.posts),
            backend=index.name,
            live=False,
            effective=page.effective,
            # A later page of an index may hold newer posts, which would break the order.
            next=replace(at, cursor=page.cursor) if page.cursor and not listing.latest else None,
            partial=listing.hydrate and any(post.source == index.name for post in read.posts),
            notes=(*read.notes, *found.notes),
        )
        if not batch.posts:
            raise NothingIndexed(index, batch, had_hits=bool(page.posts))
        return batch

    async def _ask_index(
        self,
        index: Index,
        caller: Caller,
        text: str | None,
        since: datetime | None,
        cursor: str | None,
    ) -> Page:
        now = datetime.fromtimestamp(self._context.now(), UTC)
        try:
            if text is None:
                raise SourceSkipped("a web index needs words or a handle to look for")
            search = Search(text, web_index.period_covering(now - since) if since else "", cursor)
            request = index.request(search, self._context.settings)
        except SourceFailure as failure:
            failure.source = index.source
            raise
        hits = await self._http.ask(index.source, caller.tenant, request, index.parser(search))
        return replace(web_index.stubs_from(hits, index.name), effective=text)

    async def _broader(self, caller: Caller, listing: Listing, empty: NothingIndexed) -> Batch:
        """A second, looser try at an index that had nothing. The filters still hold."""
        looser = web_index.broaden(listing.query) if listing.broaden else None
        if looser is None:
            return empty.batch
        query, text = looser
        start = Position(empty.index.name, None, query.since)
        loosened = Listing(query, listing.latest, hydrate=listing.hydrate)
        try:
            batch = await self._from_index(empty.index, caller, loosened, start, text)
        except COULD_NOT:
            return empty.batch
        label = (
            "The index had nothing for the query as given, so it was broadened: see "
            "`query.effective`. These posts may have only some of the words."
        )
        return replace(batch, next=None, notes=(label, *batch.notes))


def _put_there_by(post: Post, handle: str) -> bool:
    names = (post.reposted_by, post.author and post.author.username)
    return any(isinstance(name, str) and name.lower() == handle.lower() for name in names)


def _has_undated_repost(rows: list[Post], since: datetime) -> bool:
    """Whether a repost of a post from before `since` may itself have been made after it."""
    old = (post for post in rows if post.created_at and post.created_at < since)
    # Two old posts of the account's own, since one may be pinned, show that the rest is old too.
    return any(post.reposted_by for post in islice(old, 2))


def _not_live(failures: list[Failure]) -> str:
    return (
        f"X's live search was not used{reasons(failures)}. A web index answered, and it misses "
        "most new and little-read posts."
    )
