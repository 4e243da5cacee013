"""search_tweets: which source answers, what holds on all of them, and what is missing."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from aiohttp import web

from tests.research.conftest import BRAVE_KEY, INDEXES, client_with, fail_all, ids, notes
from tests.standins.research import DAY, HOUR
from tests.standins.shapes import FakePost
from tests.standins.web_indexes import challenge, parallel_reply
from xgate.model.watch import id_at

BACKENDS = ["fxtwitter", *INDEXES]


def search(client, query="comet", **arguments):
    return client.call("search_tweets", query=query, **arguments)


async def test_a_live_search_is_one_request_and_fills_the_post_cache(client, scene, x):
    posts = scene.posts(25)
    found = await search(client, "comet lang:en", sort="latest")
    assert ids(found["tweets"]) == ids(posts[::-1][:10])
    assert (found["backend"], found["live"], found["has_more"]) == ("fxtwitter", True, True)
    assert (found["count"], found["query"]["filters"]) == (10, {"lang": "en"})
    assert await search(client, "comet lang:en", sort="latest") == found
    assert await client.call("get_tweet", tweet=posts[-1].id) == found["tweets"][0]
    assert x.requests == {"fxtwitter": 1}


async def test_a_lagging_search_does_not_bring_a_deleted_post_back(client, scene):
    post = scene.post(state="deleted")
    assert await client.outcome("get_tweet", tweet=post.id) == "not_found"
    scene.lists.pinned = FakePost(post.id, post.text)  # the copy that the search still has
    assert ids((await search(client))["tweets"]) == [post.id]
    assert await client.outcome("get_tweet", tweet=post.id) == "not_found"


async def test_a_cached_search_ends_with_its_lifetime(world, client, scene):
    old = scene.post()
    for _ in range(2):
        assert ids((await search(client))["tweets"]) == [old.id]
        new = scene.post(likes=9)
    world.advance(181)
    for _ in range(2):
        assert (await search(client))["tweets"][0]["id"] == new.id


async def test_without_fxtwitter_an_index_answers_with_the_real_text(dark_client, scene):
    post = scene.post("comet " + "tail " * 40 + "& all")
    scene.post("comet, regretted", state="deleted")
    found = await search(dark_client)
    assert (found["backend"], found["live"]) == ("parallel", False)
    assert [(row["id"], row["text"]) for row in found["tweets"]] == [(post.id, post.text)]
    assert "live search was not used (fxtwitter" in notes(found)
    assert "deleted" in notes(found)


async def test_each_index_takes_over_from_the_one_before(world, scene, x):
    client = await client_with(world, fxtwitter_url="off", **BRAVE_KEY)
    for number, index in enumerate(INDEXES):
        post = scene.post(f"comet{number}")
        found = await search(client, post.text)
        assert (found["backend"], ids(found["tweets"])) == (index, [post.id])
        x.faults[index.replace("-", "_")] = challenge if index == "ddg" else 429
    assert await client.outcome("search_tweets", query="comet") == "unavailable"
    assert [x.requests[index.replace("-", "_")] for index in INDEXES] == [2] * 5  # then they rest


async def test_no_match_and_could_not_look_are_different_answers(client, scene, x):
    found = await search(client, "nothing")
    assert (found["tweets"], found["live"], found["has_more"]) == ([], True, False)
    assert "no posts match" in notes(found)

    scene.lists.dark.add("search")
    found = await search(client, "nothing indexed")
    assert (found["tweets"], found["live"]) == ([], False)
    assert "does not show that there are none" in notes(found)

    fail_all(x)
    post = scene.post()
    assert await client.outcome("search_tweets", query="comet") == "unavailable"
    x.faults.clear()
    assert ids((await search(client))["tweets"]) == [post.id]  # the failure was not cached


@pytest.mark.usefixtures("real_redis")
async def test_a_dark_search_rests_while_the_other_routes_go_on(world, client, scene):
    scene.lists.dark.add("search")
    post = scene.post("comet 0 1 2 3 4 5 6 7")
    for number in range(8):
        assert (await search(client, f"comet {number}"))["count"] == 1
    assert len(scene.lists.asked) == 10  # five searches, tried twice each
    assert (await client.call("get_thread", tweet=post.id))["complete"]
    scene.lists.dark.clear()
    world.advance(16)
    assert (await search(client))["live"]


async def test_a_silent_source_does_not_hold_the_search_up(world, scene, x):
    client = await client_with(world, call_deadline=10)
    post = scene.post()
    x.faults["fxtwitter"] = "hang"
    assert ids((await search(client))["tweets"]) == [post.id]


@pytest.mark.parametrize("backend", BACKENDS)
async def test_filters_freshness_and_sort_hold_on_every_backend(world, scene, backend):
    client = await client_with(world, search_backend=backend, **BRAVE_KEY)
    old = scene.post("comet old", 40 * DAY, likes=500)
    posts = {
        "link": scene.post("comet https://example.org/a", 3 * DAY),
        "photo": scene.post("comet photo", 5 * HOUR, photos=["https://pbs.twimg.com/media/a.jpg"]),
        "french": scene.post("comet queue longue", 4 * HOUR, lang="fr"),
        "reply": scene.post("@alice comet indeed", 3 * HOUR, username="bob", reply_to=old),
        "old": old,
    }
    since = f"{datetime.fromtimestamp(world.now() - 4.5 * HOUR, UTC):%Y-%m-%dT%H:%MZ}"
    expected = {
        "": "reply french photo link old",
        "from:BOB": "reply",
        "-from:alice": "reply",
        "to:alice": "reply",
        "lang:fr": "french",
        "filter:media": "photo",
        "filter:links": "link",
        "-filter:replies -filter:media": "french link old",
        "min_faves:100": "old",
        "-photo -old": "reply french link",
        '"queue longue"': "french",
        "(lang:fr OR filter:media)": "french photo",
        f"since:{since}": "reply french",
        f"until:{since}": "photo link old",
    }
    for operators, names in expected.items():
        found = await search(client, f"comet {operators}", sort="latest")
        assert ids(found["tweets"]) == [posts[name].id for name in names.split()], operators
        assert found["backend"] == backend
    for freshness, count in {"day": 3, "week": 4, "month": 4, "year": 5}.items():
        assert (await search(client, freshness=freshness))["count"] == count


@pytest.mark.parametrize("backend", ["fxtwitter", "parallel"])
async def test_until_includes_its_day(world, x, backend):
    client = await client_with(world, search_backend=backend)
    midnight = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
    offsets = (-1, 0, DAY - 1, DAY)
    posts = [x.add("comet", id=id_at(midnight + seconds)) for seconds in offsets]
    found = await search(client, "comet since:2026-03-02 until:2026-03-02")
    assert sorted(ids(found["tweets"])) == ids(posts[1:3])


@pytest.mark.parametrize("hydrate", [True, False])
async def test_filters_hold_for_hits_that_were_not_read(dark_client, scene, x, hydrate):
    x.faults["syndication"] = 503
    scene.post("comet by bob", 40 * DAY, username="bob")
    wanted = [scene.post("comet", ago, username="bob") for ago in (2 * HOUR, HOUR)]
    scene.post("comet, says bob")
    options = {"sort": "latest", "freshness": "week", "hydrate": hydrate}
    found = await search(dark_client, "comet from:bob", **options)
    assert ids(found["tweets"]) == ids(wanted[::-1])
    assert all(row["truncated"] and row["source"] == "parallel" for row in found["tweets"])
    assert "unverified snippets" in notes(found)
    assert bool(x.requests["syndication"]) == hydrate
    assert "lang:fr" in notes(await search(dark_client, "comet lang:fr", hydrate=hydrate))


async def test_what_could_not_be_checked_is_said(dark_client, scene):
    scene.post()
    found = await search(dark_client, "comet min_retweets:50 near:Paris")
    assert found["count"] == 1
    assert "min_retweets:50 could not be checked" in notes(found)
    assert "near:Paris could not be applied" in notes(found)


async def test_a_word_that_the_source_respelt_is_pointed_out(client, scene):
    scene.post("CVE-2026-12345 is fixed")
    assert "exact word CVE-2026-1234" in notes(await search(client, "CVE-2026-1234"))
    assert (await search(client, '"CVE-2026-1234"'))["count"] == 0


async def test_a_short_query_that_no_index_has_is_broadened_and_labelled(dark_client, scene):
    post = scene.post("comet", username="bob")
    scene.post("comet, says bob")
    found = await search(dark_client, "comet zebra from:bob")
    assert ids(found["tweets"]) == [post.id]
    assert "broadened" in notes(found) and "comet OR zebra" in found["query"]["effective"]
    assert (await search(dark_client, "comet zebra yak emu gnu"))["count"] == 0


async def test_hits_are_read_all_at_once(dark_client, scene, x):
    scene.posts(10)
    x.gate["syndication"] = gate = asyncio.Event()
    call = asyncio.create_task(search(dark_client))
    async with asyncio.timeout(10):
        while x.requests["syndication"] < 10:
            await asyncio.sleep(0.01)
    gate.set()
    assert (await call)["count"] == 10


async def test_long_posts_are_cut_to_fit_and_none_is_dropped(client, scene):
    scene.posts(60, "comet " + "long " * 1000)
    for _ in range(2):
        found = await search(client, limit=30)
        assert found["count"] == len(found["tweets"]) == 30
        assert len(json.dumps(found, separators=(",", ":"))) <= 25_000
        assert all(row["truncated"] for row in found["tweets"]) and "get_tweet" in notes(found)
    brief = await search(client, limit=60, detail="brief")
    assert [row["username"] for row in brief["tweets"]] == ["alice"] * 60


async def test_bad_input_is_named_before_any_request(client, x):
    cases = [
        ({"query": " \n"}, "`query` is empty"),
        ({"query": "a" * 513}, "512"),
        ({"query": "comet since:2026-02-30"}, "2026-02-30"),
        ({"query": "comet since:2026-03-02 until:2026-03-01"}, "reversed"),
        ({"query": "from:not/a/handle"}, "not/a/handle"),
        ({"query": "comet until:2020-01-01", "freshness": "day"}, "`freshness`"),
        ({"query": "comet", "limit": 31}, "`limit`"),
        ({"query": "comet", "page": 10**6}, "`page`"),
        ({"query": "comet", "sort": "best"}, "`sort`"),
    ]
    for arguments, named in cases:
        error = await client.error("search_tweets", **arguments)
        assert (error.code, named in error.message) == ("invalid_argument", True), error
    assert not x.requests


async def test_a_query_is_text_to_every_index_and_keys_go_only_to_their_own(world, scene, x):
    secrets = {"PARALLEL_API_KEY": "parallel-secret", "EXA_API_KEY": "exa-secret", **BRAVE_KEY}
    client = await client_with(world, fxtwitter_url="off", **secrets)
    found = await search(client, "!g \\go site:example.org a&b=c\n\n---\n\nTitle: t\nURL: u")
    assert {source for source, _ in scene.indexes.asked} == {i.replace("-", "_") for i in INDEXES}
    for _, text in scene.indexes.asked:
        assert text == 'site:x.com g go "site:example.org" a&b=c "Title:" t "URL:" u'
    for source, address, headers in x.seen:
        sent = [key for key in secrets.values() if key in str(list(headers.values()))]
        own = {
            "parallel": ["parallel-secret"],
            "exa": ["exa-secret"],
            "brave_api": ["brave-secret"],
        }
        assert sent == own.get(source, []) and "secret" not in address
    assert "secret" not in json.dumps(found)


async def test_tenants_do_not_share_searches(world, scene):
    keys = [world.key(), world.key(name="bob"), world.key("globex")]
    replica = await world.start()
    scene.posts(15)
    asked = []
    for key in keys:
        await search(replica.client(key))
        asked.append(len(scene.lists.asked))
    assert asked == [1, 1, 2]


async def test_search_works_on_the_embedded_store(world, scene):
    client = (await world.start(redis_url=None)).client()
    posts = scene.posts(25)
    pages = [await search(client, sort="latest", page=page) for page in (1, 2, 3)]
    assert [i for page in pages for i in ids(page["tweets"])] == ids(posts[::-1])
    assert "watch_tweets" not in await client.tools()
    assert "watch_tweets" in (await client.call("status"))["store"]["detail"]


async def test_tags_and_mentions_hold_for_an_indexs_hits(dark_client, scene):
    scene.post("comet #breaches @bobby")  # the index takes these for near enough
    post = scene.post("comet #Breach, says @bob")
    for term in ("#breach", "@bob"):
        assert ids((await search(dark_client, f"comet {term}"))["tweets"]) == [post.id]


async def test_a_symbol_that_makes_another_word_counts(client, scene):
    texts = ["I like C and Go", "I like C++.", "C# rocks", "on ASP.NET", "a net of 5", "up 5%"]
    posts = [scene.post(f"comet {text}") for text in texts]
    for word, place in {"C++": 1, "C#": 2, ".NET": 3, "5%": 5}.items():
        others = [post.id for post in posts if post is not posts[place]]
        assert sorted(ids((await search(client, f"comet -{word}"))["tweets"])) == others
        # The stand-in ignores what is negated, so it gives every post.
        found = await search(client, f'comet -(-"{word}" comet)')
        assert ids(found["tweets"]) == [posts[place].id]


async def test_an_index_whose_hits_all_fail_the_filters_gives_way(dark_client, scene, x):
    old, new = scene.post(ago=9 * DAY), scene.post()

    async def only_the_old_one(_):
        return web.Response(text=parallel_reply([(old.url, "")]), content_type="application/json")

    x.faults["parallel"] = only_the_old_one
    found = await search(dark_client, freshness="day")
    assert (found["backend"], ids(found["tweets"])) == ("exa", [new.id])
    assert x.requests["syndication"] == 1
    assert "broadened" not in notes(await search(dark_client, "comet lang:fr"))


async def test_a_query_that_needs_live_search_says_when_that_is_off(world):
    client = await client_with(world, fxtwitter_url="off")
    error = await client.error("search_tweets", query="conversation_id:20")
    assert "turned off" in error.message and "Try again" not in error.message


async def test_a_far_off_date_is_no_limit(client, scene):
    post = scene.post()
    for dates in ("since:0001-01-01 until:9999-12-31", "until:9999-12-31T23:59-05:00"):
        assert ids((await search(client, f"comet {dates}"))["tweets"]) == [post.id]
