"""Reads posts through the shared cache, and says what is missing from them."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Protocol

import msgspec
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, NotFound, RateLimited, Unavailable
from xgate.model.post import Post
from xgate.model.reference import ShortLink
from xgate.services.links import Links, short_codes_in
from xgate.services.post_sources import Answer, PostSources
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context

MEMORY_BYTES = 8 * 2**20
STALE_SECONDS = 3600
UNSETTLED_SECONDS = 60  # the longest life of a `not_found`, or of a post with text missing
SOURCES_PART = 0.9  # of the call's deadline; the rest is for finding a stale copy

EDITS_UNKNOWN = "The source that knows of edits gave nothing, so a newer version may exist."

# Ranks in the cache: text missing and FxTwitter not asked; asked in vain; nothing more to learn.
UNENRICHED, INCOMPLETE, SETTLED = 0, 1, 2


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    """A post, or why there is none."""

    post: Post | None = None
    gone: str = ""
    short_links: bool = False  # worked out once, since a long text is slow to search


class PaidPosts(Protocol):
    """A source on a tenant's own credentials. What it reads stays out of the shared cache."""

    async def post(self, caller: Caller, post_id: str, fresh: bool) -> Post:
        """Raises NotFound on evidence, or another Fault when it cannot tell."""


class Posts:
    def __init__(
        self,
        sources: PostSources,
        links: Links,
        store: Store,
        context: Context,
        own: PaidPosts | None = None,
    ) -> None:
        self._sources = sources
        self._links = links
        self._context = context
        self._own = own
        self._brief_life = min(UNSETTLED_SECONDS, context.settings.tweet_cache_ttl)
        self._cache = Cache("post", Known, store, context, MEMORY_BYTES)

    def at_hand(self, caller: Caller, reference: str | ShortLink) -> Post | None:
        """What `read` gives by default, if memory has it and there is nothing to add to it."""
        if isinstance(reference, ShortLink) or not caller.setup.keyless:
            return None
        entry = self._cache.peek(reference, SETTLED, usable=_needs_nothing)
        return entry.value.post if entry else None

    async def read(
        self,
        caller: Caller,
        reference: str | ShortLink,
        *,
        enrich: bool | None = None,
        resolve_links: bool | None = None,
        include_quoted: bool = True,
        fresh: bool = False,
    ) -> Post:
        """The post that a parsed reference names. None takes an option from the settings."""
        settings = self._context.settings
        reference = await self._links.post_id(caller, reference, fresh)
        enrich = settings.enrich if enrich is None else enrich

        if self._own is not None and not caller.setup.keyless:
            post = await self._own.post(caller, reference, fresh)
        elif not fresh and (entry := self._cache.peek(reference, SETTLED)):
            post = _post_in(entry)
        else:
            post = await self._fetch(caller, reference, enrich, fresh)

        if not include_quoted:
            post = replace(post, quoted_tweet=None)
        if settings.resolve_links if resolve_links is None else resolve_links:
            post = await self._links.expand(caller, post, fresh)
        return post if post.whole else post.noting(_what_is_missing(post, enrich))

    async def remember(self, posts: Iterable[Post]) -> None:
        """Fills the shared cache with public posts that a keyless source gave in some list."""

        async def keep(post: Post) -> None:
            known = await self._cache.last_known(post.id)
            if known and known.value.post is None:
                return  # a list can lag behind a deletion, so only a read may bring the post back
            post = replace(post, reposted_by=None, notes=())  # nothing of how it was found
            await self._cache.put(post.id, self._entry(post, known))

        await asyncio.gather(*(keep(post) for post in posts if post.whole and not post.unavailable))

    async def _fetch(self, caller: Caller, post_id: str, enrich: bool, fresh: bool) -> Post:
        try:
            post = await self._fetch_keyless(caller.tenant, post_id, enrich, fresh)
        except (Unavailable, RateLimited, TimeoutError):
            if second := await self._ask_own(caller, post_id, fresh):
                return second
            if not fresh and (stale := await self._last_known(post_id)):
                return stale
            raise
        if enrich and not post.whole and (second := await self._ask_own(caller, post_id, fresh)):
            return second.completed_from(post)
        return post

    async def _fetch_keyless(self, tenant: str, post_id: str, enrich: bool, fresh: bool) -> Post:
        rank = INCOMPLETE if enrich else UNENRICHED

        async def load(known: Entry[Known] | None) -> Entry[Known]:
            try:
                found = await self._sources.fetch(tenant, post_id, enrich)
            except NotFound as gone:
                return self._gone(gone)
            if found.late is not None:
                self._context.background.start(self._add_late(found.post, found.late))
            entry = self._entry(found.post, known)
            if found.edits_unknown and not _post_in(entry).superseded_by:
                noted = _post_in(entry).noting(EDITS_UNKNOWN)
                entry = replace(entry, value=replace(entry.value, post=noted))
            if _post_in(entry).whole:
                return entry
            return replace(
                entry, ttl=self._brief_life, rank=UNENRICHED if found.held_back else rank
            )

        async with asyncio.timeout(self._context.settings.call_deadline * SOURCES_PART):
            return _post_in(await self._cache.fetch(post_id, load, tenant, rank=rank, fresh=fresh))

    async def _add_late(self, post: Post, late: Awaitable[Answer]) -> None:
        answer, known = await late, await self._cache.last_known(post.id)
        if isinstance(answer, NotFound):
            await self._cache.put(post.id, self._gone(answer))
        elif isinstance(answer, Post) and post.whole and known and known.value.post:
            await self._cache.put(post.id, self._entry(post.completed_from(answer), known))

    def _entry(self, post: Post, known: Entry[Known] | None) -> Entry[Known]:
        post = post.completed_from(known.value.post if known else None)
        value = Known(post, short_links=bool(short_codes_in(post)))
        ttl = self._context.settings.tweet_cache_ttl
        return Entry(value, self._context.now(), ttl, SETTLED, STALE_SECONDS)

    def _gone(self, why: NotFound) -> Entry[Known]:
        # Kept on after its minute, to outdate the copies in lists and in other replicas' memory.
        now = self._context.now()
        return Entry(Known(gone=why.message), now, self._brief_life, SETTLED, STALE_SECONDS)

    async def _ask_own(self, caller: Caller, post_id: str, fresh: bool) -> Post | None:
        if self._own is None or caller.setup.x_api is None:
            return None
        try:
            return await self._own.post(caller, post_id, fresh)
        except NotFound:
            raise
        except Fault:
            return None

    async def _last_known(self, post_id: str) -> Post | None:
        known = await self._cache.last_known(post_id)
        if known is None or known.value.post is None:
            return None
        self._context.metrics.stale_served.inc()
        minutes = round((self._context.now() - known.at) / 60)
        return replace(known.value.post, stale=True).noting(
            f"No source could be asked, so this is a copy from {minutes} min ago. "
            "The post may have changed or gone since."
        )


def _needs_nothing(known: Known) -> bool:
    return known.post is not None and not known.short_links


def _post_in(entry: Entry[Known]) -> Post:
    if entry.value.post is None:
        raise NotFound(entry.value.gone)
    return entry.value.post


def _what_is_missing(post: Post, enrich: bool) -> str:
    cut = post if post.truncated else post.quoted_tweet
    whose = "this post" if cut is post else "the quoted post"
    what = "The body of the Article in" if cut and cut.article else "Part of the text of"
    # A source that cannot tell whether it cut a quoted post says so in a note on it.
    missing = "may be missing" if cut is not post and cut and cut.notes else "is missing"
    if enrich:
        return f"{what} {whose} {missing}: no source could give it. Try again in a minute."
    return f"{what} {whose} {missing}. Call get_tweet with enrich=true to get it."
