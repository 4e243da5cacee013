"""The query parser and its translations."""

import contextlib
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xgate.model.faults import InvalidArgument, SourceSkipped
from xgate.model.matching import check
from xgate.model.post import Author, Metrics, Post
from xgate.model.query import parse_query
from xgate.sources import fxtwitter_lists, web_index

PIECES = [
    *("(", ")", "-(", "OR", "AND", "-", '"', "“", "--flag", "!g", "\\", "a", "-b", '"a b"', "#tag"),
    *("@bob", "from:bob", "-from:Al", "to:@al", "lang:EN", "filter:media", "has:links", "数据"),
    *("min_faves:5", "since:2026-01-02", "until:2026-03-04T05:06Z", 'near:"a b"', "x:y", "since:"),
]
pieces = st.sampled_from(PIECES) | st.text(max_size=3)
queries = st.lists(st.tuples(pieces, st.sampled_from([" ", " ", "", "\n"])), max_size=12).map(
    lambda pairs: "".join(piece + gap for piece, gap in pairs)
)


def parsed(text):
    with contextlib.suppress(InvalidArgument):
        return parse_query(text)
    return None


@pytest.mark.parametrize(
    ("typed", "tidy"),
    [
        ("a b OR c", "a (b OR c)"),
        ("  FROM:@Jack\r\n“fish  chips” ", 'from:Jack "fish chips"'),
        ("from:https://x.com/jack Lang:EN-gb", "from:jack lang:en"),
        ("a has:media -is:reply min_likes:3", "a filter:media -filter:replies min_faves:3"),
        ("a until:2026-1-31", "a until:2026-02-01T00:00:00Z"),
        ("a since:2026-01-01T02:00+02:00", "a since:2026-01-01T00:00:00Z"),
        ("a since:2026-01-01_10:00:00_UTC", "a since:2026-01-01T10:00:00Z"),
        ('(a "b c', 'a "b c"'),
        ("OR a or b OR", "a or b"),
        ("error:42 https://example.org/a", "error:42 https://example.org/a"),
    ],
)
def test_a_query_as_people_type_it(typed, tidy):
    assert str(parse_query(typed)) == tidy


def test_each_source_gets_its_own_translation():
    query = parse_query('a OR b "c d" -e from:bob lang:en since:2026-01-01 until:2026-01-31')
    assert fxtwitter_lists.translate(query) == (
        '(a OR b) "c d" -e from:bob lang:en since:2026-01-01 until:2026-02-01'
    )
    assert web_index.translate(query) == 'site:x.com (a OR b) "c d" bob'
    assert web_index.translate(parse_query("filter:media")) is None


@settings(max_examples=500)
@given(queries)
def test_the_tidy_form_parses_to_the_same_query(text):
    if query := parsed(text):
        assert parse_query(str(query), stored=True) == query


@settings(max_examples=300)
@given(queries | st.text(st.characters(), max_size=600))
def test_any_text_is_refused_or_stays_text_to_every_source(text):
    if (query := parsed(text)) is None:
        return
    broader = web_index.broaden(query)
    for sent in filter(None, (web_index.translate(query), broader and broader[1])):
        assert not re.search(r"[!\\\r\n\x00]", sent)
        assert ":" not in re.sub(r'^site:x\.com|"[^"]*"', "", sent)
        sent.encode()
    with contextlib.suppress(SourceSkipped):
        assert len(fxtwitter_lists.translate(query).encode("utf-16-le")) <= 1024


POST = Post(
    id="1",
    text="Café au lait",
    lang="fr",
    author=Author(username="Bob"),
    metrics=Metrics(likes=5),
    created_at=datetime(2026, 1, 2, tzinfo=UTC),
)
TRUE = ['"cafe au"', "from:bob", "lang:fr", "min_faves:5", "since:2026-01-02", "until:2026-01-02"]
FALSE = ['"au café"', "from:al", "filter:media", "min_faves:6", "until:2026-01-01"]
facts = st.recursive(
    st.sampled_from([(term, term in TRUE) for term in TRUE + FALSE]),
    lambda inner: (
        inner.map(lambda fact: (f"-({fact[0]})", not fact[1]))
        | st.tuples(inner, inner).map(lambda f: (f"({f[0][0]} {f[1][0]})", f[0][1] and f[1][1]))
        | st.tuples(inner, inner).map(lambda f: (f"({f[0][0]} OR {f[1][0]})", f[0][1] or f[1][1]))
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(facts)
def test_a_post_matches_exactly_when_the_logic_of_the_query_holds(fact):
    text, holds = fact
    query = parsed(f"lait {text}")  # refused only if it contradicts itself
    assert (query is not None and check(query, POST) == set()) == holds
