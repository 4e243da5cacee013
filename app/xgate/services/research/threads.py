"""A thread from any post in it: its ancestors, its author's follow-ups, and what is missing."""

import asyncio
import contextlib
from collections.abc import Hashable
from functools import partial

import msgspec

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, NotFound
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.reference import ShortLink, created_at_of, post_url
from xgate.services.links import Links
from xgate.services.posts import Posts
from xgate.services.research.in_turn import NoneCould, first_answer, reasons
from xgate.services.research.live import LiveSource, LiveSources
from xgate.services.research.own_posts import OwnPosts
from xgate.services.research.reactions import Reactions, Responses
from xgate.services.research.searches import NO_SNAPSHOT, SNAPSHOT_SECONDS
from xgate.store import keys
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context

MOST_LOOKS = 10  # at a live source, each from the last post found
MOST_PARENTS = 100  # read one by one
READING_PART = 0.8  # of the call's deadline

UNSEARCHED = "If a deleted post cuts this thread, the rest is missing: no search could tell."


class Thread(msgspec.Struct, frozen=True):
    tweets: tuple[Post, ...]  # oldest first; a gap is a post with `unavailable` set
    replies: tuple[Post, ...]
    quotes: tuple[Post, ...]
    complete: bool
    notes: tuple[str, ...]


class _Chain:
    """The posts found so far, and the reasons to think that there are others."""

    def __init__(self) -> None:
        self.posts: dict[str, Post] = {}
        self.doubts: list[str] = []
        self.failed = False  # another try might find more
        self.notes: list[str] = []  # they do not make it incomplete

    def add(self, *posts: Post) -> None:
        for post in posts:
            if post.id not in self.posts or self.posts[post.id].unavailable:
                self.posts[post.id] = post

    def in_order(self) -> list[Post]:
        return sorted(self.posts.values(), key=lambda post: int(post.id))

    def last(self) -> Post:
        return next(post for post in reversed(self.in_order()) if not post.unavailable)

    def missing_parents(self) -> list[str]:
        parents = (post.reply_to.id for post in self.posts.values() if post.reply_to)
        return sorted(set(parents) - self.posts.keys())


