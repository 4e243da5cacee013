"""Every recording of x.com reads correctly. The expected text is worked out by offsets."""

import html
import json
from datetime import datetime

import pytest

from tests.samples import samples
from tests.standins.x_web import replies
from xgate.model.account import Write
from xgate.model.post import Author
from xgate.sources.xweb.graphql import answer_in
from xgate.sources.xweb.posts import parse_author
from xgate.sources.xweb.proof import judge
from xgate.sources.xweb.timeline import parse_timeline
from xgate.upstream.exchange import Reply

POSTS_IN = {
    "Bookmarks.2025-05": 5,
    "HomeLatestTimeline.2024-01": 1,
    "HomeLatestTimeline.daily_limit.2024-01": 0,
    "ListLatestTweetsTimeline.2026-08": 98,
    "SearchTimeline.2026-08": 20,
    "SearchTimeline.partial_error.2023-11": 1,
    "TweetDetail.2026-08": 37,
    "TweetDetail.poll_and_recommendations": 4,
    "UserTweets.2026-08": 21,
    "item.promoted.2023": 0,
    "item.quote_tombstone.2023-12": 1,
}
WRITES = {
    "CreateTweet.2023-07": (Write("post", text="test"), "kim_upsilon/status/1680534146492317696"),
    "CreateRetweet.2023": (Write("repost", "20"), "i/status/20"),
    "FavoriteTweet.already.2024-01": (Write("like", "20"), "i/status/20"),
}
OTHERS = {"TweetDetail.not_found.2023", "UserByScreenName.2026-08"}


def raw(name):
    return samples("x-web", f"{name}.json").read_bytes()


def timeline(name):
    if name.startswith("item."):
        entry = replies.item("tweet-1", json.loads(raw(name)))
        return parse_timeline(replies.timeline([entry])["data"])
    return parse_timeline(answer_in(Reply(200, raw(name))).data)


def posts(name):
    return [row.post() for row in timeline(name).rows]


def handle(tweet):
    user = tweet["core"]["user_results"]["result"]
    return user.get("core", user.get("legacy"))["screen_name"]


def text_by_offsets(tweet):
    legacy = tweet["legacy"]
    if note := tweet.get("note_tweet", {}).get("note_tweet_results", {}).get("result"):
        text, links, escape, unescape = note["text"], note["entity_set"].get("urls", []), str, str
    else:
        text = legacy["full_text"][: legacy["display_text_range"][1]]
        links, escape, unescape = legacy["entities"].get("urls", []), html.escape, html.unescape
    for link in reversed(links):
        start, end = link["indices"]
        text = text[:start] + escape(link["expanded_url"]) + text[end:]
    return unescape(text).strip()


def assert_same(post, tweet):
    legacy, counts = tweet["legacy"], post.metrics
    assert post.url == f"https://x.com/{handle(tweet)}/status/{tweet['rest_id']}"
    assert post.created_at == datetime.strptime(legacy["created_at"], "%a %b %d %H:%M:%S %z %Y")
    assert [counts.likes, counts.replies, counts.retweets, counts.quotes, counts.bookmarks] == [
        legacy[f"{name}_count"] for name in ("favorite", "reply", "retweet", "quote", "bookmark")
    ]
    assert str(counts.views) == tweet["views"].get("count", "None")
    assert len(post.media) == len(legacy.get("extended_entities", {}).get("media", []))
    assert (post.reply_to and post.reply_to.id) == legacy.get("in_reply_to_status_id_str")
    assert (post.quoted_tweet and post.quoted_tweet.id) == legacy.get("quoted_status_id_str")
    if article := tweet.get("article", {}).get("article_results", {}).get("result"):
        assert (post.article.title, post.truncated) == (article["title"], True)
        assert article["preview_text"].strip() in post.text
    else:
        assert (post.text, post.truncated) == (text_by_offsets(tweet), False)


def inner(holder):
    result = holder.get("result", {})
    return result.get("tweet", result)


def test_no_recording_is_left_out():
    assert {path.stem for path in samples("x-web").iterdir()} == {*POSTS_IN, *WRITES, *OTHERS}


@pytest.mark.parametrize("name", POSTS_IN)
def test_every_post_has_the_recorded_values(name):
    rows = timeline(name).rows
    assert len(rows) == POSTS_IN[name]
    for row in rows:
        post, tweet = row.post(), inner(row.content["tweet_results"])
        repost = tweet["legacy"].get("retweeted_status_result")
        assert post.reposted_by == (repost and handle(tweet))
        tweet = inner(repost) if repost else tweet
        assert_same(post, tweet)
        if "legacy" in (quoted := inner(tweet.get("quoted_status_result", {}))):
            assert_same(post.quoted_tweet, quoted)


def test_reposts_pins_polls_and_lost_quotes():
    assert sum(bool(post.reposted_by) for post in posts("ListLatestTweetsTimeline.2026-08")) == 66
    pinned = [row.post().id for row in timeline("UserTweets.2026-08").rows if row.pinned]
    assert pinned == ["2019881223666233717"]
    focal, *answers = posts("TweetDetail.poll_and_recommendations")
    assert [(c.label, c.votes) for c in focal.poll.choices] == [("Yes", 844386), ("No", 364677)]
    assert all(answer.reply_to for answer in answers)
    assert posts("item.quote_tombstone.2023-12")[0].quoted_tweet.unavailable == "suspended"


def test_only_the_daily_limit_reads_as_one():
    capped = [name for name in POSTS_IN if timeline(name).capped]
    assert capped == ["HomeLatestTimeline.daily_limit.2024-01"]


def test_a_user():
    user = json.loads(raw("UserByScreenName.2026-08"))["data"]["user"]["result"]
    wanted = Author(id="2244994945", username="XDevelopers", name="Developers", verified=True)
    assert parse_author(user) == wanted


@pytest.mark.parametrize("name", WRITES)
def test_an_answer_proves_its_own_write_and_no_other(name):
    answer, (write, path) = answer_in(Reply(200, raw(name))), WRITES[name]
    verdict = judge(write, answer, 0)
    assert (verdict.outcome, verdict.url) == ("done", f"https://x.com/{path}")
    assert judge(Write("bookmark", "20"), answer, 0).outcome != "done"


async def test_recordings_read_the_same_through_the_browser(agent, site):
    site.answers["TweetDetail"] = json.loads(raw("TweetDetail.not_found.2023"))
    assert await agent.outcome("get_account_feed", feed="thread", target="20") == "not_found"

    name = "ListLatestTweetsTimeline.2026-08"
    site.answers["ListLatestTweetsTimeline"] = json.loads(raw(name))
    result = await agent.call(
        "get_account_feed", feed="list", target="42", limit=60, detail="brief"
    )
    once_each = list(dict.fromkeys(post.id for post in posts(name)))
    assert [post["id"] for post in result["tweets"]] == once_each[:60]
