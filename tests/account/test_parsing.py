"""Properties of the account's parsers, which need no browser."""

import contextlib
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.test_posts import HOSTILE, ODD, changed, places
from tests.standins.x import FakePost
from tests.standins.x_web import replies
from xgate.model.account import Notification, Write, visible
from xgate.model.faults import InvalidArgument, SourceChanged
from xgate.model.post import Post
from xgate.sources.xweb.graphql import answer_in, failure_in
from xgate.sources.xweb.posts import parse_post
from xgate.sources.xweb.proof import judge
from xgate.sources.xweb.timeline import parse_timeline
from xgate.sources.xweb.views import Target, parse_target, view_of
from xgate.upstream.exchange import Reply

ID = "2000000000000000123"
WORDS = ["a", "&", "&amp;", "<b>", "🙂", "数据", "@bob", "x\ny", "https://example.org/?a=1&b=2"]
RICH = FakePost(ID, "long " * 60 + WORDS[-1], quoted=FakePost("21"), reposted_by="bob")
PAGE = replies.timeline(
    [
        replies.post_entry(RICH),
        replies.module("list-conversation-1", [replies.post_entry(FakePost("22"), old=True)]),
        replies.notification("heart_icon", "Bob liked it", ["bob"]),
        replies.cursor("Bottom", 1),
    ]
) | {"errors": replies.failure(37)["errors"]}
MADE = {"data": {"create_tweet": {"tweet_results": {"result": replies.tweet(FakePost(ID))}}}}


def answer(body, status=200):
    return answer_in(Reply(status, msgspec.json.encode(body)))


@given(st.lists(st.sampled_from(WORDS), min_size=1), st.sampled_from([1, 40]), st.booleans())
def test_a_post_of_any_length_gives_the_typed_text(words, times, old):
    text = " ".join(words * times)
    post = parse_post(replies.tweet(FakePost(ID, text), old=old))
    assert (post.text, post.truncated, post.author.username) == (text, False, "alice")


@given(st.lists(st.sampled_from(["post", "chain", "advert", "chained advert", "related", "users"])))
def test_a_timeline_keeps_its_posts_in_order_and_nothing_else(kinds):
    def entry(number, kind):
        post = FakePost(str(number))
        one = replies.advert(post) if "advert" in kind else replies.post_entry(post)
        module = {"related": "tweetdetailrelatedtweets-1"}.get(kind, "home-conversation-1")
        if kind == "users":
            return replies.who_to_follow()
        return one if kind in ("post", "advert") else replies.module(module, [one])

    numbered = list(enumerate(kinds, 1))
    rows = parse_timeline(replies.timeline([entry(*each) for each in numbered])["data"]).rows
    wanted = [str(number) for number, kind in numbered if kind in ("post", "chain")]
    assert [row.post().id for row in rows] == wanted


def assert_sound(body):
    """The body gives well-typed rows or a named failure."""
    failure_in(answer(body), 0)
    with contextlib.suppress(SourceChanged):
        timeline = parse_timeline(answer(body).data)
        for row in timeline.rows if timeline else ():
            for read, kind in [(row.post, Post), (row.gap, Post), (row.notification, Notification)]:
                with contextlib.suppress(SourceChanged):
                    value = read()
                    assert (
                        msgspec.json.decode(msgspec.json.encode(value), type=kind | None) == value
                    )


def test_no_odd_value_in_any_place_escapes_as_a_crash():
    for path in places(PAGE):
        for value in ODD:
            assert_sound(changed(PAGE, path, value))


@settings(max_examples=100)
@given(st.data())
def test_nor_do_several_changes_at_once(data):
    body = PAGE
    for _ in range(3):
        body = changed(body, data.draw(st.sampled_from(list(places(body)))), data.draw(HOSTILE))
    assert_sound(body)


@given(st.sampled_from([MADE, replies.failure(187)]), st.data())
def test_a_post_is_done_only_with_the_id_that_x_gave(body, data):
    body = changed(body, data.draw(st.sampled_from(list(places(body)))), data.draw(HOSTILE))
    verdict = judge(Write("post", text="Hi"), answer(body), 0)
    assert (verdict.outcome == "done") == bool(verdict.url)
    assert not verdict.url or verdict.url.rpartition("/")[2] in str(body)


@pytest.mark.parametrize(
    ("action", "body", "outcome"),
    [
        ("like", {"data": {"favorite_tweet": "Done"}, "errors": [{"code": 37}]}, "done"),
        ("like", {"data": {"favorite_tweet": "NotDone"}}, "unknown"),
        ("like", replies.failure(144), "refused"),
        ("unlike", replies.failure(144), "done"),
        ("repost", replies.failure(327), "done"),
        ("reply", replies.failure(385), "refused"),
        ("post", replies.failure(29, "ServiceLevel"), "unknown"),
        ("post", {}, "unknown"),
    ],
)
def test_refused_needs_xs_word_that_nothing_happened(action, body, outcome):
    assert judge(Write(action, "20"), answer(body), 0).outcome == outcome


@given(st.text())
def test_shown_text_is_printable_and_stands_for_one_text_only(text):
    shown = visible(text)
    assert shown.isprintable()
    assert shown.encode("latin-1", "backslashreplace").decode("unicode_escape") == text


@given(
    st.sampled_from([None, "home", "list", "user", "thread"]),
    st.sampled_from(["", "x.com/", "https://x.com/i/", "https://x.com/i/lists/", "//"]),
    st.lists(st.sampled_from(["bob", "20", "/", "..", "logout", "status", "?", "#", "@", "%2f"])),
)
def test_no_target_opens_a_page_that_is_not_a_feed(feed, start, parts):
    with contextlib.suppress(InvalidArgument):
        target = parse_target(feed, start + "".join(parts))
        assert not target.subject or target.subject.isalnum()
        assert view_of(target).path != "/logout"


@given(st.text(min_size=1))
def test_a_query_stays_one_value_of_the_address(query):
    address = urlsplit(view_of(Target("search", query)).path)
    assert parse_qs(address.query) == {"q": [query], "src": ["typed_query"], "f": ["live"]}
