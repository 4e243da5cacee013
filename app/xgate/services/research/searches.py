"""Pages of a search or a timeline, read from a snapshot so that none skips or repeats a post."""

import asyncio
import dataclasses
from collections.abc import Hashable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import InvalidArgument, no_source_could
from xgate.model.post import Post
from xgate.services.research.finder import Batch, Finder, Listing, Position
from xgate.services.research.live import COULD_NOT
from xgate.store import keys
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context

SNAPSHOT_SECONDS = 1800
MOST_ROWS = 1200
MOST_REQUESTS = 6  # for one page; a filter may reject nearly all that a source gives
READING_PART = 0.7  # of the call's deadline
FRESHNESS_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
ENDED = 10**9  # the cache rank of a list with no more to read; otherwise it is the rows held

NO_SNAPSHOT = (
    "There was no snapshot of the earlier pages (it lasts 30 minutes), so the list was read "
    "again. This page may skip or repeat posts."
)


class Snapshot(msgspec.Struct, frozen=True, kw_only=True):
    # None fills the rest of a page that was served short, so that no post lands on it later.
    rows: tuple[Post | None, ...] = ()
    waiting: tuple[Post, ...] = ()  # older than the source has reached, such as a pinned post
    backend: str
    live: bool
    effective: str
    next: Position | None = None
    notes: tuple[str, ...] = ()

    def adding(self, batch: Batch, latest: bool) -> "Snapshot":
        known = {post.id for post in (*self.rows, *self.waiting) if post}
        new = [*self.waiting, *(post for post in batch.posts if post.id not in known)]
        if latest:
            new.sort(key=lambda post: int(post.id), reverse=True)
        early = _too_early(new, batch) if latest and batch.next else set()
        return replace(
            self,
            rows=(*self.rows, *(post for post in new if post.id not in early)),
            waiting=tuple(post for post in new if post.id in early),
            next=batch.next,
            notes=tuple(dict.fromkeys((*self.notes, *batch.notes))),
        )


class Found(msgspec.Struct, frozen=True):
    """One page of a snapshot."""

    snapshot: Snapshot
    version: Hashable  # differs whenever the snapshot does
    start: int
    end: int
    rebuilt: bool = False  # a later page found no snapshot

    @property
    def posts(self) -> tuple[Post, ...]:
        return tuple(post for post in self.snapshot.rows[self.start : self.end] if post)

    @property
    def has_more(self) -> bool:
        return self.snapshot.next is not None or any(self.snapshot.rows[self.end :])

    @property
    def notes(self) -> tuple[str, ...]:
        notes = (NO_SNAPSHOT if self.rebuilt else None, *self.snapshot.notes, self._why_short())
        return tuple(filter(None, notes))

    def _why_short(self) -> str | None:
        snapshot = self.snapshot
        if len(self.posts) == self.end - self.start:
            return None
        if self.has_more and len(snapshot.rows) < self.start:
            return "The list has not been read as far as this page yet. Repeat the call to read on."
        if self.has_more:
            return "This page is short: no more could be read in one call. The next carries on."
        if self.posts:
            return None
        if any(snapshot.rows):
            return "The list ends before this page."
        if snapshot.live:
            return "X was asked, and no posts match."
        return "The web index gave no matching posts. That does not show that there are none on X."


