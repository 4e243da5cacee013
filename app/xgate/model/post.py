"""A post, as every source gives it and every tool returns it."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from xgate.model.record import Record

BRIEF_TEXT = 100
BODY = ("text", "links", "truncated", "notes")
LASTING = (
    "created_at",
    "lang",
    "media",
    "card",
    "article",
    "reply_to",
    "quoted_tweet",
    "edited",
    "original_id",
    "superseded_by",
)


class Author(Record, frozen=True, kw_only=True):
    id: str | None = None
    username: str
    name: str | None = None
    verified: bool = False


class Metrics(Record, frozen=True, kw_only=True):
    """Counts. None means that the source did not say."""

    likes: int | None = None
    replies: int | None = None
    retweets: int | None = None
    quotes: int | None = None
    views: int | None = None
    bookmarks: int | None = None


class Media(Record, frozen=True, kw_only=True):
    type: Literal["photo", "video", "gif"]
    url: str | None = None  # the photo, or the best MP4
    alt: str | None = None
    poster_url: str | None = None
    width: int | None = None
    height: int | None = None
    duration_seconds: float | None = None


class Card(Record, frozen=True, kw_only=True):
    url: str | None = None
    title: str | None = None
    description: str | None = None
    domain: str | None = None
    image_url: str | None = None


class PollChoice(Record, frozen=True, kw_only=True):
    label: str
    votes: int | None = None


class Poll(Record, frozen=True, kw_only=True):
    choices: tuple[PollChoice, ...]
    total_votes: int | None = None
    ends_at: datetime | None = None
    final: bool = False


class Article(Record, frozen=True, kw_only=True):
    title: str | None = None
    cover_url: str | None = None


class ReplyTo(Record, frozen=True, kw_only=True):
    id: str
    username: str | None = None


class Post(Record, frozen=True, kw_only=True):
    id: str  # too large for a JavaScript number, so never an int on the wire
    url: str | None = None
    created_at: datetime | None = None  # UTC, in whole seconds
    lang: str | None = None
    text: str = ""
    truncated: bool = False  # `text` is not the whole text
    text_offset: int = 0  # where `text` starts in the whole text, in code points
    next_offset: int | None = None  # the `text_offset` that continues a text we cut
    author: Author | None = None
    metrics: Metrics | None = None
    media: tuple[Media, ...] = ()
    links: tuple[str, ...] = ()
    card: Card | None = None
    poll: Poll | None = None
    article: Article | None = None
    community_note: str | None = None
    reply_to: ReplyTo | None = None
    quoted_tweet: "Post | None" = None
    reposted_by: str | None = None  # a handle
    edited: bool = False
    original_id: str | None = None  # the first version, when this is a later one
    superseded_by: str | None = None  # the newest version, when this is an older one
    source: str | None = None
    stale: bool = False
    unavailable: str | None = None  # why this stands in for a post that cannot be read
    username: str | None = None  # brief rows only, in place of `author`
    likes: int | None = None  # brief rows only, in place of `metrics`
    notes: tuple[str, ...] = ()

    @property
    def whole(self) -> bool:
        """Whether no text is missing, from this post or from the one it quotes."""
        return not self.truncated and (self.quoted_tweet is None or self.quoted_tweet.whole)

    def brief(self) -> "Post":
        """The short row: who, when, how liked, and the opening of the text."""
        return Post(
            id=self.id,
            created_at=self.created_at,
            username=self.author.username if self.author else self.username,
            likes=self.metrics.likes if self.metrics else self.likes,
            text=self.text[:BRIEF_TEXT],
            text_offset=self.text_offset,
            truncated=self.truncated or len(self.text) > BRIEF_TEXT,
            stale=self.stale,
            unavailable=self.unavailable,
        )

    def noting(self, note: str) -> "Post":
        return replace(self, notes=(*self.notes, note))

    def completed_from(self, other: "Post | None") -> "Post":
        """This copy, with the lasting facts that only another copy of the same post has.

        The text under one ID never changes. Counts do, so they are never borrowed.
        """
        if other is None or other.id != self.id or self.unavailable or other.unavailable:
            return self
        gains = {name: getattr(self, name) or getattr(other, name) for name in LASTING}
        if self.truncated and (not other.truncated or len(other.text) > len(self.text)):
            gains |= {name: getattr(other, name) for name in BODY}
        if self.quoted_tweet is not None:
            gains["quoted_tweet"] = self.quoted_tweet.completed_from(other.quoted_tweet)
        return replace(self, **gains)
