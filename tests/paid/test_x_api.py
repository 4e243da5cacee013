"""The official X API as a tenant's only source, or as its fallback."""

import asyncio
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.paid.conftest import GROK, charged, two_clients
from tests.standins.x import json_reply
from tests.standins.x_api import PROBLEM, TOKEN, x_api_table
from tests.support.replicas import eventually
from xgate.model.reference import SNOWFLAKE_EPOCH_MS

POST, USER = 0.005, 0.010
DOWN = {"syndication": 500, "fxtwitter": 500}


async def start(world, use="only", monthly_usd=20, **settings):
    world.tenant("acme", x_api=x_api_table(monthly_usd, use))
    key = world.key()
    return (await world.start(**settings)).client(key)


@pytest.fixture
async def client(world, x_api):
    return await start(world)


def paid(world, tenant="acme"):
    return pytest.approx(charged(world, tenant, "x_api"))


def ids(posts):
    return [post["id"] if isinstance(post, dict) else post.id for post in posts]


def asked(x):
    """Each request's path under /2/, and its parameters."""
    urls = [urlsplit(address) for source, address, _ in x.seen if source == "x_api"]
    return [
        (url.path.removeprefix("/x_api/2/"), {k: v[0] for k, v in parse_qs(url.query).items()})
        for url in urls
    ]


def id_from(days_ago):
    moment = datetime.now(UTC) - timedelta(days=days_ago)
    return (int(moment.timestamp() * 1000) - SNOWFLAKE_EPOCH_MS) << 22


def answers(x, status, body, times=10**6, **headers):
    left = iter(range(times - 1))

    async def handler(_):
        if next(left, None) is None:
            del x.faults["x_api"]
        reply = json_reply(body, status)
        reply.headers.update({k.replace("_", "-"): str(v) for k, v in headers.items()})
        return reply

    x.faults["x_api"] = handler


async def test_a_post_is_the_same_as_from_a_keyless_source(world, x, x_api):
    free = world.key("globex")
    client = await start(world)
    post = x.add(
        "🦀 a < b & https://example.org/a?b=1 " + "word " * 100 + "end",
        photos=["https://pbs.twimg.com/media/1.jpg"],
        reply_to=x.add(username="bob"),
        quoted=x.add("Quoted.", username="carol"),
    )
    ours = await client.call("get_tweet", tweet=post.url)
    assert set(x.requests) == {"x_api"} and ours["source"] == "x_api"

    theirs = await world.replicas[0].client(free).call("get_tweet", tweet=post.url)
    for field in ("id", "url", "created_at", "lang", "text", "links", "reply_to"):
        assert ours[field] == theirs[field]
    assert ours["text"] == post.text and "truncated" not in ours
    assert (ours["quoted_tweet"]["text"], ours["media"][0]["url"]) == ("Quoted.", post.photos[0])
    assert paid(world) == 3 * POST + 3 * USER


async def test_a_batch_is_one_request_at_list_price_and_what_is_gone_is_free(world, x, client):
    posts = [x.add(state="deleted"), x.add(state="protected"), *(x.add() for _ in range(23))]
    result = await client.call("get_tweets", tweets=ids(posts))
    assert (result["succeeded"], x.requests["x_api"]) == (23, 1)
    assert [row["error"]["code"] for row in result["results"][:2]] == ["not_found"] * 2
    assert paid(world) == 23 * POST + USER


async def test_a_tenant_pays_once_for_a_post_and_no_other_tenant_gets_it(world, x, x_api):
    world.tenant("initech", x_api=x_api_table())
    free, other = world.key("globex"), world.key("initech")
    world.tenant("acme", x_api=x_api_table())
    clients, post = await two_clients(world, world.key()), x.add()
    await asyncio.gather(*(client.call("get_tweet", tweet=post.id) for client in clients * 10))
    assert (x.requests["x_api"], paid(world)) == (1, POST + USER)

    x.faults = dict(DOWN)
    replica = world.replicas[0]
    assert await replica.client(free).outcome("get_tweet", tweet=post.id) == "unavailable"
    await replica.client(other).call("get_tweet", tweet=post.id)
    assert paid(world, "initech") == POST + USER


