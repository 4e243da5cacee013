"""Searches, timelines, threads and profiles from the official X API."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import (
    BudgetExhausted,
    Fault,
    InvalidArgument,
    LoginRequired,
    SourceFailure,
    StoreAway,
)
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.profile import Profile
from xgate.model.query import Query, Term
from xgate.model.reference import created_at_of
from xgate.services.paid.x_api_meter import XApiMeter, skipped
from xgate.services.paid.x_api_posts import XApiPosts
from xgate.sources import x_api
from xgate.sources.x_api_replies import parse_list, parse_profile
from xgate.store import keys
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Request

THREAD_PAGES, THREAD_PAGE_SIZE = 4, 25
ONLY_RECENT = "The X API searched only the last 7 days. To reach further back, add since:DATE."
NO_FOLLOW_UPS = "The X API could not be asked for the author's later posts."
NO_ARCHIVE = "This tenant's X API token cannot search further back than 7 days."


class XApiLive:
    """A LiveSource."""

    name = x_api.NAME
    shared = False

    def __init__(self, meter: XApiMeter, posts: XApiPosts, store: Store, context: Context) -> None:
        self._meter = meter
        self._posts = posts
        self._context = context
        self._user_ids = Cache("x_api_user", str, store, context)
        self._conversations = Cache("x_api_conversation", Page, store, context)

    async def search(
        self, caller: Caller, query: Query, latest: bool, cursor: str | None, size: int
    ) -> Page:
        with _giving_way(caller):
            page = await self._search(caller, query, latest, cursor, size)
        notes = [f"The X API has no {term}, so it was not sent." for term in x_api.left_out(query)]
        if query.since is None and not x_api.needs_archive(query, self._now()):
            notes.append(ONLY_RECENT)
        return replace(page, notes=(*page.notes, *notes))

    async def timeline(self, caller: Caller, handle: str, cursor: str | None, size: int) -> Page:
        async def load(_: Entry[str] | None) -> Entry[str]:
            user_id = (await self.profile(caller, handle)).id
            if user_id is None:
                raise skipped("it gave no ID for the account")
            return Entry(user_id, self._context.now(), self._context.settings.profile_cache_ttl)

        with _giving_way(caller):
            name = keys.private_name(caller.tenant, handle.lower())
            user_id = (await self._user_ids.fetch(name, load, caller.tenant)).value
            return await self._list(caller, x_api.timeline_request(user_id, cursor), size)

    async def thread(self, caller: Caller, post_id: str) -> Page:
        with _giving_way(caller):
            post, conversation = await self._posts.with_conversation(caller, post_id)
        if post.id != post_id:
            raise skipped("the post is a repost")
        if post.author is None or conversation is None:
            return Page(posts=(post,), partial=True)
        author = post.author.username

        async def load(_: Entry[Page] | None) -> Entry[Page]:
            page = await self._own_posts_in(caller, conversation, author)
            ttl = 0 if page.partial else self._context.settings.search_cache_ttl
            return Entry(page, self._context.now(), ttl)

        # Kept, since a thread is looked at again from its last post, and X charges by the post.
        name = keys.private_name(caller.tenant, f"{conversation} {author.lower()}")
        page = (await self._conversations.fetch(name, load, caller.tenant)).value
        return replace(page, posts=_chain_through(post, page.posts, author))

    async def replies(self, caller: Caller, post_id: str, size: int) -> Page:
        with _giving_way(caller):
            _, conversation = await self._posts.with_conversation(caller, post_id)
            operator = "conversation_id" if conversation == post_id else "in_reply_to_tweet_id"
            query = _from_post(post_id, Term(operator, post_id))
            return await self._search(caller, query, False, None, size)

    async def quotes(self, caller: Caller, post_id: str, cursor: str | None, size: int) -> Page:
        with _giving_way(caller):
            return await self._list(caller, x_api.quotes_request(post_id, cursor), size)

    async def profile(self, caller: Caller, handle: str) -> Profile:
        request = x_api.profile_request(handle)
        with _giving_way(caller):
            return await self._meter.ask(
                caller, request, lambda reply: parse_profile(reply, handle), x_api.USER_PRICE
            )

    async def _own_posts_in(self, caller: Caller, conversation: str, author: str) -> Page:
        terms = (Term("conversation_id", conversation), Term("from", author))
        query, found = _from_post(conversation, *terms), Page()
        try:
            for _ in range(THREAD_PAGES):
                page = await self._search(caller, query, True, found.cursor, THREAD_PAGE_SIZE)
                partial = found.partial or page.partial
                found = replace(page, posts=found.posts + page.posts, partial=partial)
                if found.cursor is None:
                    break
        except (SourceFailure, Fault):
            return Page(posts=found.posts, partial=True, notes=(NO_FOLLOW_UPS,))
        return replace(found, cursor=None, partial=found.partial or found.cursor is not None)

    async def _search(
        self, caller: Caller, query: Query, latest: bool, cursor: str | None, size: int
    ) -> Page:
        """Our cursor names its route, since the API's token is good only where it came from."""
        now = self._now()
        old = x_api.needs_archive(query, now)
        route, _, token = (cursor or ("all:" if old else "recent:")).partition(":")
        request = x_api.search_request(query, latest, token, route == "all", now)
        try:
            page = await self._list(caller, request, size)
        except x_api.NoAccess:
            if cursor or not old or (query.until and query.until < now - x_api.RECENT):
                raise
            return await self._search(caller, query, latest, "recent:", size)
        if old and route == "recent":
            page = replace(page, partial=True, notes=(*page.notes, NO_ARCHIVE))
        cursor = page.cursor and f"{route}:{page.cursor}"
        return replace(page, cursor=cursor, effective=request.params["query"])

    async def _list(self, caller: Caller, request: Request, size: int) -> Page:
        size = min(max(size, x_api.SMALLEST_PAGE), x_api.LARGEST_PAGE)
        sized = dataclasses.replace(request, params={**request.params, "max_results": str(size)})
        try:
            return await self._meter.ask(caller, sized, parse_list, size * x_api.DEAREST_POST)
        except BudgetExhausted:
            if size == x_api.SMALLEST_PAGE:
                raise
            return await self._list(caller, request, x_api.SMALLEST_PAGE)  # that may still fit

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._context.now(), UTC)


