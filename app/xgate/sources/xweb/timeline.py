"""One page of any timeline: its posts and notifications, without adverts or recommendations."""

from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from xgate.model.account import Notification
from xgate.model.faults import SourceChanged
from xgate.model.post import Post
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_count, as_id, as_objects, as_text, at
from xgate.sources.xweb.posts import parse_author, parse_post, why_withheld

_KINDS_BY_ICON = {
    "heart_icon": "like",
    "retweet_icon": "repost",
    "person_icon": "follow",
    "bell_icon": "suggestion",
    "bird_icon": "system",
    "security_alert_icon": "system",
}
_KINDS_BY_EVENT = {
    "user_replied_to_your_tweet": "reply",
    "user_mentioned_you": "mention",
    "user_quoted_your_tweet": "quote",
}
_ROWS = ("TimelineTweet", "TimelineNotification", "TimelineTombstone")
_NOT_ROWS = ("TimelineUser", "TimelinePrompt", "TimelineTrend", "TimelineLabel")
_FOLDED = ("ShowMore", "ShowMoreThreads", "ShowMoreThreadsPrompt", "Gap")
_DEEPEST_PATH = 8


class Row(NamedTuple):
    """A post or a notification, not yet parsed: a page may hold far more than a caller wants."""

    entry_id: str
    content: Json
    event: str | None
    pinned: bool

    def post(self) -> Post | None:
        """None if X withholds it. Raises SourceChanged for an unknown shape."""
        if self.content.get("itemType") == "TimelineTombstone":
            return None
        if "tweet_results" not in self.content:
            raise SourceChanged("a row of X's reply holds no post")
        return parse_post(at(self.content, "tweet_results", "result"))

    def gap(self) -> Post | None:
        """What stands in for a withheld post, if the entry names it."""
        post_id = as_id(self.entry_id.rpartition("-")[2])
        reason = why_withheld(at(self.content, "tweet_results", "result"))
        return Post(id=post_id, unavailable=reason) if post_id else None

    def notification(self) -> Notification | None:
        """None if X withholds it. Raises SourceChanged for an unknown shape."""
        if self.content.get("itemType") == "TimelineNotification":
            return _notification(self.content)
        post = self.post()
        if post is None or post.author is None:
            return None
        kind = _KINDS_BY_EVENT.get(self.event or "", "reply" if post.reply_to else "mention")
        did = {"reply": "replied to you", "quote": "quoted you"}.get(kind, "mentioned you")
        return Notification(
            kind=kind,
            actors=(post.author,),
            text=f"@{post.author.username} {did}",
            tweets=(post,),
            created_at=post.created_at,
        )


class Timeline:
    """A page, sorted into rows and what it says about further pages."""

    def __init__(self, instructions: list[Json]) -> None:
        self.rows: list[Row] = []
        self.folded = False  # some posts are behind a "show more" button
        self._entries = self._unknown = 0
        self._bottom = self._ended = self._prompt = False
        for instruction in instructions:
            self._follow(instruction)
        if self._unknown and not self.rows and not self._prompt:
            raise SourceChanged("X's reply has entries of a kind that xgate does not know")

    @property
    def has_more(self) -> bool:
        """The last page holds cursors only, a bottom one among them."""
        return self._bottom and self._entries > 0 and not self._ended

    @property
    def capped(self) -> bool:
        """X's daily reading cap has no error code: a prompt takes the place of the posts."""
        return self._prompt and not self.rows

    def _follow(self, instruction: Json) -> None:
        kind = instruction.get("type")
        if kind == "TimelineTerminateTimeline":
            self._ended |= instruction.get("direction") in ("Bottom", "TopAndBottom")
        elif kind == "TimelineAddToModule":
            self._module(instruction.get("moduleEntryId"), instruction.get("moduleItems"))
        elif kind in ("TimelinePinEntry", "TimelineReplaceEntry"):
            self._entry(instruction.get("entry"), pinned=kind == "TimelinePinEntry")
        elif kind == "TimelineAddEntries" and isinstance(instruction.get("entries"), list):
            for entry in instruction["entries"]:
                self._entry(entry)
        elif kind == "TimelineAddEntries" or instruction.get("entries"):
            self._unknown += 1

    def _entry(self, entry: object, pinned: bool = False) -> None:
        content = at(entry, "content")
        if at(content, "items") is not None:
            self._module(at(entry, "entryId"), at(content, "items"))
        else:
            self._item(at(entry, "entryId"), content, pinned)

    def _module(self, entry_id: object, items: object) -> None:
        # Other modules are accounts to follow, or posts "you might like" under a thread.
        if "conversation" not in (as_text(entry_id) or ""):
            return
        for item in as_objects(items):
            self._item(item.get("entryId"), item.get("item"))

    def _item(self, entry_id: object, holder: object, pinned: bool = False) -> None:
        content = at(holder, "itemContent") or holder
        name, kind = as_text(entry_id) or "", at(content, "itemType")
        if cursor := at(content, "cursorType"):
            self._bottom |= cursor == "Bottom"
            self.folded |= cursor in _FOLDED
            return
        self._entries += 1
        if kind == "TimelineMessagePrompt":
            self._prompt = True
        elif kind in _ROWS and isinstance(content, dict):
            advert = content.get("promotedMetadata") is not None or "promoted" in name
            if not advert and content.get("notification_icon") != "recommendation_icon":
                event = as_text(at(holder, "clientEventInfo", "element"))
                self.rows.append(Row(name, content, event, pinned))
        elif kind not in _NOT_ROWS:
            self._unknown += 1


def parse_timeline(data: Json) -> Timeline | None:
    """The timeline in a reply's `data`, wherever X keeps it today, or None if there is none."""
    places = deque([(data, 0)])
    while places:
        place, depth = places.popleft()
        if isinstance(instructions := place.get("instructions"), list):
            if len(as_objects(instructions)) < len(instructions):
                return None
            return Timeline(instructions)
        if depth < _DEEPEST_PATH:
            places.extend((part, depth + 1) for part in place.values() if isinstance(part, dict))
    return None


def _notification(content: Json) -> Notification:
    users = as_objects(at(content, "template", "from_users"))
    actors = (parse_author(at(user, "user_results", "result")) for user in users)
    notification = Notification(
        kind=_KINDS_BY_ICON.get(as_text(content.get("notification_icon")) or "", "other"),
        actors=tuple(filter(None, actors)),
        text=as_text(at(content, "rich_message", "text")) or "",
        tweets=tuple(_posts_in(at(content, "template", "target_objects"))),
        created_at=_moment(content.get("timestamp_ms")),
    )
    if not (notification.text or notification.actors or notification.tweets):
        raise SourceChanged("a notification in X's reply holds nothing that xgate knows")
    return notification


def _posts_in(targets: object) -> Iterator[Post]:
    for target in as_objects(targets):
        try:
            post = parse_post(at(target, "tweet_results", "result"))
        except SourceChanged:
            continue  # the notification's own words still say what happened
        if post:
            yield post


def _moment(value: object) -> datetime | None:
    """Despite its name, `timestamp_ms` is mostly ISO text."""
    milliseconds = as_count(value)
    if milliseconds is None:
        return read.as_time(value)
    return datetime.fromtimestamp(milliseconds // 1000, UTC) if milliseconds < 10**13 else None
