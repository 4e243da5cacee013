"""Which page of x.com shows each feed, and which of that page's requests carries it.

A link is only parsed: the address that Chrome opens is rebuilt from validated parts.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlencode

from xgate.model.account import Feed
from xgate.model.faults import InvalidArgument, shown
from xgate.model.reference import is_post_id, parse_handle, parse_reference
from xgate.sources.reading import Json

HOME_TABS = ("HomeTimeline", "HomeLatestTimeline")  # For you, Following

_LINK = re.compile(
    r"<?(?:https?://)?(?:(?:www|mobile|m)\.)?(?:x|twitter)\.com"
    r"(?P<path>/[^\s?#>]*)?(?:\?(?P<query>[^\s#>]*))?(?:#[^\s>]*)?>?",
    re.IGNORECASE | re.ASCII,
)
_ANY_LINK = re.compile(r"<?[a-z][a-z0-9+.-]*://\S*", re.IGNORECASE)
_LIST_PATH = re.compile(r"/i/lists/([0-9]{1,20})")
_PLAIN_PAGES: dict[str, Feed] = {
    "": "home",
    "/home": "home",
    "/notifications/mentions": "mentions",
    "/i/bookmarks": "bookmarks",
    "/i/bookmarks/all": "bookmarks",
    "/i/history": "bookmarks",
}
_TARGETS = {
    "list": "a list's ID or link (https://x.com/i/lists/<id>)",
    "search": "a query, or a link to a search on x.com",
    "user": "a handle or a profile link",
    "thread": "a post's ID or link",
}


class View(NamedTuple):
    path: str
    operations: tuple[str, ...]  # X renames them, so old and new names are listed
    variables: Mapping[str, str]

    def is_carried_by(self, operation: str, variables: Json) -> bool:
        """Pages fetch other timelines too, so the name alone is not enough."""
        return operation in self.operations and all(
            variables.get(name) == value for name, value in self.variables.items()
        )


class Target(NamedTuple):
    """A feed, and what it is of: a list or post ID, a handle or a query."""

    feed: Feed
    subject: str = ""
    latest: bool = True


NOTIFICATIONS = View("/notifications", ("NotificationsTimeline",), {"timeline_type": "All"})


def view_of(target: Target) -> View:
    subject = target.subject
    match target.feed:
        case "home":
            return View("/home", HOME_TABS[:1], {})
        case "following":
            return View("/home", HOME_TABS[1:], {})
        case "mentions":
            mentions = {"timeline_type": "Mentions"}
            return View("/notifications/mentions", NOTIFICATIONS.operations, mentions)
        case "bookmarks":
            return View("/i/bookmarks", ("Bookmarks",), {})
        case "list":
            return View(f"/i/lists/{subject}", ("ListLatestTweetsTimeline",), {"listId": subject})
        case "search":
            fields = {"q": subject, "src": "typed_query"} | ({"f": "live"} if target.latest else {})
            variables = {"rawQuery": subject, "product": "Latest" if target.latest else "Top"}
            path = f"/search?{urlencode(fields, quote_via=quote)}"
            return View(path, ("SearchTimeline",), variables)
        case "user":
            return View(f"/{subject}", ("UserOriginalsTimeline", "UserTweets"), {})
        case "thread":
            return View(f"/i/status/{subject}", ("TweetDetail",), {"focalTweetId": subject})


def parse_target(feed: Feed | None, text: str | None) -> Target:
    """What a caller's `feed` and `target` ask for. A link to x.com names its own feed."""
    text = (text or "").strip()
    if not text:
        if feed is None:
            raise InvalidArgument("Give feed, or a link to a page of x.com as target.")
        if feed in _TARGETS:
            raise InvalidArgument(f"feed {feed} needs a target: {_TARGETS[feed]}.")
        return Target(feed)
    if feed == "thread":
        return Target(feed, _post_id(text))
    if feed == "user":
        return Target(feed, _handle(text))
    if link := _LINK.fullmatch(text):
        target = _linked(text, (link["path"] or "").rstrip("/").lower(), link["query"] or "")
        if feed == "following" and target.feed == "home":
            return Target(feed)
        if feed in (None, target.feed):
            return target
        raise InvalidArgument(
            f"{shown(text)} is a link to feed {target.feed}, which does not fit feed {feed}."
        )
    if feed == "list" and is_post_id(text):
        return Target(feed, text)
    if feed == "search" and not _ANY_LINK.fullmatch(text):
        return Target(feed, text)
    if feed is None:
        raise InvalidArgument(f"{shown(text)} is not a link to x.com. Give feed as well.")
    raise InvalidArgument(
        f"{shown(text)} does not fit feed {feed}, which takes {_TARGETS.get(feed, 'no target')}."
    )


def _linked(text: str, path: str, query: str) -> Target:
    if path in _PLAIN_PAGES:
        return Target(_PLAIN_PAGES[path])
    if path == "/notifications":
        raise InvalidArgument("That page is not a feed of posts. Call get_notifications.")
    if listed := _LIST_PATH.fullmatch(path):
        return Target("list", listed[1])
    fields = parse_qs(query)
    if path == "/search" and (words := fields.get("q", [""])[0].strip()):
        if fields.get("f", ["top"])[0] not in ("live", "top"):
            raise InvalidArgument("Of a search, xgate reads only the tabs Top and Latest.")
        return Target("search", words, latest=fields.get("f") == ["live"])
    if "/status" in path or "/article/" in path:
        return Target("thread", _post_id(text))
    if path.count("/") > 1:
        raise InvalidArgument(f"{shown(text)} is not a page that xgate reads.")
    return Target("user", _handle(text))


def _handle(text: str) -> str:
    handle = parse_handle(text)
    if re.search(rf"\w/@?{handle}/+\w", text.partition("?")[0], re.IGNORECASE):
        raise InvalidArgument(
            f"{shown(text)} is not a page that xgate reads. For the profile's posts, give {handle}."
        )
    # Parsed again as a link, so that a bare "settings" or "logout" cannot open those pages.
    return parse_handle(f"x.com/{handle}")


def _post_id(text: str) -> str:
    reference = parse_reference(text)
    if not isinstance(reference, str):
        raise InvalidArgument("Give the post's ID or its x.com link; get_tweet opens a t.co link.")
    return reference