@contextlib.contextmanager
def _giving_way(caller: Caller) -> Iterator[None]:
    """Where the API is only a fallback, its refusal lets the next source be asked."""
    reasons = {
        BudgetExhausted: "its spending cap or credit is used up",
        LoginRequired: "this tenant's token is missing or wrong",
        StoreAway: "nothing is spent while the store is away",
        InvalidArgument: "it would not take the request",
    }
    try:
        yield
    except Fault as fault:
        if caller.setup.keyless and type(fault) in reasons:
            raise skipped(reasons[type(fault)]) from None
        raise


def _from_post(post_id: str, *terms: Term) -> Query:
    """A query that reaches back to when the post was made."""
    return Query(terms, since=created_at_of(post_id) or x_api.FIRST_POST)


def _chain_through(post: Post, rows: Iterable[Post], author: str) -> tuple[Post, ...]:
    """The post's ancestors and follow-ups, without the author's side talk with other people."""
    known = {row.id: row for row in rows} | {post.id: post}
    chain = {post.id: post}
    for row in sorted(known.values(), key=lambda row: int(row.id)):
        if row.reply_to is not None and int(row.id) > int(post.id):
            to_self = (row.reply_to.username or "").lower() == author.lower()
            after_a_gap = to_self and row.reply_to.id not in known
            if row.reply_to.id in chain or (after_a_gap and int(row.reply_to.id) > int(post.id)):
                chain[row.id] = row
    while post.reply_to and post.reply_to.id in known and post.reply_to.id not in chain:
        post = known[post.reply_to.id]
        chain[post.id] = post
    return tuple(chain.values())
