"""A made-up post, and the JSON that each source would give for it."""

import html
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime

from xgate.model.reference import created_at_of

PREVIEW = 280
URL = re.compile(r"https?://[^\s<>]*[^\s<>.,;:!?)]")
TOMBSTONES = {
    "deleted": "This Post was deleted by the Post author. Learn more",
    "suspended": "This Post is from a suspended account. Learn more",
    "protected": "You’re unable to view this Post because this account owner limits who can view "
    "their Posts. Learn more",
}


@dataclass
class FakePost:
    id: str
    text: str = "Hello from the stand-in."  # as typed: its links become t.co links
    username: str = "alice"
    name: str = "Alice"
    likes: int = 3
    replies: int = 1
    retweets: int = 2
    views: int = 100
    lang: str = "en"
    created_at: datetime | None = None  # by default, the time in the ID
    reply_to: "FakePost | None" = None
    quoted: "FakePost | None" = None
    reposted_by: str | None = None
    links: list[str] = field(default_factory=list)  # added to the text unless already in it
    photos: list[str] = field(default_factory=list)  # addresses, as are `video` and `gif`
    video: str | None = None
    gif: str | None = None
    poll: dict[str, int] | None = None  # label: votes
    card: dict[str, str] | None = None  # url, title, description, domain
    article: dict | None = None  # title, and body (a paragraph a line) or content (Draft.js)
    edit_ids: list[str] = field(default_factory=list)  # every version, oldest first
    state: str = "live"  # or deleted, protected, suspended, age_restricted

    def __post_init__(self):
        self.created_at = (
            self.created_at or created_at_of(self.id) or datetime(2006, 3, 21, tzinfo=UTC)
        )
        self.text = " ".join([self.text, *(u for u in self.links if u not in self.text)]).strip()

    @property
    def url(self):
        return f"https://x.com/{self.username}/status/{self.id}"

    @property
    def article_url(self):
        return f"https://x.com/i/article/{int(self.id) - 1}"

    @property
    def media(self):
        files = [("photo", url) for url in self.photos]
        return files + [(k, url) for k, url in (("video", self.video), ("gif", self.gif)) if url]


def short(url):
    """The t.co link that stands for `url`."""
    return url if url.startswith("https://t.co/") else f"https://t.co/Ab{_number(url):08x}"


