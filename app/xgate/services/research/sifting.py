"""Turns a source's rows into posts that are known to match, and says what could not be checked."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, NotFound
from xgate.model.matching import check, is_stub, missing_words
from xgate.model.post import Post
from xgate.model.query import COUNTS, DATES, Query, Term
from xgate.services.posts import Posts

# A stub that cannot show these is left out even when the caller asked for stubs.
SHOWN_BY_LINK = ("from", *DATES)
SHOWN_BY_POST = (*SHOWN_BY_LINK, "to", "lang", "filter")


class Sifted(NamedTuple):
    posts: list[Post]
    notes: list[str]


async def hydrate(
    posts: Posts, caller: Caller, query: Query, stubs: Iterable[Post], seconds: float
) -> Sifted:
    """Reads all the hits at once. One that cannot be read in time stays a stub."""

    async def read(stub: Post) -> Post | None:
        try:
            async with asyncio.timeout(seconds):
                return await posts.read(caller, stub.id)
        except NotFound:
            return None
        except (Fault, TimeoutError):
            return stub

    # An ID holds its date, which saves a request. The handle in a link may be wrong.
    dates = Query((), query.since, query.until)
    found = await asyncio.gather(*(read(s) for s in stubs if check(dates, s) is not None))
    notes = ["Some hits are deleted or not public, and were left out."] if None in found else []
    return Sifted([post for post in found if post], notes)


def sift(query: Query, rows: Iterable[Post], *, live: bool, hydrated: bool = True) -> Sifted:
    kept: dict[str, Post] = {}
    unchecked: set[Term] = set()
    unproven: set[Term] = set()
    must_show = SHOWN_BY_POST if hydrated else SHOWN_BY_LINK
    for post in rows:
        doubts = None if post.unavailable else check(query, post, live)
        if doubts is None:
            continue
        if is_stub(post) and (lacking := {term for term in doubts if term.kind in must_show}):
            unproven |= lacking
            continue
        kept.setdefault(post.id, post)
        unchecked |= doubts

    posts, notes = list(kept.values()), []
    if unproven:
        notes.append(f"Hits that were not read and cannot show {_named(unproven)} were left out.")
    if counts := {term for term in unchecked if term.kind in COUNTS}:
        notes.append(f"{_named(counts)} could not be checked where the count is unknown.")
    if others := unchecked - counts:
        notes.append(
            f"{_named(others)} was left to X's search, and could not be checked again."
            if live
            else f"{_named(others)} could not be applied, so some posts may not meet it."
        )
    if words := missing_words(query, posts):
        notes.append(
            f"Posts here lack the exact word {', '.join(words)}: the source may have matched "
            'another spelling. Put a word in "quotes" to require it.'
        )
    if any(map(is_stub, posts)):
        why = "were not asked for" if not hydrated else "could not be read"
        notes.append(
            f"Rows whose `source` is the web index are unverified snippets: their posts {why}. "
            "Call get_tweets for the real text and author."
        )
    elif not all(post.whole for post in posts):
        notes.append("A post marked `truncated` lacks part of its text. Call get_tweet for it.")
    return Sifted(posts, notes)


def _named(terms: set[Term]) -> str:
    return " ".join(sorted(map(str, terms)))
