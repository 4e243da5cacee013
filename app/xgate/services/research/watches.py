"""Standing searches that deliver each matching post once.

A poll reads upstream with no lock held, then merges what it found into the stored watch with a
write that fails if another poll wrote first. So any replica can poll, at any time.
"""

import asyncio
import contextlib
import secrets
from datetime import UTC, datetime
from functools import partial

import msgspec
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, InvalidArgument, NotFound, StoreAway, Unavailable, shown
from xgate.model.post import Post
from xgate.model.query import Query, parse_query
from xgate.model.record import Record
from xgate.model.watch import EDIT_WINDOW, LOOK_BACK, Memory, id_at
from xgate.services.research.finder import Finder
from xgate.services.research.live import COULD_NOT
from xgate.services.research.watch_scan import Resume, Scan, Scanner
from xgate.sources import syndication
from xgate.store.redis import Store
from xgate.store.watches import MOST_WATCHES, Stored, TooManyWatches, WatchStore
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

EDIT_CHECK_SECONDS = 3
TOO_MANY = f"This key has {MOST_WATCHES} watches, the most allowed. Delete one first."


class Summary(Record, frozen=True):
    name: str
    query: str
    pending: int
    deliveries: int
    polled_at: datetime | None = None


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    posts: tuple[Post, ...] = ()
    number: int | None = None  # counts the deliveries that held posts
    has_more: bool = False
    complete: bool = False
    backend: str | None = None
    live: bool | None = None
    notes: tuple[str, ...] = ()


class Watch(msgspec.Struct, frozen=True, kw_only=True):
    query: str
    memory: Memory
    opened: bool = False  # a poll of this query has been answered
    resume: Resume | None = None
    latest: Delivery = Delivery()  # how the latest reading went, without its posts
    last: Delivery | None = None  # for `replay`
    polled_at: float | None = None


class Watches:
    def __init__(self, finder: Finder, http: Http, store: Store, context: Context) -> None:
        self._finder = finder
        self._http = http
        self._store = store
        self.durable = store.durable
        self._context = context

    async def summaries(self, caller: Caller) -> list[Summary]:
        stored = await self._of(caller).summaries()
        found = (msgspec.json.decode(summary, type=Summary) for summary in stored)
        return sorted(found, key=lambda summary: summary.name)

    async def delete(self, caller: Caller, name: str) -> None:
        if not await self._of(caller).delete(name):
            raise _unknown(name, "action=list shows those that it has.")

    async def replay(self, caller: Caller, name: str) -> Delivery:
        _, watch = await self._define(caller, name, None)
        return watch.last or Delivery(notes=("This watch has not delivered anything yet.",))

    async def poll(self, caller: Caller, name: str, query: Query | None, limit: int) -> Delivery:
        stored, watch = await self._define(caller, name, query)
        # A new query is saved only after X has had the chance to refuse it.
        unsaved = None if watch.opened else query
        try:
            scan = await self._scan(caller, watch, limit)
        except (Fault, TimeoutError) as failure:
            # After an outage it does stand, so that the next poll catches up from now.
            while unsaved and not isinstance(failure, InvalidArgument):
                if await self._write(caller, name, stored, watch):
                    break
                stored, watch = await self._define(caller, name, unsaved)
            raise
        polled_query = watch.query.lower()
        versions: dict[str, Post | None] = {}
        while True:
            watch = _after(watch, scan) if scan else watch
            posts, rest = watch.memory.pending[:limit], watch.memory.pending[limit:]
            posts, notes = await self._tie_edits(caller, posts, watch.memory, versions)
            delivery = replace(
                watch.latest,
                posts=posts,
                number=_deliveries(watch) + 1 if posts else None,
                has_more=bool(rest) or watch.latest.has_more,
                notes=(*watch.latest.notes, *notes),
            )
            watch = replace(
                watch,
                memory=replace(watch.memory, pending=rest),
                last=delivery if posts else watch.last,
                polled_at=self._context.now(),
            )
            try:
                if await self._write(caller, name, stored, watch):
                    return delivery
            except StoreAway:
                raise Unavailable(
                    "The gateway's store stopped answering, and this delivery may have been "
                    "recorded. Shortly, call again with action=replay, and then poll."
                ) from None
            stored, watch = await self._define(caller, name, unsaved)
            if watch.query.lower() != polled_query:
                raise Unavailable("The watch's query was changed during this poll. Poll again.")

    def _of(self, caller: Caller) -> WatchStore:
        return WatchStore(self._store, caller.tenant, caller.key)

    async def _define(self, caller: Caller, name: str, query: Query | None) -> tuple[Stored, Watch]:
        """What is stored, and the watch as it would be with `query`. It writes nothing."""
        stored = await self._of(caller).read(name)
        watch = msgspec.json.decode(stored.state, type=Watch) if stored.state else None
        if watch and (query is None or watch.query.lower() == str(query).lower()):
            return stored, watch
        if query is None:
            raise _unknown(name, "Poll with a `query` to create it.")
        if watch is None and len(await self._of(caller).summaries()) >= MOST_WATCHES:
            raise InvalidArgument(TOO_MANY)
        # A changed query takes over from the last poll, so that the time since is not lost.
        start = (watch and watch.polled_at) or self._context.now()
        return stored, _started(str(query), id_at(start) - LOOK_BACK, watch)

    async def _write(self, caller: Caller, name: str, read: Stored, watch: Watch) -> bool:
        """False if another call has written since `read`."""
        try:
            return await self._of(caller).write(name, read, _to_store(name, watch))
        except TooManyWatches:
            raise InvalidArgument(TOO_MANY) from None

    async def _scan(self, caller: Caller, watch: Watch, limit: int) -> Scan | None:
        """None when enough is pending already, which also bounds how much can be."""
        if len(watch.memory.pending) > limit:
            return None
        query, floor = parse_query(watch.query, stored=True), watch.memory.floor
        scanner = Scanner(self._finder, caller, query, floor, self._context)
        try:
            return await scanner.scan(watch.resume, 0 if watch.opened else limit)
        except (Fault, TimeoutError):
            if not watch.memory.pending:
                raise
        note = "No source could be searched, so these are only posts that were found before."
        return Scan(floor, resume=watch.resume, live=False, notes=[note])

    async def _tie_edits(
        self,
        caller: Caller,
        posts: tuple[Post, ...],
        memory: Memory,
        versions: dict[str, Post | None],
    ) -> tuple[tuple[Post, ...], list[str]]:
        """Marks edits with their first version's ID. Of keyless sources, only syndication knows."""

        async def look_up(post_id: str) -> None:
            versions[post_id] = None
            request = syndication.post_request(post_id)
            parse = partial(syndication.parse_post, post_id=post_id)
            with contextlib.suppress(*COULD_NOT, Fault, TimeoutError):
                async with asyncio.timeout(EDIT_CHECK_SECONDS):
                    found = await self._http.ask("syndication", caller.tenant, request, parse)
                    versions[post_id] = found

        suspects = [p.id for p in posts if p.source == "fxtwitter" and memory.may_be_edit(p)]
        if caller.setup.keyless:
            await asyncio.gather(*(look_up(i) for i in suspects if i not in versions))
        posts = tuple(post.completed_from(versions.get(post.id)) for post in posts)
        notes = []
        if edits := [f"{p.id} (of {p.original_id})" for p in posts if p.original_id]:
            notes.append(f"These are edits of earlier posts, not new ones: {', '.join(edits)}.")
        if not all(map(versions.get, suspects)):
            notes.append("Whether some of these are edits of earlier posts could not be checked.")
        return posts, notes


