"""What the parsers of lists, result pages and profiles promise for any reply."""

import contextlib
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.standins import web_indexes as pages
from tests.standins.fxtwitter import profile_page as page_of
from tests.standins.shapes import FakePost, as_fxtwitter
from xgate.model.faults import Fault, SourceChanged, SourceFailure
from xgate.sources import brave, brave_api, ddg, exa, parallel, profile_page
from xgate.sources import fxtwitter_lists as lists
from xgate.sources.web_index import Hits, Search, stubs_from
from xgate.upstream.exchange import Reply

ID = "2000000000000000123"
LINK = f"https://x.com/alice/status/{ID}"
INDEXES = {
    "parallel": (parallel.INDEX.parser(Search("q")), pages.parallel_reply),
    "exa": (exa.INDEX.parser(Search("q")), pages.exa_reply),
    "brave_api": (brave_api.INDEX.parser(Search("q")), pages.brave_api_reply),
    "ddg": (ddg.INDEX.parser(Search("q")), pages.ddg_reply),
    "brave": (brave.INDEX.parser(Search("q")), pages.brave_reply),
}
USER = {"screen_name": "alice", "name": "A", "description": "Hi", "avatar_url": "https://a.example"}
ROW = as_fxtwitter(FakePost(ID))
ENVELOPE = json.dumps(
    {"code": 200, "status": ROW, "user": USER, "cursor": {"bottom": "on"}}
    | {name: [ROW] for name in ("results", "thread", "replies")}
)
GOOD = {name: (parse, build([(LINK, "Hi")])) for name, (parse, build) in INDEXES.items()} | {
    "search": (lists.parse_search, ENVELOPE),
    "thread": (partial(lists.parse_thread, post_id=ID), ENVELOPE),
    "replies": (partial(lists.parse_replies, post_id=ID), ENVELOPE),
    "profile": (partial(lists.parse_profile, handle="alice"), ENVELOPE),
    "profile_page": (partial(profile_page.parse, handle="alice"), page_of(USER)),
}

IMITATIONS = [
    '<form id="challenge-form">',
    f'</a><a class="result__a" href="{LINK}">',
    f"\nURL: {LINK}\nPublished: N/A\n",
    "\n\ndata: {}\n\n",
    "No search results found",
    "rate limit",
    "&amp;",
    "\u2028",
]
letters = st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=8)
texts = st.lists(st.sampled_from(IMITATIONS) | letters, max_size=4).map(lambda t: "a" + "".join(t))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("name", INDEXES)
@given(st.dictionaries(st.integers(10**18, 2 * 10**18).map(str), texts, max_size=4))
def test_an_index_gives_its_hits_in_order_whatever_their_text(name, snippets):
    parse, build = INDEXES[name]
    hits = [(f"https://x.com/bob/status/{i}?s=20&t=a", text) for i, text in snippets.items()]
    stubs = stubs_from(parse(Reply(200, build([pages.NOT_A_POST, *hits]).encode())), name).posts
    assert [(stub.id, stub.text) for stub in stubs] == [
        (post_id, " ".join(text.split())) for post_id, text in snippets.items()
    ]


@pytest.mark.parametrize("name", INDEXES)
def test_no_hits_is_an_answer(name):
    parse, build = INDEXES[name]
    assert parse(Reply(200, build([]).encode())) == Hits([])


@pytest.mark.parametrize("name", GOOD)
@pytest.mark.parametrize("body", [b"", b"{}", b"[]", b"<html><p>A new design</p></html>"])
def test_an_unknown_shape_is_never_taken_for_no_matches(name, body):
    with pytest.raises(SourceFailure):
        GOOD[name][0](Reply(200, body))


@pytest.mark.parametrize("name", GOOD)
@given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=6), st.sampled_from([200, 200, 404]))
def test_a_damaged_reply_is_read_or_classified(name, place, length, filler, status):
    parse, good = GOOD[name]
    body, start = good.encode(), int(place * len(good))
    with contextlib.suppress(SourceFailure, Fault):
        found = parse(Reply(status, body[:start] + filler + body[start + length :]))
        if isinstance(found, Hits):
            assert all(stub.truncated for stub in stubs_from(found, name).posts)


@settings(max_examples=200)
@given(st.sampled_from(sorted(ROW)), values)
def test_one_odd_row_spoils_no_other_and_is_never_lost_in_silence(field, value):
    good = as_fxtwitter(FakePost("2000000000000000999", "Fine"))
    body = {"code": 200, "results": [ROW | {field: value}, good]}
    page = lists.parse_list(Reply(200, json.dumps(body).encode()))
    assert page.posts[-1].text == "Fine" and page.posts[-1].id == good["id"]
    assert len(page.posts) == 2 or (page.partial and page.notes)


@given(texts, texts)
def test_a_profile_page_keeps_any_name_and_bio(name, bio):
    page = page_of(USER | {"name": f"{name} (@bob) on X", "description": bio})
    profile = profile_page.parse(Reply(200, page.encode()), "ALICE")
    assert (profile.username, profile.name, profile.bio) == ("alice", f"{name} (@bob) on X", bio)
    with pytest.raises(SourceChanged):
        profile_page.parse(Reply(200, page.encode()), "bob")
