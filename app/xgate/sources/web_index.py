"""What the web indexes share: how a query is put to them, and how a hit becomes a stub."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from xgate.config.settings import Settings
from xgate.model.faults import InvalidArgument
from xgate.model.page import Page
from xgate.model.post import Author, Post
from xgate.model.query import PHRASE, WORD, Query, Term, spell, terms_in
from xgate.model.reference import created_at_of, parse_reference, post_url
from xgate.upstream.exchange import Reply, Request

MOST_HITS = 20
LONGEST_SNIPPET = 500
SHORT_QUERY = 4  # words

_AUTHOR_IN_LINK = re.compile(r"[^/]*//[^/]+/@?(\w{1,15})/(?:status(?:es)?|article)/", re.ASCII)
# A bang or a leading backslash sends DuckDuckGo and Brave off to another site.
_COMMANDS = re.compile(r"[!！\\|]")
_PERIODS = {"d": 1, "w": 7, "m": 31, "y": 365}


class Hit(NamedTuple):
    url: str
    snippet: str


class Hits(NamedTuple):
    hits: list[Hit]
    cursor: str | None = None


class Search(NamedTuple):
    text: str
    period: str = ""  # d, w, m or y: the shortest that covers the query's dates
    cursor: str | None = None


@dataclass(frozen=True, slots=True)
class Index:
    name: str  # the result's `backend`
    request: Callable[[Search, Settings], Request]
    parse: Callable[[Reply, Search], Hits]

    def parser(self, search: Search) -> Callable[[Reply], Hits]:
        return lambda reply: self.parse(reply, search)

    @property
    def source(self) -> str:
        return self.name.replace("-", "_")


def translate(query: Query) -> str | None:
    """The query for a web index, or None if it has nothing that an index can look for."""
    wanted = tuple(clause for clause in query.clauses if not clause.negated)
    # Exclusions are applied afterwards: an index that searches by meaning would seek them out.
    text = spell(wanted, _say)
    return f"site:x.com {text}" if text else None


def broaden(query: Query) -> tuple[Query, str] | None:
    """For a short query: the same filters without its words, and a looser search for those."""
    wanted = tuple(clause for clause in query.clauses if not clause.negated)
    text_terms = [term for term in terms_in(wanted) if term.is_text and not term.negated]
    words = [_say(Term(WORD, word)) for term in text_terms for word in term.value.split()]
    words = [word for word in words if word]
    if not 1 <= len(words) <= SHORT_QUERY:
        return None
    kept = tuple(c for c in query.clauses if c.negated or not _has_text(terms_in((c,))))
    handles = spell(tuple(clause for clause in kept if not clause.negated), _say)
    # With one word there is nothing to loosen but the site. A post's title ends in "on X".
    text = f"site:x.com {' OR '.join(words)}" if len(words) > 1 else f"{words[0]} on X twitter"
    return Query(kept, query.since, query.until), f"{text} {handles}".strip()


def period_covering(age: timedelta) -> str:
    fitting = (name for name, days in _PERIODS.items() if age.total_seconds() < days * 86400 + 60)
    return next(fitting, "")


def stubs_from(found: Hits, backend: str) -> Page:
    """The hits that are posts. A stub knows only what its link and the snippet say."""
    stubs: dict[str, Post] = {}
    for url, snippet in found.hits:
        try:
            post_id = parse_reference(url) if "/" in url else None
        except InvalidArgument:
            continue
        if isinstance(post_id, str) and post_id not in stubs and len(stubs) < MOST_HITS:
            named = _AUTHOR_IN_LINK.match(url)
            handle = named[1] if named and named[1].lower() != "i" else None
            stubs[post_id] = Post(
                id=post_id,
                url=post_url(post_id, handle),
                created_at=created_at_of(post_id),
                text=" ".join(snippet.split())[:LONGEST_SNIPPET],
                truncated=True,
                author=Author(username=handle) if handle else None,
                source=backend,
            )
    return Page(posts=tuple(stubs.values()), cursor=found.cursor)


def _has_text(terms: Iterable[Term]) -> bool:
    return any(term.is_text for term in terms)


def _say(term: Term) -> str:
    if term.negated or not (term.is_text or term.kind in ("from", "to")):
        return ""
    text = " ".join(_COMMANDS.sub(" ", term.value).split())
    # Quotes keep a word such as site:example.org from acting as the index's own operator.
    plain = term.kind != PHRASE and not re.search(r"[: ]|^[-+]|^(?:OR|AND|NOT)$", text)
    return text if plain or not text else f'"{text}"'
