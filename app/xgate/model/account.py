"""What is read and written through a tenant's signed-in account."""

import unicodedata
from datetime import datetime
from typing import Literal

from xgate.model.faults import InvalidArgument, SourceFailure
from xgate.model.post import Author, Post
from xgate.model.record import Record
from xgate.model.reference import post_url

LONGEST_POST = 280
OPERATOR = "(operator)"  # who acted, when it was a command; no key can have this name
PROTECTED_NOTE = (
    "get_tweet cannot read a protected post. For one of those, lower `limit`, or call "
    "get_account_feed with feed=thread, its `id` as target and limit=1."
)

Feed = Literal["home", "following", "mentions", "bookmarks", "list", "search", "user", "thread"]
Engagement = Literal["like", "unlike", "repost", "unrepost", "bookmark", "unbookmark"]
Action = Literal["post", "reply"] | Engagement
Outcome = Literal["needs_approval", "done", "refused", "unknown"]


class SignedOut(SourceFailure):
    """X does not know the browser as a signed-in account."""

    kind = "blocked"


class Contributor(Record, frozen=True, kw_only=True):
    username: str
    name: str | None = None
    posts: int


class AccountFeed(Record, frozen=True, kw_only=True):
    notes_when_cut = (PROTECTED_NOTE,)

    feed: Feed
    count: int
    has_more: bool
    tweets: tuple[Post, ...]
    contributors: tuple[Contributor, ...]
    notes: tuple[str, ...] = ()


class Notification(Record, frozen=True, kw_only=True):
    kind: str
    actors: tuple[Author, ...]
    text: str
    tweets: tuple[Post, ...]
    created_at: datetime | None = None


class Notifications(Record, frozen=True, kw_only=True):
    notes_when_cut = (PROTECTED_NOTE,)

    count: int
    has_more: bool
    notifications: tuple[Notification, ...]
    notes: tuple[str, ...] = ()


class Write(Record, frozen=True):
    """One action on X. An approval is for exactly this value."""

    action: Action
    target: str | None = None  # a post ID
    text: str | None = None

    @property
    def target_url(self) -> str | None:
        # No handle: X ignores the one in a link, so it could mislead whoever approves.
        return self.target and post_url(self.target, None)


class Request(Record, frozen=True, kw_only=True):
    """A write that a key asked to have approved."""

    id: str
    tenant: str
    key: str  # its name
    credentials: tuple[str, ...]  # its digests, to know it again under another name
    write: Write


class Approval(Record, frozen=True, kw_only=True):
    request: Request
    state: Literal["pending", "approved", "denied", "used"]
    outcome: str | None  # of a used one; None until it is known
    doubted: bool  # the same write was tried lately, and may have happened
    seconds_left: int


class AuditEntry(Record, frozen=True, kw_only=True):
    at: datetime
    tenant: str
    # requested, approved, denied, misused, intent, done, refused, unknown, stopped or resumed
    event: str
    key: str | None = None  # that asked
    by: str | None = None  # who decided
    approval_id: str | None = None
    action: Action | None = None
    target: str | None = None
    text: str | None = None
    url: str | None = None
    reason: str | None = None


class WriteResult(Record, frozen=True, kw_only=True):
    outcome: Outcome
    approval_id: str | None = None
    approval_url: str | None = None
    url: str | None = None
    notes: tuple[str, ...] = ()


def parse_post_text(text: str) -> str:
    """`text` as it will be approved and posted: trimmed, with plain line ends."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if len(text) > LONGEST_POST:
        raise InvalidArgument(
            f"text is {len(text)} characters long, and a post holds {LONGEST_POST}. Shorten it."
        )
    if "\0" in text:
        raise InvalidArgument("text holds a NUL character, which cannot be posted. Remove it.")
    if all(unicodedata.category(character)[0] in "CZ" for character in text):
        raise InvalidArgument("text is empty. Give the words to post.")
    return text


def visible(text: str) -> str:
    """`text` with each character that hides, moves or reorders others written as an escape.

    A backslash is doubled, so a typed escape cannot pass for a real one.
    """
    return "".join(
        c.encode("unicode_escape").decode() if c == "\\" or _hidden(c) else c for c in text
    )


def _hidden(character: str) -> bool:
    # Variation selectors and Hangul fillers count as printable, yet show nothing.
    blank = character in "\u034f\u115f\u1160\u2800\u3164\uffa0"
    selector = "\ufe00" <= character <= "\ufe0e" or "\U000e0100" <= character <= "\U000e01ef"
    return blank or selector or not character.isprintable()