class Threads:
    def __init__(
        self, live: LiveSources, posts: Posts, links: Links, store: Store, context: Context
    ) -> None:
        self._live = live
        self._posts = posts
        self._links = links
        self._context = context
        self._reactions = Reactions(live, posts, context)
        self._cache = Cache("thread", Thread, store, context)

    def at_hand(
        self, caller: Caller, reference: str | ShortLink, replies: int, quotes: int
    ) -> tuple[Thread, Hashable] | None:
        """What `read` gives, if memory has it, and a value that differs whenever that does."""
        if isinstance(reference, ShortLink):
            return None
        name = _name(caller, reference, replies, quotes)
        entry = self._cache.peek(name)
        return (entry.value, (name, entry.at)) if entry else None

    async def read(
        self,
        caller: Caller,
        reference: str | ShortLink,
        replies: int,
        quotes: int,
        renew: bool,
        handle: str | None,
    ) -> Thread:
        """The key's snapshot of the thread. `renew` reads it again if the search TTL has passed.

        `handle` is a guess at the author, which saves a round trip when it is right.
        """
        post_id = await self._links.post_id(caller, reference)

        async def load(_: Entry[Thread] | None) -> Entry[Thread]:
            own = OwnPosts(self._live, caller, self._context)
            if handle:
                own.begin(post_id, handle)
            thread, failed = await self._fetch(caller, post_id, replies, quotes, own)
            ttl = 0 if failed else self._context.settings.search_cache_ttl
            return Entry(thread, self._context.now(), ttl, keep=SNAPSHOT_SECONDS)

        name = _name(caller, post_id, replies, quotes)
        if not renew and (known := await self._cache.last_known(name)):
            return known.value
        thread = (await self._cache.fetch(name, load, caller.tenant)).value
        if renew:
            return thread
        return msgspec.structs.replace(thread, notes=(NO_SNAPSHOT, *thread.notes))

    async def _fetch(
        self, caller: Caller, post_id: str, reply_count: int, quote_count: int, own: OwnPosts
    ) -> tuple[Thread, bool]:
        chain = _Chain()
        replies, quotes = Responses("replies", reply_count), Responses("quotes", quote_count)
        try:
            async with asyncio.timeout(self._context.settings.call_deadline * READING_PART):
                post_id = await self._follow(caller, post_id, chain)
                asked = chain.posts[post_id]
                await self._complete(caller, asked, chain, own)
                await asyncio.gather(
                    self._reactions.replies(caller, asked, chain.in_order(), replies),
                    self._reactions.quotes(caller, asked, quotes),
                )
        except TimeoutError:
            if post_id not in chain.posts:
                raise
            chain.failed = True
            chain.doubts.append("Time ran out before everything was read. Try again shortly.")

        chain.add(*(_gap(parent, "unread") for parent in chain.missing_parents()))
        tweets = chain.in_order()
        if gaps := [post.id for post in tweets if post.unavailable]:
            chain.doubts.append(
                f"The thread has gaps at {', '.join(gaps[:10])}: `unavailable` says why."
            )
        if tweets[0].unavailable:
            chain.doubts.append("Any posts before the first gap are unknown.")
        failed = chain.failed or replies.failed or quotes.failed
        notes = (*dict.fromkeys(chain.doubts), *chain.notes, *replies.notes, *quotes.notes)
        complete = not (chain.doubts or failed or replies.short or quotes.short)
        return Thread(tuple(tweets), replies.chosen(), quotes.chosen(), complete, notes), failed

    async def _follow(self, caller: Caller, post_id: str, chain: _Chain) -> str:
        """Starts the chain. Gives the post's ID, which differs if a repost's was asked for."""
        try:
            await self._look(caller, post_id, chain)
        except NoneCould as none:
            post = await self._posts.read(caller, post_id)
            if post.id != post_id:
                with contextlib.suppress(NoneCould):
                    await self._look(caller, post.id, chain)
            if not chain.posts:
                chain.failed = True
                chain.doubts.append(
                    f"No live source gave the thread{reasons(none.failures)}, so only parent links "
                    "were followed. Later posts are unknown: ask with the thread's last post."
                )
            chain.add(post)
            post_id = post.id
        if post_id not in chain.posts or chain.posts[post_id].unavailable:
            chain.add(post := await self._posts.read(caller, post_id))
            post_id = post.id
        return post_id

    async def _complete(self, caller: Caller, asked: Post, chain: _Chain, own: OwnPosts) -> None:
        await self._walk_up(caller, chain)
        first, author = chain.in_order()[0], _author(asked)
        if author and not chain.doubts:
            own.begin(first.id, author)
        await self._walk_down(caller, asked.id, chain)
        if author and not chain.doubts:
            later, sure = await own.after(chain.last(), first.id, author)
            chain.notes += [] if sure else [UNSEARCHED]
            await self._cross_gaps(caller, later, author, chain)
        await self._walk_up(caller, chain)

    async def _cross_gaps(
        self, caller: Caller, later: list[Post], author: str, chain: _Chain
    ) -> None:
        """Adds those of the author's later posts that carry the thread on, and not side talk."""
        met, looks = {post.id for post in later} | chain.posts.keys(), 0
        for post in later:
            parent = post.reply_to
            if post.id in chain.posts or _author(post) != author or parent is None:
                continue
            to_self = (parent.username or author).lower() == author
            if not to_self or (parent.id in met and parent.id != chain.last().id):
                continue
            if (looks := looks + 1) > MOST_LOOKS:
                chain.doubts.append(f"The thread may go on at {post.id}. Ask for its thread.")
                return
            branch = _Chain()
            branch.add(*chain.posts.values(), post)
            with contextlib.suppress(NoneCould, NotFound):
                await self._look(caller, post.id, branch)
            await self._walk_up(caller, branch)
            new = [row for row in branch.posts.values() if row.id not in chain.posts]
            if all(row.unavailable or _author(row) == author for row in new):
                chain.add(*new)
                chain.failed |= branch.failed

    async def _look(self, caller: Caller, post_id: str, chain: _Chain) -> None:
        async def ask(source: LiveSource) -> Page:
            page = await source.thread(caller, post_id)
            if source.shared:
                await self._posts.remember(page.posts)
            return page

        attempts = (partial(ask, source) for source in self._live(caller))
        page, _ = await first_answer(attempts, self._context)
        chain.add(*page.posts)
        if page.partial:
            chain.doubts += ["The source gave only part of it. Later posts are unknown."]
            chain.doubts += page.notes

    async def _walk_down(self, caller: Caller, looked_from: str, chain: _Chain) -> None:
        """A source cuts a long thread without saying so. So look again from its last post."""
        for looks_left in range(MOST_LOOKS, -1, -1):
            last = chain.last()
            if last.id == looked_from or (last.metrics and last.metrics.replies == 0):
                return
            if not looks_left:
                break
            try:
                await self._look(caller, looked_from := last.id, chain)
            except (NoneCould, NotFound):
                chain.failed = True
                break
        chain.doubts.append(f"The thread may go on after {last.id}. Ask for that post's thread.")

    async def _walk_up(self, caller: Caller, chain: _Chain) -> None:
        for _ in range(MOST_PARENTS):
            if not (missing := chain.missing_parents()):
                return
            parent = missing[-1]
            try:
                post = await self._posts.read(caller, parent)
            except NotFound as gone:
                chain.add(_gap(parent, "not_found").noting(gone.message))
            except Fault:
                chain.failed = True
                chain.add(_gap(parent, "unread"))
            else:
                chain.posts[parent] = post  # under the ID that its reply knows it by


def _name(caller: Caller, post_id: str, replies: int, quotes: int) -> str:
    what = f"{caller.key} {caller.setup.keyless} {post_id} {replies} {quotes}"
    return keys.private_name(caller.tenant, what)


def _author(post: Post) -> str | None:
    return post.author.username.lower() if post.author else None


def _gap(post_id: str, why: str) -> Post:
    url = post_url(post_id, None)
    return Post(id=post_id, url=url, created_at=created_at_of(post_id), unavailable=why)
