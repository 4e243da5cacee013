"""What the parsers share: lenient readers for JSON, and the expansion of a post's text.

Sources reshape their replies without notice. Each reader takes any value and gives its own type
or "unknown", so a changed optional part costs that part alone.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, TypeVar

import msgspec

from xgate.model.faults import NotFound, SourceBlocked, SourceChanged
from xgate.model.post import Author, ReplyTo
from xgate.model.record import Record
from xgate.model.reference import is_post_id
from xgate.upstream.exchange import Reply

Json = dict[str, Any]
R = TypeVar("R", bound=Record)

LARGEST_COUNT = 2**53 - 1  # JavaScript rounds anything larger
LONGEST_TEXT = 2_000_000  # far above any real post; stops a small reply expanding without end
SHORT_LINK = re.compile(r"https?://t\.co/([A-Za-z0-9]{1,32})(?![A-Za-z0-9])")
ARTICLE_LINK = re.compile(r"https?://(?:www\.|mobile\.)?(?:x|twitter)\.com/i/article/\S+")
LOST_QUOTE = "This post quotes another, which cannot be read."
# X's own names, which its embed service, its pages and its API share.
MEDIA_TYPES: dict[str | None, Literal["photo", "video", "gif"]] = {
    "photo": "photo",
    "video": "video",
    "animated_gif": "gif",
}

_WEB_URL = re.compile(r"https?://[^\s/\x00-\x1f][^\s\x00-\x1f]{0,8000}", re.IGNORECASE)
_CHALLENGE = re.compile(rb"challenge-platform|challenge-form|<title>Just a moment")
# An escaped backslash and a whole surrogate pair are matched only to be stepped over.
_HALF_A_CHARACTER = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_GONE = {
    "deleted": "was deleted",
    "protected": "is from a protected account, so only its followers can read it",
    "suspended": "is from a suspended account",
    "account_gone": "is from an account that no longer exists",
}


def is_page(reply: Reply) -> bool:
    return reply.body[:200].lstrip().startswith(b"<")


def is_challenge(reply: Reply) -> bool:
    marked = reply.headers.get("cf-mitigated")
    return bool(marked or (is_page(reply) and _CHALLENGE.search(reply.body)))


def refuse_if_blocked(reply: Reply) -> None:
    if is_challenge(reply):
        raise SourceBlocked("it answered with a challenge")
    if reply.status in (401, 403):
        raise SourceBlocked(f"it refused the request (HTTP {reply.status})")


def json_object(body: bytes) -> Json | None:
    """What `body` holds, or None if that is not a JSON object."""
    found = _decoded(body)
    if found is None and body.lstrip().startswith(b"{"):
        # A text cut in the middle of an emoji must not cost the whole reply.
        return _decoded(_HALF_A_CHARACTER.sub(lambda m: rb"\ufffd" if m[1] else m[0], body))
    return found


def _decoded(body: bytes) -> Json | None:
    try:
        return msgspec.json.decode(body, type=Json)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def gone(reason: str) -> NotFound | None:
    """The fault for a `Post.unavailable` reason, if that reason is evidence."""
    return NotFound(f"The post {_GONE[reason]}.") if reason in _GONE else None


def at(value: object, *path: str) -> object:
    """What lies under these keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def as_profile_text(value: object) -> str | None:
    """A field of a profile, which X keeps far shorter than this."""
    text = as_text(value)
    if text and len(text) > 4000:
        raise SourceChanged("its answer is too long to be a profile")
    return text


def as_url(value: object) -> str | None:
    """An http or https address."""
    return value if isinstance(value, str) and _WEB_URL.fullmatch(value) else None


def as_id(value: object) -> str | None:
    """An ID sent as a string. One sent as a number may have been rounded on the way."""
    return value if isinstance(value, str) and is_post_id(value) else None


def as_count(value: object) -> int | None:
    if isinstance(value, str) and len(value) <= 16 and value.isascii() and value.isdigit():
        value = int(value)
    return value if type(value) is int and 0 <= value <= LARGEST_COUNT else None


def as_seconds(value: object, per_second: int = 1) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value / per_second if 0 < value <= LARGEST_COUNT else None


def as_time(value: object) -> datetime | None:
    """An ISO time or X's "Thu Oct 22 17:56:37 +0000 2026", in UTC and whole seconds."""
    if not isinstance(value, str) or len(value) > 40:
        return None
    try:
        moment = (datetime.fromisoformat if value[:1].isdigit() else parsedate_to_datetime)(value)
        return moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def unless_empty(record: R) -> R | None:
    return record if any(value is not None for value in msgspec.structs.astuple(record)) else None


def author_from(user: object, id_key: str, verified: bool) -> Author | None:
    username = as_text(at(user, "screen_name"))
    if username is None:
        return None
    name = as_text(at(user, "name"))
    return Author(id=as_id(at(user, id_key)), username=username, name=name, verified=verified)


def reply_to_from(parent_id: object, username: object) -> ReplyTo | None:
    parent = as_id(parent_id)
    return ReplyTo(id=parent, username=as_text(username)) if parent else None


def best_mp4(variants: object) -> str | None:
    """The MP4 of the highest bit rate, from any of the three spellings of a variant."""
    files = [
        (as_count(variant.get("bitrate", variant.get("bit_rate"))) or 0, url)
        for variant in as_objects(variants)
        if variant.get("content_type", variant.get("container")) in ("video/mp4", "mp4")
        and (url := as_url(variant.get("url")))
    ]
    return max(files)[1] if files else None


def repost_note(repost_id: str, original_id: str) -> str:
    return f"Post {repost_id} is a repost. This is the original, {original_id}."


def unescape(text: str) -> str:
    """Undo X's escaping, once. `html.unescape` would also change a typed "&copy"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def link_targets(entities: object, short_key: str, target_key: str) -> dict[str, str]:
    """Where each t.co code leads, by a list of entities."""
    return {
        short[1]: target
        for entity in as_objects(entities)
        if (short := SHORT_LINK.fullmatch(as_text(entity.get(short_key)) or ""))
        and (target := as_url(entity.get(target_key)))
    }


def expand(text: str, targets: Mapping[str, str]) -> str:
    """Replace the t.co links that we know. By string, as sources disagree on offset units."""
    if sum(len(targets.get(code, "")) for code in SHORT_LINK.findall(text)) > LONGEST_TEXT:
        raise SourceChanged("its text is too long to be a post")
    return SHORT_LINK.sub(lambda link: targets.get(link[1], link[0]), text)


def links_in(text: str, targets: Mapping[str, str]) -> tuple[str, ...]:
    """Where the t.co links of an unexpanded text lead. An unknown one stays as it is."""
    return distinct(targets.get(link[1], link[0]) for link in SHORT_LINK.finditer(text))


def distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def may_hide_article(text: str) -> bool:
    """Whether `text` is only a link that leads to an Article, or to we know not where."""
    text = text.strip()
    return bool(ARTICLE_LINK.fullmatch(text) or SHORT_LINK.fullmatch(text))
