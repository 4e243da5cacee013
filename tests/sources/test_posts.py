"""What both post sources promise alike."""

import copy

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.post_replies import ID, OTHER, from_fxtwitter, from_syndication, reply
from tests.standins.shapes import FakePost, as_fxtwitter, as_syndication
from xgate.model.faults import NotFound, SourceBlocked, SourceChanged, SourceFailure
from xgate.model.post import Card, Media, PollChoice, Post, ReplyTo
from xgate.sources import fxtwitter, syndication
from xgate.upstream.exchange import Reply

either = pytest.mark.parametrize("read", [from_syndication, from_fxtwitter])
URL = "https://example.org/a?b=1&copy=2"
RICH = FakePost(
    ID,
    f"🦀 a < b &amp; {URL}",
    photos=["https://img.example/1.jpg"],
    video="https://img.example/2.mp4",
    card={"url": URL, "title": "A page"},
    reply_to=FakePost("20", username="bob"),
    quoted=FakePost(OTHER, "Pick one", poll={"yes": 2, "no": 0}),
)


@either
def test_a_post_comes_with_all_that_it_carries(read):
    post = read(RICH)
    assert (post.id, post.url, post.text) == (ID, RICH.url, RICH.text)
    assert (post.created_at, post.author.username) == (RICH.created_at, "alice")
    assert post.whole and post.links == (URL,)
    assert post.card == Card(url=URL, title="A page")
    assert post.reply_to == ReplyTo(id="20", username="bob")
    assert post.media[0] == Media(type="photo", url=RICH.photos[0], width=1280, height=720)
    assert (post.media[1].url, post.media[1].duration_seconds) == (RICH.video, 12.5)
    poll = post.quoted_tweet.poll
    assert poll.choices == (PollChoice(label="yes", votes=2), PollChoice(label="no", votes=0))
    assert (poll.total_votes, poll.final, post.quoted_tweet.card) == (2, True, None)


WORDS = st.sampled_from(
    ["🦀", "👩‍👩‍👧", "é", "漢", "&", "&amp;", "&lt;", "&copy", "<b>", "a\nb", URL]
)


@settings(derandomize=True, deadline=None)
@given(st.lists(WORDS, max_size=10).map(" ".join), st.booleans())
def test_both_sources_give_the_typed_text_whatever_emoji_precede_a_link(text, photo):
    fake = FakePost(ID, text, photos=["https://img.example/1.jpg"] * photo)
    assert from_syndication(fake).text == from_fxtwitter(fake).text == text


@either
def test_a_link_that_the_source_cannot_expand_is_kept(read):
    post = read(FakePost(ID, "see https://t.co/AbC123 now"))
    assert (post.text, post.links) == ("see https://t.co/AbC123 now", ("https://t.co/AbC123",))


@either
@pytest.mark.parametrize("link", ["https://t.co/AbC123", "http://x.com/i/article/19"])
def test_a_lone_link_that_may_be_an_article_is_marked_as_missing_text(read, link):
    post = read(FakePost(ID, link))
    assert (post.text, post.truncated) == (link, True)
    assert not read(FakePost(ID, URL)).truncated


@either
def test_a_lost_quote_does_not_lose_the_post(read):
    post = read(FakePost(ID, "So true", quoted=FakePost(OTHER, state="deleted")))
    assert (post.text, post.quoted_tweet) == ("So true", Post(id=OTHER, unavailable="deleted"))


def test_a_quote_of_a_quote_is_only_named():
    inner = FakePost(OTHER, quoted=FakePost("20", username="bob"))
    named = Post(id="20", url="https://x.com/bob/status/20")
    assert from_fxtwitter(FakePost(ID, quoted=inner)).quoted_tweet.quoted_tweet == named
    assert from_syndication(quoted_tweet=as_syndication(inner)).quoted_tweet.quoted_tweet == named


@either
def test_an_answer_about_another_post_is_refused(read):
    with pytest.raises(SourceChanged, match="different post"):
        read(FakePost(OTHER))


