"""t.co, X's link shortener. It redirects a plain client, and gives a browser a refreshing page."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from xgate.model.faults import NotFound, SourceChanged
from xgate.model.post import Post
from xgate.sources import reading as read
from xgate.upstream.exchange import Reply, Request

NAME = "tco"

_REFRESH = re.compile(r"""content=(["'])\d{1,3}; ?url=([^<>]{1,8000}?)\1""", re.IGNORECASE)
_WARNING = re.compile(
    r"https?://(?:www\.)?(?:twitter|x)\.com/safety/unsafe_link_warning\?unsafe_link=(.+)"
)
_PAGE_HEAD = 16_384


def link_request(code: str) -> Request:
    return Request(f"/{code}")


def parse_link(reply: Reply) -> str:
    """The http or https address that the link leads to. We never request it."""
    read.refuse_if_blocked(reply)
    if reply.status == 404:
        raise NotFound("That t.co link does not exist. Its letter case matters, so copy it again.")
    target = ""
    if 300 <= reply.status < 400:
        target = reply.headers.get("location", "")
    elif reply.status == 200:
        refresh = _REFRESH.search(reply.body[:_PAGE_HEAD].decode(errors="replace"))
        target = read.unescape(refresh[2]) if refresh else ""
    if warning := _WARNING.fullmatch(target):
        # A target that is not percent-encoded keeps its own query.
        target = warning[1] if read.as_url(warning[1]) else unquote(warning[1].partition("&")[0])
    # A header's stray bytes arrive as surrogates, which no JSON encoder takes.
    if not read.as_url(target) or not target.isprintable():
        raise SourceChanged("its answer names no web address")
    return target


def short_codes(text: str) -> list[str]:
    """The codes of the t.co links in `text`, in order and once each."""
    return list(read.distinct(read.SHORT_LINK.findall(text)))


def with_links(post: Post, targets: Mapping[str, str]) -> Post:
    """`post` with the t.co links whose codes are in `targets` expanded."""
    text, card, quoted = read.expand(post.text, targets), post.card, post.quoted_tweet
    if card and card.url:
        card = replace(card, url=read.expand(card.url, targets))
    # A lone short link counts as missing text only until we know that it is not an Article's.
    lone_link = post.article is None and read.SHORT_LINK.fullmatch(post.text.strip())
    links = (*post.links, *read.links_in(post.text, targets))
    return replace(
        post,
        text=text,
        truncated=post.truncated and (not lone_link or read.may_hide_article(text)),
        links=read.distinct(read.expand(link, targets) for link in links),
        card=card,
        quoted_tweet=quoted and with_links(quoted, targets),
    )