def _started(query: str, floor: int, old: Watch | None) -> Watch:
    """A new watch, or an old one with a new query, which still repeats nothing it delivered."""
    if old is None:
        return Watch(query=query, memory=Memory(floor=floor))
    undelivered = {post.id for post in old.memory.pending}
    seen = {i: author for i, author in old.memory.seen.items() if i not in undelivered}
    memory = Memory(floor=floor, seen=seen)
    return Watch(query=query, memory=memory, last=old.last, polled_at=old.polled_at)


def _after(watch: Watch, scan: Scan) -> Watch:
    """The watch with a scan merged in. Another poll may have moved it since the scan began."""
    memory, posts = watch.memory, scan.posts
    if watch.opened:
        # Any lower, and a post that the other poll delivered may have been forgotten.
        posts = [post for post in posts if int(post.id) >= memory.floor - EDIT_WINDOW]
    else:
        memory = replace(memory, floor=scan.floor)
    latest = Delivery(
        has_more=scan.unfinished,
        complete=scan.complete,
        backend=scan.backend,
        live=scan.live,
        notes=tuple(scan.notes),
    )
    memory = memory.finding(posts).raised_to(scan.new_floor)
    return replace(watch, memory=memory, opened=True, resume=scan.resume, latest=latest)


def _to_store(name: str, watch: Watch) -> Stored:
    polled_at = datetime.fromtimestamp(int(watch.polled_at), UTC) if watch.polled_at else None
    summary = Summary(name, watch.query, len(watch.memory.pending), _deliveries(watch), polled_at)
    versioned = msgspec.to_builtins(summary) | {"version": secrets.token_hex(8)}
    return Stored(msgspec.json.encode(versioned), msgspec.json.encode(watch))


def _deliveries(watch: Watch) -> int:
    return (watch.last.number or 0) if watch.last else 0


def _unknown(name: str, advice: str) -> NotFound:
    return NotFound(f"This key has no watch named {shown(name)}. {advice}")
