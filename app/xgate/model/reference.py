"""Post IDs and handles, from every way that people write them. A pasted host is never asked."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import NamedTuple

from xgate.model.faults import InvalidArgument, shown

LONGEST_INPUT = 4096
SNOWFLAKE_EPOCH_MS = 1288834974657
FIRST_SNOWFLAKE = 250_000_000_000_000  # older IDs are a plain sequence and hold no time

_OPENERS = " \t\r\n<([{\"'`*“”‘’„«»「『（"
_CLOSERS = " \t\r\n>)]}\"'`*“”‘’«»」』）.,;:!?。，、！？；："
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\((\S+)\)[.,;:!?]*")
_SCHEME = r"(?:https?://|//)?"
_SITE = rf"""{_SCHEME}(?:
    (?:(?:www|mobile|m)\.)?(?:x|twitter)\.com
  | (?:(?:www|dl|[dtigmoc])\.)?(?:fxtwitter|fixupx|twittpr|xfixup|vxtwitter|fixvx)\.com
  | (?:www\.)?(?:xcancel\.com|lightbrd\.com|nitter(?:\.[a-z0-9-]+)+)
)\.?(?::(?:80|443))?/+(?:\#!/)?"""
_TAIL = r"(?:[/?\#&]\S*)?"
_FLAGS = re.ASCII | re.IGNORECASE | re.VERBOSE
_POST_LINK = re.compile(
    rf"""{_SCHEME}(?:www\.)?t\.co/(?P<code>[a-z0-9]{{1,32}})/?(?:[?\#]\S*)?
    | {_SITE}(?:(?:dl|dir)/)?(?:
        (?P<article>i/articles?/)\S*
      | (?:(?:i/web/|@?\w{{1,50}}/)?status(?:es)?|@?\w{{1,50}}/article)
        /(?P<id>\d+)(?:\.(?:mp4|jpe?g|png|gif|json))?{_TAIL}
    )""",
    _FLAGS,
)
_PROFILE = re.compile(
    rf"""@?(?P<bare>\w{{1,15}})
    | {_SITE}(?:
        intent/(?:user|follow)\?(?:[^\s&]*&)*screen_name=(?P<intent>\w{{1,15}})(?:&\S*)?
      | @?(?P<linked>\w{{1,15}})(?:/(?!status|article/)\S*|[?\#]\S*)?
    )""",
    _FLAGS,
)
# Pages of x.com whose address looks like a profile's.
_PAGES = re.compile(
    "i|home|explore|search|hashtag|settings|messages|notifications|compose|intent|share|login"
    "|logout|signup|tos|privacy|status|statuses"
)
_SECOND_LINK = re.compile(r"[,;]https?://", re.IGNORECASE)
_USERNAME = re.compile(r"\w{1,50}", re.ASCII)  # a few early handles are longer than 15


class ShortLink(NamedTuple):
    """A t.co link, which must be followed before we know which post it means."""

    code: str


def parse_reference(text: str) -> str | ShortLink:
    """The ID, in canonical decimal, of the post that `text` names, or its short link."""
    if text.isascii() and text.isdigit():
        return _canonical_id(text)
    dotted = text.replace("…", "...")
    bare = _unwrapped(dotted)
    if bare.isascii() and bare.isdigit():
        digits = bare
    else:
        link = _POST_LINK.fullmatch(bare)
        if link is None or _SECOND_LINK.search(bare):
            raise InvalidArgument(
                f"{shown(text)} does not name one post. Give a post's ID in digits, or its link, "
                "such as https://x.com/jack/status/20."
            )
        if link["code"]:
            return ShortLink(link["code"])
        if link["article"]:
            raise InvalidArgument(
                "The number in an /i/article/ link is the Article's own, not a post ID. Give the "
                "link of the post that carries the Article (https://x.com/<handle>/status/<id>)."
            )
        digits = link["id"]
    # What is left of a shortened ID is another post's ID.
    if f"{digits}..." in dotted:
        raise InvalidArgument(f"{shown(text)} looks cut short. Give the whole link or ID.")
    return _canonical_id(digits)


def parse_handle(text: str) -> str:
    """The handle, without its @ and in the letter case given, that `text` names."""
    found = _PROFILE.fullmatch(_unwrapped(text).replace("＠", "@"))
    if found is None or _PAGES.fullmatch((found["linked"] or "").lower()):
        raise InvalidArgument(
            f"{shown(text)} does not name one account. Give a handle (1 to 15 letters, digits or "
            "underscores, with or without @) or a profile link, such as https://x.com/jack."
        )
    return found["bare"] or found["linked"] or found["intent"]


def is_post_id(text: str) -> bool:
    """Whether `text` is a post ID in canonical form."""
    digits = len(text) <= 20 and text.isascii() and text.isdigit()
    return digits and text[0] != "0" and int(text) < 2**64


def created_at_of(post_id: str) -> datetime | None:
    """When a post was made, in whole seconds, or None if its ID is too old to say."""
    number = int(post_id)
    return None if number < FIRST_SNOWFLAKE else moment_of_id(number)


def moment_of_id(number: int) -> datetime:
    return datetime.fromtimestamp(((number >> 22) + SNOWFLAKE_EPOCH_MS) // 1000, UTC)


def post_url(post_id: str, username: str | None) -> str:
    owner = username if username and _USERNAME.fullmatch(username) else "i"
    return f"https://x.com/{owner}/status/{post_id}"


def _canonical_id(digits: str) -> str:
    post_id = digits.lstrip("0")
    if not is_post_id(post_id):
        raise InvalidArgument(
            f"{shown(digits)} cannot be a post ID, which is a 64-bit number above 0. "
            "Copy the ID or the link again."
        )
    return post_id


def _unwrapped(text: str) -> str:
    """`text` without what chat programs and sentences put in and around a link."""
    if len(text) > LONGEST_INPUT:
        raise InvalidArgument(
            f"{shown(text)} is over {LONGEST_INPUT} characters. Give only the link, ID or handle."
        )
    if not text.isascii():
        text = "".join(" " if c.isspace() else c for c in text if not _invisible(c))
    text = text.strip()
    if markdown := _MARKDOWN_LINK.fullmatch(text):
        text = markdown[1]
    elif text.startswith("<"):
        text = text.partition("|")[0]  # Slack writes <link|label>
    return text.lstrip(_OPENERS).rstrip(_CLOSERS)


def _invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf" or character in "\ufe0e\ufe0f\ufffc"