class Searches:
    def __init__(self, finder: Finder, store: Store, context: Context) -> None:
        self._finder = finder
        self._context = context
        self._openings = Cache("search", Batch, store, context)  # a tenant's keys share these
        self._snapshots = Cache("snapshot", Snapshot, store, context)

    def at_hand(
        self, caller: Caller, listing: Listing, freshness: str, page: int, limit: int
    ) -> Found | None:
        """What `page` gives, if memory has it."""
        start, end = (page - 1) * limit, page * limit
        name = _name(caller, self._describe(caller, listing, freshness))
        entry = self._snapshots.peek(name, end) if start < MOST_ROWS else None
        return Found(entry.value, (name, entry.at, entry.rank), start, end) if entry else None

    async def page(
        self, caller: Caller, listing: Listing, freshness: str, page: int, limit: int
    ) -> Found:
        start, end = (page - 1) * limit, page * limit
        if start >= MOST_ROWS:
            raise InvalidArgument(
                f"`page` is past the first {MOST_ROWS} posts. To go further back, add until: "
                "with the date of the last post to a search."
            )
        what = self._describe(caller, listing, freshness)
        rebuilt = False

        async def load(known: Entry[Snapshot] | None) -> Entry[Snapshot]:
            nonlocal rebuilt
            stop_at = _loop_time() + self._context.settings.call_deadline * READING_PART
            if known is None or (page == 1 and not known.serves(self._context.now(), 0)):
                rebuilt = page > 1
                known = await self._open(caller, self._fresh(listing, freshness), what, limit)
                if not known.value.live and start < len(known.value.rows):
                    stop_at = 0  # an index's allowance is too small to spend on filling a page
            snapshot = await self._extend(caller, listing, known.value, start, end, stop_at)
            rank = len(snapshot.rows) if snapshot.next else ENDED
            keep = self._context.now() - known.at + SNAPSHOT_SECONDS
            return Entry(snapshot, known.at, known.ttl, rank, keep)

        name = _name(caller, what)
        entry = await self._snapshots.fetch(name, load, caller.tenant, rank=end)
        return Found(entry.value, (name, entry.at, entry.rank), start, end, rebuilt)

    def _describe(self, caller: Caller, listing: Listing, freshness: str) -> str:
        """All that decides which posts a list holds."""
        return (
            f"{listing.latest} {listing.timeline is None} {listing.hydrate} {listing.broaden} "
            f"{freshness} {caller.setup.keyless} {self._context.settings.search_backend} "
            f"{listing.query}"
        )

    def _fresh(self, listing: Listing, freshness: str) -> Listing:
        if freshness not in FRESHNESS_DAYS:
            return listing
        seconds = int(self._context.now()) - FRESHNESS_DAYS[freshness] * 86400
        query = listing.query.not_before(datetime.fromtimestamp(seconds, UTC))
        if query.since and query.until and query.since >= query.until:
            raise InvalidArgument(
                f"The query's until: is before the {freshness} that `freshness` asks for."
            )
        return dataclasses.replace(listing, query=query)

    async def _open(
        self, caller: Caller, listing: Listing, what: str, size: int
    ) -> Entry[Snapshot]:
        async def load(_: Entry[Batch] | None) -> Entry[Batch]:
            batch = await self._finder.first(caller, listing, size)
            failed = batch.partial and not batch.live  # hits that could not be read
            ttl = 0 if failed else self._context.settings.search_cache_ttl
            return Entry(batch, self._context.now(), ttl)

        name = keys.private_name(caller.tenant, what)
        opening = await self._openings.fetch(name, load, caller.tenant)
        batch = opening.value
        empty = Snapshot(backend=batch.backend, live=batch.live, effective=batch.effective)
        return Entry(empty.adding(batch, listing.latest), opening.at, opening.ttl)

    async def _extend(
        self,
        caller: Caller,
        listing: Listing,
        snapshot: Snapshot,
        start: int,
        end: int,
        stop_at: float,
    ) -> Snapshot:
        """Reads on until the page is full, or for as long as one call should."""
        for _ in range(MOST_REQUESTS):
            held = len(snapshot.rows)
            if snapshot.next is None or held >= end or _loop_time() >= stop_at:
                break
            try:
                async with asyncio.timeout_at(stop_at):
                    batch = await self._finder.more(caller, listing, snapshot.next, end - held)
            except (*COULD_NOT, TimeoutError) as failure:
                if held > start:
                    break
                if isinstance(failure, TimeoutError):
                    raise
                raise no_source_could("read on in this list", [failure]) from None
            snapshot = snapshot.adding(batch, listing.latest)
            if not snapshot.live and len(snapshot.rows) > start:
                break
        if snapshot.next and start <= len(snapshot.rows) < end:
            return replace(snapshot, rows=snapshot.rows + (None,) * (end - len(snapshot.rows)))
        return snapshot


def _too_early(posts: list[Post], batch: Batch) -> set[str]:
    """The IDs of posts that are older than their place, so that newer ones may yet follow."""
    if batch.reach:
        return {post.id for post in posts if int(post.id) < batch.reach}
    # Reposts do not show how far a list has got, only that a post older than they is pinned.
    newest = max((int(post.id) for post in batch.posts if post.reposted_by), default=0)
    return {post.id for post in posts if int(post.id) < newest and not post.reposted_by}


def _name(caller: Caller, what: str) -> str:
    return keys.private_name(caller.tenant, f"{caller.key}\n{what}")


def _loop_time() -> float:
    return asyncio.get_running_loop().time()