def as_syndication(post, nested=False):
    if post.state != "live":
        wording = {"text": {"text": TOMBSTONES[post.state]}} if post.state in TOMBSTONES else {}
        return {"__typename": "TweetTombstone", "tombstone": wording}
    typed = post.article_url if post.article else post.text
    is_note = len(typed) > PREVIEW and len(URL.sub("x" * 23, typed)) > PREVIEW
    text, shown, urls = _raw_text(post, typed, cut=is_note)
    versions = post.edit_ids or [post.id]
    tweet = {
        "id_str": post.id,
        "lang": "zxx" if post.article else post.lang,
        "created_at": f"{post.created_at:%Y-%m-%dT%H:%M:%S}.000Z",
        "text": text,
        "display_text_range": [0, len(shown.encode("utf-16-le")) // 2],
        "entities": {"urls": urls} if urls else {},
        "user": {
            "id_str": str(_number(post.username)),
            "name": post.name,
            "screen_name": post.username,
            "verified": False,
            "is_blue_verified": False,
        },
        "favorite_count": post.likes,
        "edit_control": {"edit_tweet_ids": versions},
        "isEdited": len(versions) > 1,
        "isStaleEdit": versions[-1] != post.id,
    }
    if nested:
        tweet |= {"reply_count": post.replies, "retweet_count": post.retweets}
    else:
        tweet |= {"__typename": "Tweet", "conversation_count": post.replies}
    if is_note and not nested:  # a quoted long post is cut without a sign
        tweet["note_tweet"] = {"id": "Tm90ZQ=="}
    if post.media:
        link = {"url": short(post.url), "expanded_url": f"{post.url}/photo/1"}
        tweet["entities"]["media"] = [link]
        tweet["mediaDetails"] = [link | _media_details(*file) for file in post.media]
    if post.poll or post.card:
        tweet["card"] = _syndication_card(post)
    if post.article:
        tweet["article"] = {"title": post.article.get("title")}
    if parent := post.reply_to:
        tweet["in_reply_to_status_id_str"] = parent.id
        tweet["in_reply_to_screen_name"] = parent.username
        if not nested and parent.state == "live":
            tweet["parent"] = as_syndication(parent, nested=True)
    if post.quoted and not nested:
        tweet["quoted_tweet"] = {"id_str": post.quoted.id} | as_syndication(post.quoted, True)
    return tweet


def as_fxtwitter(post):
    """A v2 status object or tombstone, without the envelope."""
    if post.state in TOMBSTONES:
        reason = "private" if post.state == "protected" else post.state
        return {"type": "tombstone", "reason": reason, "id": post.id, "url": post.url}
    raw, _, urls = _raw_text(post, post.article_url if post.article else post.text)
    facets = [
        {"type": "url", "original": url["url"], "replacement": url["expanded_url"]}
        for url in ([] if post.article else urls)
    ]
    parent = post.reply_to
    status = {
        "type": "status",
        "id": post.id,
        "url": post.url,
        "text": "" if post.article else post.text,
        "raw_text": {"text": raw, "facets": facets},
        "author": {
            "id": str(_number(post.username)),
            "name": post.name,
            "screen_name": post.username,
            "protected": False,
            "verification": {"verified": False, "type": None},
        },
        "likes": post.likes,
        "replies": post.replies,
        "reposts": post.retweets,
        "quotes": 0,
        "bookmarks": 0,
        "views": post.views,
        "created_at": f"{post.created_at:%a %b %d %H:%M:%S} +0000 {post.created_at.year}",
        "created_timestamp": int(post.created_at.timestamp()),
        "lang": None if post.article else post.lang,
        "is_note_tweet": len(post.text) > PREVIEW,
        "community_note": None,
        "replying_to": parent and {"screen_name": parent.username, "status": parent.id},
        "reposted_by": post.reposted_by and {"screen_name": post.reposted_by},
        "media": {"all": [_fxtwitter_media(*file) for file in post.media]} if post.media else {},
    }
    if post.quoted:
        status["quote"] = as_fxtwitter(post.quoted)
    if post.card:
        status["card"] = post.card
    if post.poll:
        status["poll"] = {
            "choices": [{"label": label, "count": count} for label, count in post.poll.items()],
            "total_votes": sum(post.poll.values()),
            "time_left_en": "Final results",
        }
    if post.article:
        lines = post.article.get("body", "").splitlines()
        blocks = [{"type": "unstyled", "text": line} for line in lines if line]
        extras = {key: value for key, value in post.article.items() if key != "body"}
        status["article"] = {"content": {"blocks": blocks, "entityMap": []}} | extras
    return status


def _number(text):
    return zlib.crc32(text.encode())


def _raw_text(post, typed, cut=False):
    """The text as X stores it, the same without its media link, and its URL entities."""
    targets = {short(url): url for url in URL.findall(typed)}
    text = URL.sub(lambda url: short(url[0]), typed)
    if cut:
        split = (link.start() for link in URL.finditer(text) if link.end() > PREVIEW)
        text = text[: min(PREVIEW, next(split, PREVIEW))].rstrip()
    text = html.escape(text, quote=False)
    urls = [
        {"url": link[0], "expanded_url": targets[link[0]], "indices": list(link.span())}
        for link in URL.finditer(text)
        if targets.get(link[0], link[0]) != link[0]  # a typed t.co link gets no entity
    ]
    return f"{text} {short(post.url)}".lstrip() if post.media else text, text, urls


def _media_details(kind, url):
    size = {"original_info": {"width": 1280, "height": 720}}
    if kind == "photo":
        return size | {"type": "photo", "media_url_https": url}
    variants = [
        {"content_type": "application/x-mpegURL", "url": f"{url}.m3u8"},
        {"content_type": "video/mp4", "url": url, "bitrate": 2176000 if kind == "video" else 0},
    ]
    length = {"duration_millis": 12500} if kind == "video" else {}
    return size | {
        "type": "video" if kind == "video" else "animated_gif",
        "media_url_https": f"{url}.jpg",
        "video_info": {"variants": variants} | length,
    }


def _fxtwitter_media(kind, url):
    item = {"type": kind, "url": url, "width": 1280, "height": 720}
    if kind != "photo":
        item |= {"thumbnail_url": f"{url}.jpg", "duration": 12.5 if kind == "video" else 0}
    return item


def _syndication_card(post):
    if not post.poll:
        values = {key: {"string_value": value} for key, value in post.card.items()}
        return {"name": "summary", "url": short(post.card["url"]), "binding_values": values}
    values = {"counts_are_final": {"boolean_value": True}}
    for number, (label, count) in enumerate(post.poll.items(), 1):
        values[f"choice{number}_label"] = {"string_value": label}
        values[f"choice{number}_count"] = {"string_value": str(count)}
    name = f"poll{len(post.poll)}choice_text_only"
    return {"name": name, "url": f"card://{post.id}", "binding_values": values}
