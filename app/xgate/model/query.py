"""The one parser of X's search-box syntax.

A query is a list of clauses that must all hold. OR binds tighter than a space, as it does on X:
`a b OR c` is `a (b OR c)`. Each source gets its own translation of these clauses.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from xgate.model.faults import InvalidArgument, shown
from xgate.model.reference import is_post_id, parse_handle

LONGEST_QUERY = 512
DEEPEST_GROUP = 10
# A date outside these means "no limit", and is moved to them so that sums with it cannot overflow.
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)

WORD, PHRASE = "word", "phrase"
DATES = ("since", "until")
COUNTS = ("min_faves", "min_retweets", "min_replies")
CHECKED_FILTERS = ("media", "images", "videos", "links", "replies")
# X knows these too. They are passed on to it, and nothing here can check them.
PASSED_ON = re.compile(
    "url|list|near|within|geocode|place|source|card_name|include|exclude|since_id|max_id"
    "|within_time|quoted_tweet_id|quoted_user_id|is|has"
)
_OTHER_NAMES = {
    "min_likes": "min_faves",
    "min_reposts": "min_retweets",
    "since_time": "since",
    "until_time": "until",
}
_OTHER_FILTERS = {"is:reply": "replies", **{f"has:{name}": name for name in CHECKED_FILTERS}}

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\u200b\u2060\ufeff]+")
_CURLY_QUOTES = str.maketrans(dict.fromkeys("“”„‟＂", '"'))
_TOKEN = re.compile(
    r"""-?\( | \) | -?"[^"]*"?
    | -?[a-z_]+:"[^"]*"                              # an operator with a quoted value
    | (?:since|until):[0-9-]{10}\ [0-9]{2}:[0-9:]+Z?(?![^\s()])
    | [^\s()]+""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Term:
    kind: str  # WORD (tags and mentions too), PHRASE, or an operator's name
    value: str  # of a date: its moment in ISO form. `until` is the first moment left out
    negated: bool = False

    @property
    def is_text(self) -> bool:
        return self.kind in (WORD, PHRASE)

    def __str__(self) -> str:
        sign = "-" if self.negated else ""
        if self.is_text:
            return f'{sign}"{self.value}"' if self.kind == PHRASE else sign + self.value
        return f"{sign}{self.kind}:{self.value}"


@dataclass(frozen=True, slots=True)
class Group:
    any_of: bool  # its parts are joined by OR; otherwise all must hold
    parts: tuple["Term | Group", ...]
    negated: bool = False


Clause = Term | Group


@dataclass(frozen=True, slots=True)
class Query:
    clauses: tuple[Clause, ...]  # all but the dates that bind the whole query
    since: datetime | None = None  # the first moment included
    until: datetime | None = None  # the first moment left out

    def required(self, *kinds: str) -> list[Term]:
        """The terms of these kinds that every match must have."""
        terms = (clause for clause in self.clauses if isinstance(clause, Term))
        return [term for term in terms if term.kind in kinds and not term.negated]

    def not_before(self, moment: datetime | None) -> "Query":
        return replace(self, since=max(filter(None, (self.since, moment)), default=None))

    def filters(self) -> dict[str, str]:
        """The operators that bind the whole query, as a caller is shown them."""
        found: dict[str, list[str]] = {}
        for term in (*self.clauses, *self._dates()):
            if isinstance(term, Term) and not term.is_text:
                found.setdefault("-" * term.negated + term.kind, []).append(term.value)
        return {name: ",".join(values) for name, values in found.items()}

    def __str__(self) -> str:
        """The query in a tidy form, which parses to the same query."""
        return spell((*self.clauses, *self._dates()), str)

    def _dates(self) -> list[Term]:
        moments = zip(DATES, (self.since, self.until), strict=True)
        return [Term(name, _iso(moment)) for name, moment in moments if moment]


def parse_query(text: str, *, stored: bool = False) -> Query:
    """Raises InvalidArgument. A stray quote, bracket or OR is forgiven, as X forgives it.

    `stored` is for a query's own tidy form, which may be longer than what was typed.
    """
    if len(text) > LONGEST_QUERY and not stored:
        raise InvalidArgument(f"`query` is over {LONGEST_QUERY} characters. Shorten it.")
    tokens = deque(_TOKEN.findall(_UNPRINTABLE.sub(" ", text).translate(_CURLY_QUOTES)))
    clauses = _all_of(tokens, 0, DEEPEST_GROUP * (3 if stored else 1))
    dates = [term for name in DATES for term in Query(clauses).required(name)]
    query = Query(
        tuple(clause for clause in clauses if clause not in dates),
        since=max((moment_of(d) for d in dates if d.kind == "since"), default=None),
        until=min((moment_of(d) for d in dates if d.kind == "until"), default=None),
    )
    if all(clause.negated for clause in query.clauses):
        raise InvalidArgument(
            "`query` is empty, or has only dates and exclusions. Give words to look for, "
            "or an operator such as from:jack."
        )
    if query.since and query.until and query.since >= query.until:
        raise InvalidArgument("In `query`, the range is reversed: since: must come before until:.")
    if len({term.value.lower() for term in query.required("from")}) > 1:
        raise InvalidArgument(
            "`query` asks for posts that have two authors. For either, write from:a OR from:b."
        )
    return query


