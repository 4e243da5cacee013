"""Recorded lists, result pages and profiles parse to the right values."""

import json
from datetime import UTC, datetime
from functools import partial

import pytest

from tests.research.conftest import BRAVE_KEY, client_with
from tests.samples import samples
from tests.standins.x import json_reply
from xgate.model.faults import (
    InvalidArgument,
    NotFound,
    SourceBlocked,
    SourceThrottled,
    SourceUnsure,
)
from xgate.sources import brave, brave_api, ddg, exa, parallel, profile_page
from xgate.sources import fxtwitter_lists as lists
from xgate.sources.web_index import Search, stubs_from
from xgate.upstream.exchange import Reply

PARSERS = {
    "brave": brave.INDEX.parser(Search("q")),
    "brave_api": brave_api.INDEX.parser(Search("q")),
    "ddg": ddg.INDEX.parser(Search("q")),
    "exa": exa.INDEX.parser(Search("q")),
    "parallel": parallel.INDEX.parser(Search("q")),
    "search": lists.parse_search,
    "replies": partial(lists.parse_replies, post_id="2088841930813690331"),
    "profile": partial(lists.parse_profile, handle="spacex"),
}
NEWS = ("2113315655512731872", "TheHackersNews")
INFORMER = ("2113342426584625378", "DarkWebInformer")
RADAR = ("2114070330293543273", "DFIR_Radar")


def recorded(path, status=200):
    return Reply(status, samples(path).read_bytes())


@pytest.mark.parametrize(
    ("parser", "path", "count", "first_link", "opening", "has_next"),
    [
        ("brave", "brave/results-page.html", 20, "www.w3schools.com/js/", "JavaScript is", True),
        ("brave_api", "brave/api-web-search-handmade.json", 2, "www.rust-lang.org/", "A l", False),
        ("ddg", "ddg/results-direct-links.html", 10, "rust-lang.org/", "Rust is a fast", True),
        ("ddg", "ddg/results-uddg-with-ad.html", 10, "www.rtings.com/keyboard/", "The best", True),
        ("exa", "exa/search-keyless.sse", 2, "sportbild.bild.de/sportmix/", "Auftakt der", False),
    ],
)
def test_a_page_of_results(parser, path, count, first_link, opening, has_next):
    found = PARSERS[parser](recorded(path))
    assert (len(found.hits), bool(found.cursor)) == (count, has_next)
    assert found.hits[0].url.startswith(f"https://{first_link}")
    assert found.hits[0].snippet.startswith(opening)
    assert not any("duckduckgo.com" in hit.url or "<b>" in hit.snippet for hit in found.hits)
    assert stubs_from(found, parser).posts == ()


@pytest.mark.parametrize(
    ("parser", "path", "posts"),
    [
        ("ddg", "ddg/results-x-posts.html", [INFORMER, RADAR]),
        ("exa", "exa/search-x-posts-handmade.sse", [NEWS, INFORMER]),
        ("parallel", "parallel/search-x-posts-handmade.json", [NEWS, INFORMER]),
    ],
)
def test_only_the_hits_that_are_posts_are_kept(parser, path, posts):
    stubs = stubs_from(PARSERS[parser](recorded(path)), parser).posts
    assert [(stub.id, stub.author.username) for stub in stubs] == posts
    assert all(stub.url.startswith("https://x.com/") and stub.text for stub in stubs)


@pytest.mark.parametrize(
    ("parser", "path", "status", "meaning"),
    [
        ("ddg", "ddg/anomaly-challenge.html", 202, SourceBlocked),
        ("ddg", "ddg/anomaly-challenge.html", 200, SourceBlocked),
        ("parallel", "parallel/rate-limited-http-200.json", 200, SourceThrottled),
        ("search", "fxtwitter/v2-list-404.json", 404, SourceUnsure),
        ("search", "fxtwitter/generated/v2-search-blocked-400.json", 400, InvalidArgument),
        ("search", "fxtwitter/generated/no-user-agent-401.json", 401, SourceBlocked),
        ("replies", "fxtwitter/v2-conversation-404.json", 404, SourceUnsure),
        ("replies", "fxtwitter/v2-bad-id-400.json", 400, SourceUnsure),
        ("profile", "fxtwitter/v2-profile-404.json", 404, SourceUnsure),
        ("profile", "fxtwitter/generated/v2-profile-suspended-404.json", 404, NotFound),
    ],
)
def test_a_refusal_is_classified(parser, path, status, meaning):
    with pytest.raises(meaning):
        PARSERS[parser](recorded(path, status))


async def test_braves_rate_limit_rests_it(world, x):
    body = json.loads(recorded("brave/api-rate-limited-429.json").body)

    async def refuse(_):
        return json_reply(body, 429)

    x.faults["brave_api"] = refuse
    client = await client_with(world, search_backend="brave-api", **BRAVE_KEY)
    assert "limiting" in (await client.error("search_tweets", query="a")).message
    assert "throttled, so it rests" in (await client.error("search_tweets", query="a")).message


@pytest.mark.parametrize(
    ("parser", "name", "count"),
    [
        ("search", "v2-search-latest", 2),
        ("search", "v2-search-no-results", 0),
        ("search", "generated/v2-search-photos-video-gif", 9),
        ("search", "generated/v2-profile-statuses", 1),
        ("replies", "v2-conversation", 2),
    ],
)
def test_a_list_of_posts(parser, name, count):
    reply = recorded(f"fxtwitter/{name}.json")
    page, body = PARSERS[parser](reply), json.loads(reply.body)
    assert (len(page.posts), page.partial) == (count, False)
    assert page.cursor == (body["cursor"]["bottom"] if count else None)
    for post, row in zip(page.posts, body.get("results", body.get("replies")), strict=True):
        assert (post.id, post.text, post.whole) == (row["id"], row["text"].rstrip(), True)
        assert post.author.username == row["author"]["screen_name"]
        assert post.created_at.timestamp() == row["created_timestamp"]
        assert (post.metrics.likes, post.metrics.retweets) == (row["likes"], row["reposts"])
        assert [m.type for m in post.media] == [m["type"] for m in row["media"].get("all", [])]
        assert (post.reply_to and post.reply_to.id) == (row["replying_to"] or {}).get("status")


def test_a_thread_of_one():
    reply = recorded("fxtwitter/generated/v2-thread-single.json")
    page = lists.parse_thread(reply, "1902059299591090335")
    assert [(post.author.username, post.media[0].type) for post in page.posts] == [
        ("carrionkid", "video")
    ]
    assert not page.partial


def test_profiles():
    user = PARSERS["profile"](recorded("fxtwitter/v2-profile.json"))
    assert (user.id, user.username, user.verified) == ("34743251", "SpaceX", True)
    assert (user.followers, user.following, user.posts) == (41906741, 127, 11649)
    assert user.joined_at == datetime(2009, 4, 23, 21, 53, 30, tzinfo=UTC)
    assert (user.website, user.location) == ("http://spacex.com", "Earth")

    user = lists.parse_profile(recorded("fxtwitter/generated/v1-profile.json"), "x")
    assert (user.followers, user.following, user.posts) == (68820421, 1, 15605)

    user = profile_page.parse(recorded("profile/meta-tags.html"), "SEANHN")
    assert (user.id, user.username, user.followers) == ("15429588", "seanhn", None)
    assert user.bio == "Building software for understanding software."
    assert user.avatar_url.endswith("_200x200.jpg") and "/profile_banners/" in user.banner_url
