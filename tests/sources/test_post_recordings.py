"""Every recorded post reads correctly. The expected text is worked out another way, by offsets."""

import html
import json

import pytest

from tests.samples import samples
from xgate.model.faults import NotFound, SourceBlocked, SourceUnsure
from xgate.model.post import Post
from xgate.sources import fxtwitter, syndication
from xgate.upstream.exchange import Reply


def recorded(name):
    raw = samples(f"{name}.json").read_bytes()
    body = json.loads(raw)
    if name.startswith("syndication"):
        return syndication.parse_post(Reply(200, raw), body.get("id_str", "20"))
    post_id = (body.get("status") or body.get("tweet") or {}).get("id", "20")
    return fxtwitter.parse_post(Reply(body.get("code", 401), raw), post_id)


def text_by_offsets(tweet):
    text = tweet["text"].encode("utf-16-le")[: 2 * tweet["display_text_range"][1]]
    text = text.decode("utf-16-le")
    for link in reversed(tweet["entities"].get("urls", [])):
        start, end = link["indices"]
        text = text[:start] + html.escape(link["expanded_url"]) + text[end:]
    return html.unescape(text)


def test_every_syndication_post():
    bodies = {p.stem: json.loads(p.read_bytes()) for p in samples("syndication").glob("*.json")}
    tweets = {name: body for name, body in bodies.items() if "id_str" in body}
    assert len(tweets) >= 25
    for name, outer in tweets.items():
        parsed = recorded(f"syndication/{name}")
        assert parsed.truncated == ("note_tweet" in outer), name
        for post, tweet in ((parsed, outer), (parsed.quoted_tweet, outer.get("quoted_tweet"))):
            if tweet:
                assert post.text == text_by_offsets(tweet), name
                assert post.author.username == tweet["user"]["screen_name"]
                assert post.metrics.likes == tweet["favorite_count"]
                assert f"{post.created_at:%Y-%m-%dT%H:%M:%S}.000Z" == tweet["created_at"]
                assert len([m for m in post.media if m.url]) == len(tweet.get("mediaDetails", []))


def test_every_fxtwitter_post():
    rows = []
    for path in samples("fxtwitter").rglob("v[12]-*.json"):
        body = json.loads(path.read_bytes())
        rows += [body.get("status"), body.get("tweet")]
        rows += [row for key in ("results", "thread", "replies") for row in body.get(key) or []]
    rows = [row for row in rows if row and "text" in row and "article" not in row]
    assert len(rows) >= 24
    for row in rows:
        post = fxtwitter.post_from(row)
        assert (post.id, post.url, post.text, post.whole) == (
            row["id"],
            row["url"],
            row["text"],
            True,
        )
        assert post.created_at.timestamp() == row["created_timestamp"]
        assert (post.metrics.likes, post.metrics.views) == (row["likes"], row["views"])
        assert [m.url for m in post.media] == [
            m["url"] for m in row.get("media", {}).get("all", [])
        ]


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("syndication/tombstone-deleted", NotFound),
        ("syndication/tombstone-age-restricted", SourceUnsure),
        ("syndication/empty-object-no-token", SourceUnsure),
        ("fxtwitter/generated/v2-status-tombstone-404", NotFound),
        ("fxtwitter/generated/v2-status-404", SourceUnsure),
        ("fxtwitter/generated/v1-status-404", SourceUnsure),
        ("fxtwitter/v2-bad-id-400", SourceUnsure),
        ("fxtwitter/generated/no-user-agent-401", SourceBlocked),
    ],
)
def test_every_refusal(name, error):
    with pytest.raises(error):
        recorded(name)


def test_the_two_sources_agree_on_one_long_post():
    opening, whole = recorded("syndication/note-post"), recorded("fxtwitter/v1-note-post")
    assert whole.text.startswith(opening.text) and len(whole.text) > len(opening.text)
    assert whole.author == opening.author
    assert whole.quoted_tweet.text == opening.quoted_tweet.text
    assert whole.quoted_tweet.links == opening.quoted_tweet.links


def test_a_quoted_post_that_was_cut_without_a_sign_is_not_called_whole():
    quoted = recorded("syndication/quote-escaped-text").quoted_tweet
    assert quoted.text.endswith(" &") and quoted.truncated


def test_the_article_loses_nothing():
    post = recorded("fxtwitter/v1-article")
    source = json.loads(samples("fxtwitter/v1-article.json").read_bytes())["tweet"]["article"]
    plain = post.text.replace("[idb](https://github.com/facebook/idb)", "idb").replace("\n> ", "\n")
    assert all(block["text"] in plain for block in source["content"]["blocks"])
    assert post.text.count("[Video](https://video.twimg.com/") == 2
    assert post.links == ("https://github.com/facebook/idb",)
    assert (post.article.title, post.truncated) == (source["title"], False)


def test_polls_cards_videos_edits_and_lost_quotes():
    poll = recorded("syndication/poll-four-choices").poll
    assert ([c.votes for c in poll.choices], poll.total_votes) == ([869, 1101, 3123, 121], 5214)
    assert recorded("fxtwitter/generated/v2-status-poll").poll.total_votes == 22
    assert recorded("syndication/card-large-image").card.url == "https://EpicReact.dev/boss"
    video = recorded("syndication/video-2026").media[0]
    assert "/3024x1610/" in video.url and video.duration_seconds == 13.566
    assert recorded("syndication/gif-escaped-text").media[0].type == "gif"
    assert recorded("syndication/edited-latest-version").original_id == "1968546919065502154"
    assert recorded("syndication/reply-self-thread").reply_to.id == "1418770182084784128"
    lost = recorded("fxtwitter/generated/v2-status-quote-tombstone").quoted_tweet
    assert lost == Post(id="991888", unavailable="unavailable")
