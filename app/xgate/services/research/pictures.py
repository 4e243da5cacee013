"""A post's picture, at the largest size that fits a model's context."""

import base64

from cachetools import TTLCache

from xgate.config.tenants import Caller
from xgate.model.faults import (
    InvalidArgument,
    NotFound,
    SourceFailure,
    Unavailable,
    no_source_could,
)
from xgate.model.image import Image
from xgate.model.post import Media, Post
from xgate.model.reference import ShortLink
from xgate.services.posts import Posts
from xgate.sources import media
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

MOST_BYTES = 700_000  # in base64 it stays under the 1 MB that clients allow a result
LONGEST_ALT = 2000
MEMORY_BYTES = 8 * 2**20


class Pictures:
    def __init__(self, posts: Posts, http: Http, context: Context) -> None:
        self._posts = posts
        self._http = http
        # By post and index. Only in memory, since pictures would crowd all else out of Redis.
        self._kept: TTLCache[tuple[str, int], Image] = TTLCache(
            MEMORY_BYTES, context.settings.tweet_cache_ttl, context.now, _size_of
        )

    def at_hand(self, caller: Caller, reference: str | ShortLink, index: int) -> Image | None:
        post = self._posts.at_hand(caller, reference)  # a deleted post's picture goes with it
        return self._kept.get((post.id, index)) if post else None

    async def read(self, caller: Caller, reference: str | ShortLink, index: int) -> Image:
        """The picture numbered `index`, from 1."""
        post = await self._posts.read(caller, reference, resolve_links=False)
        image = self._kept.get((post.id, index))
        if image is None:
            image = self._kept[post.id, index] = await self._picture(caller.tenant, post, index)
        return image

    async def _picture(self, tenant: str, post: Post, index: int) -> Image:
        pictures = _pictures_in(post)
        if not pictures:
            quoted = post.quoted_tweet
            hint = f" The post it quotes, {quoted.id}, has." if quoted and quoted.media else ""
            raise NotFound(f"Post {post.id} has no photo or video.{hint}")
        if index > len(pictures):
            raise InvalidArgument(f"`index` is {index}, but the post has only {len(pictures)}.")

        item = pictures[index - 1]
        url = item.url if item.type == "photo" else item.poster_url
        mime_type, picture = await self._fetch(tenant, url or "")
        what = "Picture" if item.type == "photo" else f"The poster of a {item.type}, item"
        return Image(
            mime_type=mime_type,
            data=base64.b64encode(picture).decode(),
            alt=item.alt and item.alt[:LONGEST_ALT],
            notes=(f"{what} {index} of {len(pictures)} in post {post.id}.",),
        )

    async def _fetch(self, tenant: str, url: str) -> tuple[str, bytes]:
        for size in media.SIZES:
            request = media.request(url, size)
            if request is None:
                raise Unavailable("That item has no picture on X's image host, the only one asked.")
            try:
                mime_type, picture = await self._http.ask(media.NAME, tenant, request, media.parse)
            except SourceFailure as failure:
                raise no_source_could("get the picture", [failure]) from None
            if len(picture) <= MOST_BYTES:
                return mime_type, picture
        raise Unavailable("The picture is too large at every size. Its link is in the post.")


def _pictures_in(post: Post) -> tuple[Media, ...]:
    """The post's media or, if it has none, its Article's cover."""
    if post.media or not (post.article and post.article.cover_url):
        return post.media
    return (Media(type="photo", url=post.article.cover_url),)


def _size_of(image: Image) -> int:
    return 2 * len(image.data) + LONGEST_ALT  # as text, and as bytes