async def test_only_never_touches_a_keyless_source_or_its_cache(world, x, x_api):
    free = world.key("globex")
    client, post = await start(world), x.add("tea https://t.co/AbC123")
    await world.replicas[0].client(free).call("get_tweet", tweet=post.id)
    x.requests.clear()
    x.faults["x_api"] = 500

    for tool, arguments in [
        ("get_tweet", {"tweet": post.id}),
        ("search_tweets", {"query": "tea"}),
        ("get_user_tweets", {"username": "alice"}),
        ("get_thread", {"tweet": post.id, "replies": 5}),
        ("get_user", {"username": "alice"}),
        ("watch_tweets", {"name": "w", "query": "tea"}),
    ]:
        assert await client.outcome(tool, **arguments) == "unavailable", tool
    assert await client.outcome("get_tweet", tweet="https://t.co/AbC123") == "invalid_argument"
    await client.call("status", live=True)
    assert set(x.requests) == {"x_api"} and paid(world) == 0


async def test_a_fallback_is_paid_for_only_when_the_keyless_sources_fail(world, x, x_api):
    client, post = await start(world, "fallback"), x.add("tea")
    await client.call("get_tweet", tweet=post.id)
    assert await client.outcome("get_tweet", tweet=x.add(state="deleted").id) == "not_found"
    assert x.requests["x_api"] == 0

    x.faults = {"fxtwitter": 500}
    long = x.add("word " * 100 + "end")
    assert (await client.call("get_tweet", tweet=long.id))["text"] == long.text
    x.faults = dict(DOWN)
    assert (await client.call("get_tweet", tweet=x.add().id))["source"] == "x_api"
    found = await client.call("search_tweets", query="tea")
    assert (found["backend"], found["live"], ids(found["tweets"])) == ("x_api", True, [post.id])
    assert (await client.call("get_user_tweets", username="alice"))["backend"] == "x_api"
    assert (await client.call("get_user", username="alice"))["followers"] == 12
    assert (await client.call("get_thread", tweet=post.id))["complete"]
    assert set(x.requests) == {"syndication", "fxtwitter", "x_api"}


async def test_a_fallback_with_no_money_left_gives_way_to_the_next_source(world, x, x_api):
    client = await start(world, "fallback", monthly_usd=0, fxtwitter_url="off")
    error = await client.error("search_tweets", query="tea")
    assert error.code == "unavailable" and "x_api: its spending cap" in error.message
    assert x.requests["parallel"] == 1 and x.requests["x_api"] == 0


async def test_a_search_is_translated_paged_and_counted(world, x, client):
    posts = [x.add(f"tea {number}", likes=9) for number in range(25)]
    x.add("tea", username="bob")
    query = {"query": "tea from:alice min_faves:5 -filter:replies", "sort": "latest"}

    pages = [await client.call("search_tweets", page=page, **query) for page in (1, 2, 3)]

    assert [post for page in pages for post in ids(page["tweets"])] == ids(posts)[::-1]
    assert [page["has_more"] for page in pages] == [True, True, False]
    assert pages[0]["query"]["effective"] == "tea from:alice min_likes:5 -is:reply -is:retweet"
    assert "last 7 days" in " ".join(pages[0]["notes"])
    assert paid(world) == 25 * POST + 3 * USER


async def test_older_dates_use_the_archive_and_include_the_last_day(x, x_api, client):
    old, _ = x.add("tea", id=id_from(40)), x.add("tea")
    day = f"{old.created_at:%Y-%m-%d}"
    found = await client.call("search_tweets", query=f"tea since:{day} until:{day}")
    assert ids(found["tweets"]) == [old.id]
    ((path, parameters),) = asked(x)
    assert path == "tweets/search/all"
    assert parameters["end_time"] == f"{old.created_at + timedelta(days=1):%Y-%m-%d}T00:00:00Z"


async def test_a_token_with_no_archive_gives_the_last_week_and_says_so(x, x_api, client):
    x_api.archive = False
    x.add("tea", id=id_from(20))
    new = x.add("tea")
    found = await client.call("search_tweets", query="tea", freshness="month")
    assert ids(found["tweets"]) == [new.id] and "further back" in " ".join(found["notes"])
    assert await client.outcome("search_tweets", query="tea until:2020-01-01") == "unavailable"


