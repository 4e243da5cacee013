"""Fits a result to the size that clients pass on whole. No post is ever dropped."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from operator import itemgetter
from typing import Any

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from xgate.model.post import Post
from xgate.model.record import Record

# Of 25,000 characters, the rest is for the notice that MCP adds.
MOST_CHARACTERS = 24_850
MOST_POSTS = {"full": 30, "brief": 60}  # in one result, by `detail`
SHORTEST_CUT = 280
REMEMBERED_BYTES = 2 * 2**20

CUT_NOTE = (
    "Text was cut to fit. For the rest of a post that has `next_offset`, "
    "call get_tweet with its `id` and text_offset set to that number."
)
BRIEF_NOTE = "Some posts were made brief to fit. Call get_tweet with an `id` for the whole post."

encode = msgspec.json.Encoder().encode


class Fitter:
    """`fit`, with a memory: shrinking takes many tries, and a cached post is read many times."""

    def __init__(self) -> None:
        self._shrunk: LRUCache[bytes, tuple[bytes, int]] = LRUCache(
            REMEMBERED_BYTES, getsizeof=itemgetter(1)
        )

    def fit(self, result: Record) -> bytes:
        whole = encode(result)
        if len(whole) <= MOST_CHARACTERS:
            return whole
        known = self._shrunk.get(whole)
        if known is None:
            fitted = fit(result)
            known = fitted, len(whole) + len(fitted)
            if known[1] <= REMEMBERED_BYTES:
                self._shrunk[whole] = known
        return known[0]


def fit(result: Record) -> bytes:
    """The result's JSON, after shortening the longest texts and then making the last rows brief."""
    encoded = encode(result)
    if _fits(encoded):
        return encoded
    rows: list[Post] = []
    _map_posts(result, lambda post: rows.append(post) or post)  # type: ignore[func-returns-value]
    if not rows:
        return encoded

    def shrunk(longest: int, brief_rows: int) -> bytes:
        place = count(len(rows), -1)
        smaller = _map_posts(
            result, lambda post: post.brief() if next(place) <= brief_rows else _cut(post, longest)
        )
        notes = [CUT_NOTE] if any(_longest_text(row) > longest for row in rows) else []
        notes += [BRIEF_NOTE] if brief_rows else []
        return encode(replace(smaller, notes=(*smaller.notes, *notes, *result.notes_when_cut)))

    # Each search finds the least shrinking that fits.
    brief_rows = bisect_left(range(len(rows)), True, key=lambda n: _fits(shrunk(SHORTEST_CUT, n)))
    lengths = range(min(MOST_CHARACTERS, max(map(_longest_text, rows))), SHORTEST_CUT, -1)
    step = bisect_left(lengths, True, key=lambda longest: _fits(shrunk(longest, brief_rows)))
    return shrunk(lengths[step] if step < len(lengths) else SHORTEST_CUT, brief_rows)


def in_detail(result: Any, detail: str) -> Any:
    """A post or a result, with every post in it made brief if `detail` asks for that."""
    return _map_posts(result, Post.brief) if detail == "brief" else result


def _fits(encoded: bytes) -> bool:
    return len(encoded) <= MOST_CHARACTERS or len(encoded.decode()) <= MOST_CHARACTERS


def _longest_text(post: Post) -> int:
    return max(len(post.text), _longest_text(post.quoted_tweet) if post.quoted_tweet else 0)


def _cut(post: Post, longest: int) -> Post:
    if post.quoted_tweet is not None:
        post = replace(post, quoted_tweet=_cut(post.quoted_tweet, longest))
    if len(post.text) <= longest:
        return post
    text = post.text[:longest]
    return replace(
        post,
        text=text,
        truncated=True,
        next_offset=post.text_offset + longest,
        links=links_within(text, post.links),
    )


def links_within(text: str, links: tuple[str, ...]) -> tuple[str, ...]:
    """The links of one part of a text. An Article's whole list could crowd out the text itself."""
    return links if len(links) <= 10 else tuple(link for link in links[:200] if link in text)


def _map_posts(value: Any, change: Callable[[Post], Post]) -> Any:
    if isinstance(value, Post):
        return change(value)
    if isinstance(value, Record):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        return replace(value, **{name: _map_posts(v, change) for name, v in fields.items()})
    if isinstance(value, tuple | list):
        return type(value)(_map_posts(item, change) for item in value)
    return value