@pytest.mark.parametrize("count", [None, -1, 2**53, True, 1.5, "many", []])
def test_an_impossible_count_is_unknown(count):
    assert from_syndication(favorite_count=count, conversation_count=count).metrics is None
    assert from_fxtwitter(likes=count).metrics.likes is None


@pytest.mark.parametrize("source", [syndication, fxtwitter])
@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (Reply(403, b"no"), SourceBlocked),
        (Reply(401, b'{"error": "no agent"}'), SourceBlocked),
        (Reply(200, b"<html><title>Just a moment...</title>"), SourceBlocked),
        (Reply(200, b"<html>Hello</html>"), SourceChanged),
        (Reply(200, b'{"text": "\xff"}'), SourceChanged),
        (Reply(200, b'{"a":' * 100_000), SourceChanged),
        (Reply(200, b'{"new": "shape"}'), SourceChanged),
        (Reply(302, b""), SourceChanged),
    ],
)
def test_a_reply_that_is_no_post_is_the_sources_failure(source, answer, failure):
    with pytest.raises(failure):
        source.parse_post(answer, ID)


def test_a_small_reply_cannot_expand_without_end():
    urls = [{"url": "https://t.co/a", "expanded_url": "https://example.org/" + "a" * 7000}]
    with pytest.raises(SourceChanged, match="too long"):
        from_syndication(text="https://t.co/a " * 1000, entities={"urls": urls})


def places(value, path=()):
    """The path of everything inside a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def changed(body, path, value):
    body = holder = copy.deepcopy(body)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return body


BLOCK = {
    "type": "ordered-list-item",
    "text": "🦀 see this",
    "depth": 1,
    "entityRanges": [{"key": 0, "offset": 2, "length": 3}],
    "inlineStyleRanges": [{"style": "Bold", "offset": 6, "length": 4}],
}
ENTITY = {"key": "0", "value": {"type": "MEDIA", "data": {"mediaItems": [{"mediaId": "1"}]}}}
ARTICLE = {
    "title": "T",
    "content": {"blocks": [BLOCK], "entityMap": [ENTITY]},
    "media_entities": [{"media_id": "1", "media_info": {"original_img_url": URL}}],
}
BODIES = [
    (syndication, as_syndication(RICH)),
    (fxtwitter, {"code": 200, "status": as_fxtwitter(RICH)}),
    (fxtwitter, {"code": 200, "status": as_fxtwitter(FakePost(ID, article=ARTICLE))}),
]
ODD = [None, True, -1, 10**400, 1e308, "", "x", "9" * 5000, "0001-01-01T00:00+23:00", [[]], {"": 1}]
HOSTILE = st.recursive(
    st.sampled_from(ODD) | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["id", "id_str", "text", "url", "type"]), inner, max_size=3
        )
    ),
    max_leaves=4,
)


def assert_sound(source, body):
    """The body gives a well-typed post with the ID asked for, or a named failure."""
    try:
        post = source.parse_post(reply(body), ID)
    except (SourceFailure, NotFound):
        return
    assert post.id == ID
    assert msgspec.json.decode(msgspec.json.encode(post), type=Post) == post


@pytest.mark.parametrize(("source", "body"), BODIES)
def test_no_odd_value_in_any_place_escapes_as_a_crash_or_a_mistyped_post(source, body):
    for path in places(body):
        for value in ODD:
            assert_sound(source, changed(body, path, value))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(BODIES), st.data())
def test_nor_do_several_hostile_changes_at_once(case, data):
    source, body = case
    for _ in range(3):
        body = changed(body, data.draw(st.sampled_from(list(places(body)))), data.draw(HOSTILE))
    assert_sound(source, body)


@either
@pytest.mark.parametrize("value", [None, 7, "x", [], [None], {"urls": 1, "all": {}, "media": [1]}])
def test_a_reshaped_optional_part_never_loses_the_text(read, value):
    parts = "entities mediaDetails media card poll raw_text edit_control quoted_tweet quote article"
    assert read(FakePost(ID, "a & b"), **dict.fromkeys(parts.split(), value)).text == "a & b"