async def test_a_timeline_and_a_profile_are_counted(world, x, client):
    posts = [x.add() for _ in range(12)]
    profile = await client.call("get_user", username="@ALICE")
    assert (profile["username"], profile["following"], paid(world)) == ("alice", 0, USER)
    assert await client.outcome("get_user", username="nobody") == "not_found"
    assert await client.outcome("get_user_tweets", username="nobody") == "not_found"
    assert paid(world) == USER

    pages = [await client.call("get_user_tweets", username="alice", page=n) for n in (1, 2)]
    assert [post for page in pages for post in ids(page["tweets"])] == ids(posts)[::-1]
    assert paid(world) == 12 * POST + 4 * USER


@pytest.mark.parametrize("start_at", [0, 2, 4])
async def test_a_thread_is_whole_from_any_post_and_has_no_side_talk(x, client, start_at):
    chain = [x.add("1")]
    reply = x.add("Really?", username="bob", reply_to=chain[0])
    x.add("And another thing.", reply_to=x.add("Yes.", reply_to=reply))
    for number in range(2, 6):
        chain.append(x.add(str(number), reply_to=chain[-1]))

    thread = await client.call("get_thread", tweet=chain[start_at].id)

    assert (ids(thread["tweets"]), thread["complete"]) == (ids(chain), True)
    assert sum("search" in path for path, _ in asked(x)) == 1


async def test_a_thread_shows_its_gap_its_replies_and_its_quotes(x, client):
    first = x.add()
    gone = x.add(reply_to=first, state="deleted")
    last = x.add(reply_to=gone)
    reply, quote = x.add(username="bob", reply_to=first), x.add(username="bob", quoted=first)

    thread = await client.call("get_thread", tweet=first.id, replies=5, quotes=5)

    assert (ids(thread["tweets"]), thread["complete"]) == (ids([first, gone, last]), False)
    assert thread["tweets"][1]["unavailable"]
    assert (ids(thread["replies"]), ids(thread["quotes"])) == ([reply.id], [quote.id])


async def test_an_old_thread_is_not_complete_without_the_archive(x, x_api, client):
    x_api.archive = False
    first = x.add(id=id_from(20))
    x.add(id=id_from(19), reply_to=first)
    thread = await client.call("get_thread", tweet=first.id)
    assert (ids(thread["tweets"]), thread["complete"]) == ([first.id], False)


async def test_a_watch_delivers_each_post_once(x, client):
    first = x.add("tea")
    assert ids((await client.call("watch_tweets", name="w", query="tea"))["tweets"]) == [first.id]
    second = x.add("tea")
    poll = await client.call("watch_tweets", name="w")
    assert (ids(poll["tweets"]), poll["complete"]) == ([second.id], True)


async def test_forty_reads_against_room_for_three_make_three_paid_requests(world, x, x_api):
    world.tenant("acme", x_api=x_api_table(monthly_usd=3 * USER))
    clients = await two_clients(world, world.key())
    names = [x.add(username=f"user{number}").username for number in range(40)]
    calls = (clients[n % 2].outcome("get_user", username=name) for n, name in enumerate(names))
    assert Counter(await asyncio.gather(*calls)) == {"ok": 3, "budget_exhausted": 37}
    assert (x.requests["x_api"], paid(world)) == (3, 3 * USER)


async def test_a_page_shrinks_to_what_the_cap_can_hold(world, x, x_api):
    client = await start(world, monthly_usd=0.46)
    posts = [x.add("tea") for _ in range(5)]
    assert (await client.call("search_tweets", query="tea", limit=30))["count"] == len(posts)
    assert await client.outcome("search_tweets", query="coffee") == "budget_exhausted"
    assert [parameters["max_results"] for _, parameters in asked(x)] == ["10"]


async def test_a_reply_that_is_lost_or_unreadable_costs_the_whole_reserve(world, x, x_api):
    client = await start(world, timeout=0.2)
    for number, fault in enumerate(["hang", "rubbish"], 1):
        x.faults["x_api"] = fault
        assert await client.outcome("get_tweet", tweet=x.add().id) == "unavailable"
        assert paid(world) == number * 3 * (POST + USER)


async def test_a_caller_who_leaves_is_charged_the_real_cost_once(world, x, client):
    post, x.gate["x_api"] = x.add(), asyncio.Event()
    call = asyncio.create_task(client.call("get_tweet", tweet=post.id))
    await eventually(lambda: x.requests["x_api"])
    call.cancel()
    x.gate["x_api"].set()
    await client.call("get_tweet", tweet=post.id)
    assert (x.requests["x_api"], paid(world)) == (1, POST + USER)


