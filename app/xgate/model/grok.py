"""What Grok is asked, what it says, and what the caller is told."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import Literal
from urllib.parse import urlsplit

from xgate.model.faults import Fault, InvalidArgument, shown
from xgate.model.post import Post
from xgate.model.record import Record
from xgate.model.reference import parse_handle

LONGEST_QUERY = 8000
MOST_HANDLES = 20
MOST_DOMAINS = 5
FIRST_DAY = date(2006, 3, 21)  # of the first post

_BLANKS = "\u115f\u1160\u2800\u3164\uffa0\ufffc"  # letters and symbols that show nothing
_DAY = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)", re.ASCII)
_DOMAIN = re.compile(r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,10}[a-z][a-z0-9-]{1,62}")

Check = Literal["ok", "outside_filters", "not_found", "unchecked"]


class Question(Record, frozen=True, kw_only=True):
    """In canonical form, so that two spellings of one question share a run."""

    kind: Literal["x", "web"]
    query: str
    allowed: tuple[str, ...] = ()  # handles or domains, in lower case
    excluded: tuple[str, ...] = ()
    from_date: date | None = None
    to_date: date | None = None  # inclusive
    images: bool = False
    videos: bool = False
    recency: str | None = None
    max_results: int = 8

    @property
    def tool(self) -> str:
        return f"grok_{self.kind}_search"


class Answer(Record, frozen=True, kw_only=True):
    text: str
    cited: tuple[str, ...] = ()  # addresses that the search itself vouches for
    searched: bool = False
    cut_short: bool = False
    model: str | None = None
    ticks: int | None = None  # None when the cost was not reported


class NoAnswer(Exception):
    """A run failed. `ticks` is 0 if it was refused outright, and None if its cost is unknown."""

    def __init__(self, fault: Fault, ticks: int | None) -> None:
        self.fault = fault
        self.ticks = ticks


class Citation(Record, frozen=True, kw_only=True):
    url: str
    check: Check
    tweet: Post | None = None


class GrokResult(Record, frozen=True, kw_only=True):
    state: Literal["done", "running"]
    answer: str | None = None
    next_offset: int | None = None  # the `answer_offset` that continues an answer we cut
    sourced: bool | None = None
    citations: tuple[Citation, ...] | None = None
    cost_usd: float | None = None
    model: str | None = None
    backend: Literal["api", "cli"]
    notes: tuple[str, ...] = ()


def first_offset(answer: str) -> int:
    """Each answer numbers its characters from its own start, so no offset fits two answers."""
    return (1 + zlib.crc32(answer.encode()) % 10**6) * 10**7  # a reply is under 10**7 bytes


def clean_query(query: str) -> str:
    query = query.replace("\r\n", "\n").strip()
    if not any(unicodedata.category(c)[0] in "LNS" and c not in _BLANKS for c in query):
        raise InvalidArgument("`query` is empty of words. Say what Grok should search for.")
    if len(query) > LONGEST_QUERY:
        raise InvalidArgument(f"`query` is over {LONGEST_QUERY} characters. Shorten it.")
    return query


def handle_filters(allowed: Sequence[str], excluded: Sequence[str]) -> list[tuple[str, ...]]:
    return _filters("x_handles", allowed, excluded, MOST_HANDLES, parse_handle)


def domain_filters(allowed: Sequence[str], excluded: Sequence[str]) -> list[tuple[str, ...]]:
    return _filters("domains", allowed, excluded, MOST_DOMAINS, _parse_domain)


def date_range(first: str, last: str, now: float) -> tuple[date | None, date | None]:
    """Both ends are inclusive. A range that no post can be in is refused."""
    start, end = _parse_day("from_date", first), _parse_day("to_date", last)
    today = datetime.fromtimestamp(now, UTC).date()
    if start and end and start > end:
        raise InvalidArgument(f"`from_date` ({start}) is after `to_date` ({end}). Swap them.")
    if start and start > today:
        raise InvalidArgument(f"`from_date` ({start}) is in the future: today is {today} in UTC.")
    if end and end < FIRST_DAY:
        raise InvalidArgument(f"`to_date` ({end}) is before X's first post, on {FIRST_DAY}.")
    return start, None if end == date.max else end


def host_of(url: str) -> str | None:
    """The host of a web address, in lower-case ASCII."""
    try:
        return (urlsplit(url).hostname or "").rstrip(".").encode("idna").decode() or None
    except ValueError:
        return None


def _filters(
    name: str,
    allowed: Sequence[str],
    excluded: Sequence[str],
    most: int,
    parse: Callable[[str], str],
) -> list[tuple[str, ...]]:
    if allowed and excluded:
        raise InvalidArgument(f"Give `allowed_{name}` or `excluded_{name}`, not both.")
    if (count := len(allowed or excluded)) > most:
        which = "allowed" if allowed else "excluded"
        raise InvalidArgument(f"`{which}_{name}` has {count} entries; xAI takes at most {most}.")
    return [tuple(sorted({parse(item).lower() for item in items})) for items in (allowed, excluded)]


def _parse_domain(text: str) -> str:
    bare = text.strip().removeprefix("*.")
    url = bare if "://" in bare else f"//{bare}"
    host = host_of(url) if len(bare) < 300 else None
    # A path would promise a narrower filter than xAI can apply.
    if not host or not _DOMAIN.fullmatch(host) or "@" in url or urlsplit(url).path.strip("/"):
        raise InvalidArgument(
            f"{shown(text)} is not a domain. Give one with no path, such as example.org."
        )
    return host


def _parse_day(name: str, text: str) -> date | None:
    if not text.strip():
        return None
    parts = _DAY.fullmatch(text.strip())
    if parts is None:
        raise InvalidArgument(f"`{name}` is {shown(text)}. Give a day as YYYY-MM-DD.")
    try:
        return date(int(parts[1]), int(parts[3]), int(parts[4]))
    except ValueError:
        raise InvalidArgument(f"`{name}` is {shown(text)}, and there is no such day.") from None