def spell(clauses: tuple[Clause, ...], say: Callable[[Term], str]) -> str:
    """The clauses as text, with each term as `say` words it, sign included, or "" to omit it.

    Groups are always bracketed, since sources disagree on how tightly OR binds.
    """

    def text_of(clause: Clause) -> str:
        if isinstance(clause, Term):
            return say(clause)
        parts = [text for part in clause.parts if (text := text_of(part))]
        if clause.negated and len(parts) < len(clause.parts):
            return ""  # to exclude a part of the group would exclude too much
        text = (" OR " if clause.any_of else " ").join(parts)
        return "-" * clause.negated + f"({text})" if len(parts) > 1 else text

    return " ".join(filter(None, map(text_of, clauses)))


def terms_in(clauses: tuple[Clause, ...]) -> Iterator[Term]:
    for clause in clauses:
        yield from (clause,) if isinstance(clause, Term) else terms_in(clause.parts)


def moment_of(date_term: Term) -> datetime:
    return datetime.fromisoformat(date_term.value)


def _all_of(tokens: deque[str], depth: int, deepest: int) -> tuple[Clause, ...]:
    """Reads up to the bracket that closes this depth."""
    if depth > deepest:
        raise InvalidArgument(f"`query` nests brackets more than {DEEPEST_GROUP} deep.")
    choices: list[list[Clause]] = []
    joining = False
    while tokens:
        token = tokens.popleft()
        if token == ")" and depth:
            break
        if token in ("OR", "AND", ")"):
            joining = token == "OR" and bool(choices)
        elif clause := _clause(token, tokens, depth, deepest):
            if not joining:
                choices.append([])
            choices[-1].append(clause)
            joining = False
    clauses = (_group(True, tuple(options)) for options in choices)
    return tuple(part for clause in clauses for part in _parts(clause, any_of=False))


def _clause(token: str, tokens: deque[str], depth: int, deepest: int) -> Clause | None:
    clause: Clause | None
    body = token.lstrip("-")
    if body == "(":
        parts = _all_of(tokens, depth + 1, deepest)
        clause = _group(False, parts) if parts else None
    else:
        clause = _term(body)
    # Two dashes start a command-line flag, not an exclusion.
    if clause and len(token) - len(body) == 1:
        return replace(clause, negated=not clause.negated)
    return clause


def _group(any_of: bool, parts: tuple[Clause, ...]) -> Clause:
    if len(parts) == 1:
        return parts[0]
    return Group(any_of, tuple(inner for part in parts for inner in _parts(part, any_of)))


def _parts(clause: Clause, any_of: bool) -> tuple[Clause, ...]:
    """A group inside one of the same kind needs no brackets of its own."""
    plain = isinstance(clause, Group) and clause.any_of == any_of and not clause.negated
    return clause.parts if plain and isinstance(clause, Group) else (clause,)


def _term(token: str) -> Term | None:
    text = token.replace('"', "").strip()
    if not text:
        return None
    if token.startswith('"') or text in ("OR", "AND"):
        return Term(PHRASE, text)
    name, colon, value = text.partition(":")
    try:
        term = _operator(name.lower(), value.strip()) if colon else None
    except (ValueError, OverflowError, OSError):
        raise InvalidArgument(
            f"In `query`, {shown(text)} is not a real date. Write a day such as 2026-10-22, "
            "or a UTC time such as 2026-10-22T17:30Z."
        ) from None
    return term or Term(PHRASE if " " in text or "(" in text or ")" in text else WORD, text)


def _operator(typed: str, value: str) -> Term | None:
    """The operator, or None if `typed` names none and so starts an ordinary word."""

    def checked(value: str, good: object, expected: str) -> Term:
        if not good:
            raise InvalidArgument(
                f"In `query`, {shown(f'{typed}:{value}')} needs {expected} right after the colon. "
                "To look for that text, put it in quotes."
            )
        return Term(name, value)

    name = _OTHER_NAMES.get(typed, typed)
    if known := _OTHER_FILTERS.get(f"{name}:{value.lower()}"):
        return Term("filter", known)
    if name in ("from", "to"):
        checked(value, value, "a handle")
        return Term(name, parse_handle(value))
    if name in DATES:
        return Term(name, _iso(_moment(typed, value)))
    if name in COUNTS:
        return checked(value, re.fullmatch("[0-9]{1,12}", value), "a whole number")
    if name == "lang":
        code = re.fullmatch("([a-z]{2,3})(?:[-_][a-z]{2,4})?", value.lower())
        return checked(code[1] if code else value, code, "a language code, such as en,")
    if name == "filter":
        return checked(value.lower(), re.fullmatch("[a-z_]+", value.lower()), "media or the like")
    if name == "conversation_id":
        return checked(value, is_post_id(value), "a post's ID")
    if value and PASSED_ON.fullmatch(name):
        return Term(name, f'"{value}"' if re.search("[ ()]", value) else value)
    return None


def _moment(operator: str, value: str) -> datetime:
    if operator.endswith("_time"):
        moment = datetime.fromtimestamp(int(value), UTC)
    elif day := re.fullmatch(r"([0-9]{4})[-/.]?([0-9]{1,2})[-/.]([0-9]{1,2})", value):
        midnight = min(datetime.combine(date(*map(int, day.groups())), time(), UTC), LATEST)
        moment = midnight + timedelta(days=operator == "until")  # until:DATE includes that day
    elif re.match(r"[0-9-]{10}[T_ ]", value.upper()):
        moment = datetime.fromisoformat(value.upper().removesuffix("_UTC"))
    else:
        raise ValueError(value)
    moment = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC)
    return min(max(moment, EARLIEST), LATEST).astimezone(UTC)


def _iso(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z"
