"""Checks a query against a post, whatever the source claims to have done."""

import re
import unicodedata
from functools import cached_property

from xgate.model.post import Metrics, Post
from xgate.model.query import DATES, PHRASE, WORD, Clause, Query, Term, moment_of

WEB_INDEXES = ("parallel", "exa", "brave-api", "ddg", "brave")

_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
_PUNCTUATION = r"\s!\"%&'()*+,\-./:;<=>?\[\\\]^`{|}~\u2010-\u2027、。«»"
# Punctuation only parts words, except where it makes another word: .NET, C++, 5%.
_WORD = re.compile(rf"(?:(?<!\S)\.)?[^{_PUNCTUATION}]+(?:[+%]+(?![\w+%]))?")
_TAG = re.compile(r"[#@$＃＠][^\W\d]|[#@＃＠]\w")
_IDENTIFIER = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z._-])|.*[_+]|.+#|\.")
_OLD_LANGUAGE_CODES = {"iw": "he", "in": "id"}  # X still uses them


def check(query: Query, post: Post, live: bool = True) -> set[Term] | None:
    """None if the post does not match. Otherwise the terms that it gives no way to check.

    X's `live` search is trusted on tags and mentions. A web index takes them for plain words.
    """
    made = post.created_at
    if made and ((query.since and made < query.since) or (query.until and made >= query.until)):
        return None
    reader = _Reader(post, live)
    unchecked: set[Term] = set()
    if made is None:
        unchecked |= {Term(name, day) for name, day in query.filters().items() if name in DATES}
    for clause in query.clauses:
        if reader.holds(clause, unchecked, excluding=False) is False:
            return None
    return unchecked


def missing_words(query: Query, posts: list[Post]) -> list[str]:
    """Unquoted words that the source may have "corrected": no post has them.

    For an identifier, such as CVE-2026-1234, one post without it is enough.
    """
    readers = [_Reader(post) for post in posts if post.whole]
    missing = []
    for term in query.required(WORD):
        lacking = [not _contains(reader.all_text, term.value) for reader in readers]
        if lacking and (any if _IDENTIFIER.match(term.value) else all)(lacking):
            missing.append(term.value)
    return missing


def is_stub(post: Post) -> bool:
    """Whether this is a web index's snippet, and not the post itself."""
    return post.source in WEB_INDEXES


class _Reader:
    """Answers True, False or None (cannot tell) for each clause."""

    def __init__(self, post: Post, live: bool = True) -> None:
        self._post = post
        self._live = live

    @cached_property
    def own_text(self) -> str:
        return _plain(self._post.text)

    @cached_property
    def all_text(self) -> str:
        """Everything that X's search can match on."""
        parts: list[str | None] = []
        for post in filter(None, (self._post, self._post.quoted_tweet)):
            parts += [post.text, *post.links, *(media.alt for media in post.media)]
            parts += [post.card.title, post.card.description] if post.card else []
            parts += [post.article.title] if post.article else []
            parts += [choice.label for choice in post.poll.choices] if post.poll else []
            parts += [f"@{post.author.username}", post.author.name] if post.author else []
            parts += [f"@{post.reply_to.username}"] if post.reply_to else []
        return " \0 ".join(_plain(part) for part in parts if part)

    def holds(self, clause: Clause, unchecked: set[Term], excluding: bool) -> bool | None:
        excluding ^= clause.negated
        doubts: set[Term] = set()
        if isinstance(clause, Term):
            answer = self._text(clause, excluding) if clause.is_text else self._operator(clause)
            doubts.add(clause)
        else:
            answers = [self.holds(part, doubts, excluding) for part in clause.parts]
            decisive = clause.any_of  # one True settles an OR, and one False an AND
            answer = decisive if decisive in answers else None if None in answers else not decisive
        if answer is None:
            unchecked |= doubts
            return None
        return answer != clause.negated

    def _text(self, term: Term, excluding: bool) -> bool | None:
        if not _WORD.search(_plain(term.value)):
            return not excluding  # X ignores a term that is all punctuation
        exact = term.kind == PHRASE or (not self._live and _TAG.match(term.value))
        if not exact and not excluding:
            return True  # sources match stems and synonyms, so only quotes make a word exact
        if _contains(self.own_text if excluding else self.all_text, term.value):
            return True
        return None if self._post.truncated else False

    def _operator(self, term: Term) -> bool | None:
        post, value = self._post, term.value.lower()
        metrics = post.metrics or Metrics()
        match term.kind:
            case "from":
                return post.author.username.lower() == value if post.author else None
            case "since" | "until":
                after = post.created_at and post.created_at >= moment_of(term)
                return None if after is None else after == (term.kind == "since")
            case "lang":
                return _language(post.lang) == _language(value) if post.lang else None
            case "min_faves":
                return _at_least(metrics.likes, value)
            case "min_retweets":
                return _at_least(metrics.retweets, value)
            case "min_replies":
                return _at_least(metrics.replies, value)
        if is_stub(post):
            return None  # it shows nothing of what a post holds or answers
        match term.kind, value:
            case "to", _:
                if post.reply_to is None:
                    return re.match(rf"@{value}\b", post.text, re.IGNORECASE) is not None
                return post.reply_to.username.lower() == value if post.reply_to.username else None
            case "filter", "media":
                return bool(post.media)
            case "filter", "images" | "videos":
                return any((media.type == "photo") == (value == "images") for media in post.media)
            case "filter", "links":
                return bool(post.links or post.card) or (None if post.truncated else False)
            case "filter", "replies":
                return post.reply_to is not None
        return None


def _at_least(count: int | None, least: str) -> bool | None:
    return None if count is None else count >= int(least)


def _language(code: str) -> str:
    base = code.lower().partition("-")[0]
    return _OLD_LANGUAGE_CODES.get(base, base)


def _plain(text: str) -> str:
    """Text as X's search sees it: without case or accents."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def _contains(plain_text: str, wanted: str) -> bool:
    words = _WORD.findall(_plain(wanted))
    if not words:
        return True
    # Scripts from Thai onwards run their words together, so a match there may start anywhere.
    letter = r"[0-9_a-z\u00c0-\u02af\u0370-\u0dff]"
    start = f"(?<!{letter})" if re.match(letter, words[0]) else ""
    end = f"(?!{letter})" if re.match(letter, words[-1][-1]) else ""
    pattern = f"[{_PUNCTUATION}]+[#@$]?".join(map(re.escape, words))
    return re.search(start + pattern + end, plain_text) is not None
