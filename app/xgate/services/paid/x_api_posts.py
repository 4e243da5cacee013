"""Posts from the official X API. They were paid for, so each tenant has a cache of its own."""

import asyncio

from xgate.config.tenants import Caller
from xgate.model.faults import NotFound, SourceFailure, SourceUnsure, no_source_could
from xgate.model.post import Post
from xgate.services.paid.x_api_meter import XApiMeter
from xgate.services.posts import UNSETTLED_SECONDS
from xgate.sources import x_api
from xgate.sources.x_api_replies import Found, parse_posts
from xgate.store import keys
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context

GATHERING = 0.002  # seconds for which a lookup waits for others, to make one request of them

Batch = tuple[list[str], asyncio.Task[dict[str, Found]]]


class XApiPosts:
    def __init__(self, meter: XApiMeter, store: Store, context: Context) -> None:
        self._meter = meter
        self._context = context
        self._cache = Cache("x_api_post", Found, store, context)
        self._gathering: dict[tuple[Caller, str], Batch] = {}  # by who pays, and for which tool

    async def post(self, caller: Caller, post_id: str, fresh: bool) -> Post:
        try:
            return (await self.with_conversation(caller, post_id, fresh))[0]
        except SourceFailure as failure:
            raise no_source_could(f"read post {post_id}", [failure]) from None

    async def with_conversation(
        self, caller: Caller, post_id: str, fresh: bool = False
    ) -> tuple[Post, str | None]:
        async def load(_: Entry[Found] | None) -> Entry[Found]:
            found = await self._look_up(caller, post_id)
            ttl = self._context.settings.tweet_cache_ttl
            ttl = ttl if found.post else min(ttl, UNSETTLED_SECONDS)
            return Entry(found, self._context.now(), ttl, keep=UNSETTLED_SECONDS)

        name = keys.private_name(caller.tenant, post_id)
        found = (await self._cache.fetch(name, load, caller.tenant, fresh=fresh)).value
        if found.post is None:
            raise NotFound(found.gone)
        return found.post, found.conversation_id

    async def _look_up(self, caller: Caller, post_id: str) -> Found:
        payer = (caller, self._meter.current_tool())
        if payer not in self._gathering:
            ids: list[str] = []
            self._gathering[payer] = ids, self._context.background.start(self._send(payer, ids))
        ids, sending = self._gathering[payer]
        if post_id not in ids:
            ids.append(post_id)
        if len(ids) == x_api.MOST_IDS:
            del self._gathering[payer]
        if found := (await asyncio.shield(sending)).get(post_id):
            return found
        raise SourceUnsure("it said nothing certain about the post", source=x_api.NAME)

    async def _send(self, payer: tuple[Caller, str], ids: list[str]) -> dict[str, Found]:
        await asyncio.sleep(GATHERING)
        if len(ids) < x_api.MOST_IDS:
            del self._gathering[payer]
        request, most = x_api.posts_request(ids), len(ids) * x_api.DEAREST_POST
        return await self._meter.ask(payer[0], request, lambda reply: parse_posts(reply, ids), most)