async def test_with_redis_away_nothing_is_spent(world, own_redis, x, x_api):
    client = await start(world)
    own_redis.freeze()
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unavailable"
    assert await client.outcome("search_tweets", query="tea") == "unavailable"
    own_redis.thaw()
    await eventually(lambda: world.replicas[0].logs("store_back") and paid(world) == 0)
    assert not x.requests


@pytest.mark.parametrize(
    ("status", "kind", "code"),
    [
        (400, "invalid-request", "invalid_argument"),
        (401, "unauthorized", "login_required"),
        (402, "credits", "budget_exhausted"),
        (403, "client-forbidden", "unavailable"),
        (429, "usage-capped", "budget_exhausted"),
    ],
)
async def test_a_refusal_is_free_and_its_body_goes_nowhere(world, x, client, status, kind, code):
    answers(x, status, {"type": PROBLEM + kind, "detail": f"Account CANARY-7 with {TOKEN}"})
    error = await client.error("search_tweets", query="tea")
    assert (error.code, paid(world)) == (code, 0)
    (replica,) = world.replicas
    await eventually(lambda: replica.logs("call"))
    assert "CANARY" not in error.message + replica.log_path.read_text()


async def test_a_rate_limit_rests_that_tenant_alone_until_it_resets(world, x, x_api):
    world.tenant("initech", x_api=x_api_table())
    other = world.key("initech")
    client, post = await start(world), x.add()
    reset = int(time.time()) + 600
    answers(x, 429, {}, times=1, x_rate_limit_remaining=0, x_rate_limit_reset=reset)

    for seconds, status in [(0, 429), (300, 429), (301, 200)]:
        world.advance(seconds)
        reply = await client.rest("get_tweet", tweet=post.id)
        assert reply.status == status
        if status == 429:
            assert 540 - seconds < int(reply.headers["Retry-After"]) <= 600 - seconds
            assert await client.outcome("search_tweets", query="tea") == "rate_limited"
        await world.replicas[0].client(other).call("get_tweet", tweet=post.id)


async def test_a_search_that_came_too_soon_is_tried_again(world, x, client, monkeypatch):
    monkeypatch.setattr("xgate.services.paid.x_api_meter.PAUSES", (0, 0))
    post, reset = x.add("tea"), int(time.time()) + 600
    answers(x, 429, {}, times=2, x_rate_limit_remaining=298, x_rate_limit_reset=reset)
    found = await client.call("search_tweets", query="tea", freshness="year")
    assert (ids(found["tweets"]), paid(world)) == ([post.id], POST + USER)


async def test_groks_citations_are_read_on_the_tenants_own_token(world, x, xai, x_api):
    world.tenant("acme", x_api=x_api_table())
    key = world.key(scopes=GROK)
    client = (await world.start()).client(key)
    xai.says("So.", [x.add().url for _ in range(5)])
    result = await client.call("grok_x_search", query="q")
    assert [citation["tweet"]["source"] for citation in result["citations"]] == ["x_api"] * 5
    assert set(x.requests) == {"xai", "x_api"}
    assert charged(world) == 0.01 and charged(world, service="x_api") >= 5 * POST + USER


async def test_a_wrong_token_needs_a_login_and_a_new_one_is_tried_at_once(world, x, x_api):
    world.tenant("acme", x_api=x_api_table())
    key, post = world.key(), x.add()
    wrong = (await world.start(STANDIN_X_TOKEN="wrong")).client(key)
    for tool in ("get_tweet", "get_thread"):
        assert await wrong.outcome(tool, tweet=post.id) == "login_required"
    assert await wrong.outcome("get_user_tweets", username="alice") == "login_required"
    assert ((await wrong.call("status"))["x_api"]["state"], x.requests["x_api"]) == ("blocked", 1)

    assert "X accepted the token" in (await world.run("doctor")).stdout
    assert await (await world.start()).client(key).outcome("get_tweet", tweet=post.id) == "ok"


async def test_citations_that_the_cap_cannot_pay_for_name_the_cap(world, x, xai, x_api):
    world.tenant("acme", x_api=x_api_table(monthly_usd=0.01))
    key = world.key(scopes=GROK)
    xai.says("So.", [x.add().url])
    result = await (await world.start()).client(key).call("grok_x_search", query="q")
    (note,) = result["notes"]
    assert result["citations"][0]["check"] == "unchecked" and "X API cap is $0.01" in note
