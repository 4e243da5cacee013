"""The tags in the head of x.com/<handle>. They hold no counts."""

import re

from xgate.config.settings import Settings
from xgate.model.faults import NotFound, SourceChanged, SourceUnsure
from xgate.model.profile import Profile
from xgate.sources import reading as read
from xgate.sources.html_page import page_headers, parse_html
from xgate.sources.reading import as_profile_text, as_url
from xgate.upstream.exchange import Reply, Request

NAME = "x"

_TITLE = re.compile(r"(?P<name>.*) \(@(?P<username>\w{1,50})\) (?:on|/) (?:X|Twitter)", re.DOTALL)


def request(handle: str, settings: Settings) -> Request:
    return Request(f"/{handle}", headers=page_headers(settings))


def parse(reply: Reply, handle: str) -> Profile:
    tags = {
        meta.attributes.get("property") or meta.attributes.get("name"): content
        for meta in parse_html(reply).css("meta")
        if (content := meta.attributes.get("content"))
    }
    heading = as_profile_text(tags.get("og:title") or tags.get("twitter:title"))
    title = _TITLE.fullmatch(heading or "")
    if reply.status != 200 or title is None:
        read.refuse_if_blocked(reply)
        if reply.status == 404:
            raise NotFound(f"X has no account @{handle}. Check the spelling.")
        if reply.status == 200 and b"<html" not in reply.body.lower():
            raise SourceChanged("its reply is not a web page")
        # Not held against the source: callers' misspelt handles must not make it rest.
        raise SourceUnsure("its page shows no profile")
    if title["username"].lower() != handle.lower():
        raise SourceChanged("its page is not about the account asked for")

    bio = as_profile_text(tags.get("og:description") or tags.get("description"))
    banner = as_url(tags.get("twitter:image"))
    owner = re.search(r"/profile_banners/([0-9]{1,20})/", banner or "")
    return Profile(
        id=owner[1] if owner else None,
        username=title["username"],
        name=title["name"] or None,
        bio=None if bio and bio.startswith("The latest posts from") else bio,
        url=f"https://x.com/{title['username']}",
        avatar_url=as_url(tags.get("og:image")),
        banner_url=banner if owner else None,
        source=NAME,
    )
