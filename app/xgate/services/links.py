"""t.co links: asked for one hop, and their targets never visited."""

import asyncio
import contextlib

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, InvalidArgument, SourceFailure, no_source_could, shown
from xgate.model.post import Post
from xgate.model.reference import ShortLink, parse_reference
from xgate.sources import tco
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

MOST_PER_POST = 20
EXPANSION_WAIT = 1.5  # the post is in hand, and should not wait long for its links


def short_codes_in(post: Post) -> list[str]:
    quoted = post.quoted_tweet
    return tco.short_codes(f"{post.text} {quoted.text}" if quoted else post.text)


class Links:
    def __init__(self, http: Http, store: Store, context: Context) -> None:
        self._http = http
        self._context = context
        self._cache = Cache("link", str, store, context)

    async def post_id(self, caller: Caller, reference: str | ShortLink, fresh: bool = False) -> str:
        """The ID of the post that a parsed reference names. Only a t.co link costs a request."""
        if isinstance(reference, str):
            return reference
        if not caller.setup.keyless:
            raise InvalidArgument("This tenant does not use t.co. Give the post's own link.")
        try:
            target = await self._target(caller.tenant, reference.code, fresh)
        except SourceFailure as failure:
            raise no_source_could("follow that t.co link", [failure]) from None
        with contextlib.suppress(InvalidArgument):
            if isinstance(post_id := parse_reference(target), str):
                return post_id
        raise InvalidArgument(f"That t.co link leads to {shown(target, 200)}, not to a post.")

    async def expand(self, caller: Caller, post: Post, fresh: bool = False) -> Post:
        """`post` with the t.co links that its source left in it expanded, or noted."""
        codes = short_codes_in(post)
        if not codes or not caller.setup.keyless:
            return post
        targets: dict[str, str] = {}

        async def look_up(code: str) -> None:
            with contextlib.suppress(Fault, SourceFailure, TimeoutError):
                async with asyncio.timeout(EXPANSION_WAIT):
                    targets[code] = await self._target(caller.tenant, code, fresh)

        await asyncio.gather(*map(look_up, codes[:MOST_PER_POST]))
        post = tco.with_links(post, targets)
        if len(targets) < len(codes):
            return post.noting("Some t.co links could not be expanded, and are left as they were.")
        return post

    async def _target(self, tenant: str, code: str, fresh: bool) -> str:
        async def load(_: Entry[str] | None) -> Entry[str]:
            target = await self._http.ask("tco", tenant, tco.link_request(code), tco.parse_link)
            return Entry(target, self._context.now(), self._context.settings.link_cache_ttl)

        return (await self._cache.fetch(code, load, tenant, fresh=fresh)).value
